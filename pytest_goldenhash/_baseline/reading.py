"""Parses baseline files in the native or the Iris format, and raises `Corrupt` for damaged ones."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from .baseline import (
    IDENTITY,
    VERSIONS,
    Baseline,
    Proposal,
    escape,
    new_hasher,
    tolerance_of,
    unescape,
)
from .chunks import MAX_LAYERS
from .kinds import MAX_RADIUS, extent_of
from .seeds import parse_seed, spell_seed
from .states import end_of
from .writing import render

MAX_FILE = 1 << 30
MAX_LINE = 1 << 20
MAX_ROW = 1 << 28  # With a tolerance, a row has up to a byte for each float.
MAX_HEADER = 1000
_FIRST = re.compile(r"#\s*(iris-)?goldenhash\s+v(\d{1,9})", re.IGNORECASE)
_IRIS = {"kind": "world", "layers": "blocks biomes"}
_REQUIRED = {"world": ("seed", "layers"), "simulation": ("seed",)}  # Beside name and extent.
_HEIGHT = re.compile(r"(\S+)\s+maxY\s*=\s*(\S+)", re.IGNORECASE)

Lines = Iterator[tuple[int, str]]
Repeated = Sequence[tuple[str, str]]  # The key and the value of each `#number` and `#holds` line.


class Corrupt(Exception):
    """The error for a baseline file that is damaged or cannot be read.

    `replaceable` is False if the file may be sound, so that a new baseline must not overwrite it.
    """

    def __init__(self, reason: str, *, replaceable: bool = True) -> None:
        super().__init__(reason)
        self.replaceable = replaceable
        self.format: str | None = None


def read(path: Path) -> Baseline | None:
    """Return the baseline in a file, or None if there is no such file. Raises Corrupt."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return parse(iter(lambda: file.readline(MAX_ROW), ""), path.stat().st_size)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise Corrupt("it is not UTF-8 text") from None
    except OSError as error:
        raise Corrupt(f"it cannot be read ({error.strerror})", replaceable=False) from None


def require_readable(baseline: Baseline) -> None:
    """Raise Corrupt if this baseline, once written, could not be read back."""
    lines = (line.decode() for block in render(baseline) for line in block.splitlines(True))
    parse(lines, sum(map(len, render(baseline))))


def parse(file: Iterable[str], size: int) -> Baseline:
    """Return the baseline in the lines of a file of `size` bytes. Raises Corrupt."""
    if size > MAX_FILE:
        raise Corrupt("it is larger than the limit of 1 GiB", replaceable=False)
    lines = _lines(file)
    number, first = next(lines, (0, ""))
    if not first:
        raise Corrupt("it is empty")
    if not first.startswith("#"):
        return _headerless(chain([(number, first)], lines))
    if not (match := _FIRST.fullmatch(first)):
        raise Corrupt(f"line {number} is not the first line of a baseline")
    format = "iris" if match[1] else "native"
    if not 0 < int(match[2]) <= VERSIONS[format]:
        why = f"it has format version {match[2]}, and this release reads up to {VERSIONS[format]}"
        raise Corrupt(f"{why}; upgrade pytest-goldenhash", replaceable=False)
    try:
        header, repeated, lines = _header(lines)
        header = _from_iris(header) if format == "iris" else header
        return _with_rows(_without_rows(format, header, int(match[2]), repeated), lines)
    except Corrupt as error:
        error.format = format
        raise


def _lines(file: Iterable[str]) -> Lines:
    """Yield the number and the stripped text of each line that is not blank.

    Raises Corrupt for a merge conflict marker or an overlong line.
    """
    for number, raw in enumerate(file, 1):
        limit = MAX_ROW if "~" in raw and not raw.lstrip().startswith("#") else MAX_LINE
        if len(raw) >= limit:
            raise Corrupt(f"line {number} is longer than the limit of {limit >> 20} MiB")
        if line := raw.strip():
            if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
                raise Corrupt(f"line {number} is a merge conflict marker")
            yield number, line


def _header(lines: Lines) -> tuple[dict[str, str], Repeated, Lines]:
    """Return the header as a dict, its `#number` and `#holds` pairs, and the remaining lines."""
    header: dict[str, str] = {}
    repeated: list[tuple[str, str]] = []
    for number, line in lines:
        key, equals, value = line[1:].partition("=")
        key, value = key.strip(), value.strip()
        key = "meta." + key[5:] if key.lower().startswith("meta.") else key.lower()
        if not line.startswith("#") or key == "combined":
            return header, repeated, chain([(number, line)], lines)
        if not equals:
            raise Corrupt(f"line {number} is not of the form #key=value")
        if key in header:
            raise Corrupt(f"line {number} repeats #{key[:40]}")
        if len(header) + len(repeated) == MAX_HEADER:
            raise Corrupt(f"its header is longer than the limit of {MAX_HEADER} lines")
        if key in ("number", "holds"):
            repeated.append((key, value))
        else:
            header[key] = value
    raise Corrupt("it is cut short: it ends in its header")


def _from_iris(header: dict[str, str]) -> dict[str, str]:
    height = _HEIGHT.fullmatch(header.pop("miny", ""))
    if not height or "dim" not in header:
        raise Corrupt("its header lacks #dim or #minY")
    return header | _IRIS | {"name": header.pop("dim"), "height": f"{height[1]},{height[2]}"}


def _without_rows(
    format: str, header: dict[str, str], version: int = 1, repeated: Repeated = ()
) -> Baseline:
    """Validate a parsed header, and return a baseline that has no digests yet. Raises Corrupt.

    Known keys are popped from `header`, and the rest, such as the Python version, become the
    baseline's `provenance`. `repeated` has the (key, value) of each `#number` and `#holds` line.
    """
    try:
        identity = {key: _spelled(key, header.pop(key)) for key in IDENTITY if key in header}
        extent = extent_of(identity)
    except KeyError as error:
        raise Corrupt(f"its header lacks #{error.args[0]}") from None
    except ValueError as error:
        raise Corrupt(str(error)) from None
    for key in ("name", *_REQUIRED.get(extent.kind, ())):
        if key not in identity:
            raise Corrupt(f"its header lacks #{key}")
    if extent.cover and not len(extent):
        raise Corrupt("its header lacks #chosen")
    proposal = Proposal(
        header.pop("replaces").lower() if "replaces" in header else None,
        tuple(unescape(header.pop(key)) for key in list(header) if key.startswith("change.")),
        header.pop("unstable", None),
    )
    rows = extent.blank_rows([unquote(word) for word in identity.get("layers", "").split()])
    identity |= extent.header() | _spelled_tolerance(identity, version)
    since = _since(header.pop("since", "v1"), version)
    numbers = tuple(value for key, value in repeated if key == "number")
    holds = dict(_layer_and_names(value) for key, value in repeated if key == "holds" and value)
    return Baseline(
        format, identity, header, extent, rows, None, proposal, version, since, numbers, holds
    )


def _layer_and_names(line: str) -> tuple[str, tuple[str, ...]]:
    layer, *names = (unquote(word) for word in line.split())
    return layer, tuple(names)


def _spelled_tolerance(identity: dict[str, str], version: int) -> dict[str, str]:
    """Return the `atol` and `rtol` among the header values `identity`, in canonical spelling.

    Raises Corrupt if they are invalid, or if the file's format `version` is too old for them.
    """
    if "rtol" in identity and version < 4:
        raise Corrupt(f"it has #rtol, which no file of version {version} has")
    try:
        tolerance = tolerance_of(identity)
    except (TypeError, ValueError, OverflowError, RecursionError):
        given = [f"#{key}={identity[key][:40]}" for key in ("atol", "rtol") if key in identity]
        raise Corrupt(f"its header does not hold a tolerance: {' '.join(given)}") from None
    return {key: escape(text) for key, text in tolerance.as_json().items()} if tolerance else {}


def _since(text: str, version: int) -> int:
    """Return the oldest format version that gives the same digests as a file of `version`.

    `text` is the file's `#since` value, such as "v3". Files before version 4 have no such line, so
    their own version decides.
    """
    if version < 4:
        return 3 if version == 3 else 1
    if text.lower() not in [f"v{older}" for older in range(1, version + 1)]:
        raise Corrupt(f"#since names no version up to the file's own: {text[:40]}")
    return int(text[1:])


def _spelled(key: str, text: str) -> str:
    """Return the value `text` of the header line `key` in canonical form, such as "7" for "007".

    Raises Corrupt or ValueError for malformed numbers, layers or seeds.
    """
    match key:
        case "center" | "radius" | "height" | "ticks" | "every" | "decimals" | "cover":
            pattern = r"-?\d{1,99}" + (r" *, *-?\d{1,99}" if key in ("center", "height") else "")
            if not re.fullmatch(pattern, text):
                raise Corrupt(f"#{key} does not hold whole numbers: {text[:40]}")
            return ",".join(str(int(part)) for part in text.split(","))
        case "layers":
            if not 0 < len(text.split()) <= MAX_LAYERS:
                raise Corrupt(f"#layers must name 1 to {MAX_LAYERS} layers")
            return " ".join(text.split())
        case "seed":
            return spell_seed(parse_seed(text))
    return text.lower() if key == "kind" else text


def _headerless(lines: Lines) -> Baseline:
    """Return the baseline in a file with no header, as the Iris world generator's `.new` files are.

    Its square of chunks is inferred from the chunk lines.
    """
    kept, xs, zs = [], set(), set()
    for number, line in lines:
        kept.append((number, line))
        if match := re.match(r"(-?\d{1,10})\s+(-?\d{1,10})\s", line):
            xs.add(int(match[1]))
            zs.add(int(match[2]))
        elif not line.startswith("#") or len(kept) > (2 * MAX_RADIUS + 1) ** 2 + 1:
            raise Corrupt(f"it has no header, and line {number} is not an Iris chunk line")
    center = f"{(min(xs) + max(xs)) // 2},{(min(zs) + max(zs)) // 2}"
    identity = _IRIS | {"center": center, "radius": str((max(zs) - min(zs)) // 2)}
    blank = _without_rows("iris", identity | {"name": "", "seed": "0"})
    return _with_rows(replace(blank, identity=identity), iter(kept))


def _with_rows(blank: Baseline, lines: Lines) -> Baseline:
    """Read the lines of digests into the empty baseline `blank`, and return the full baseline.

    Raises Corrupt if a line is missing or malformed, or the lines do not hash to `#combined`.
    """
    extent, unit, in_base64 = blank.extent, blank.extent.unit, blank.version > 2
    shape, hasher = extent.row_pattern(blank.rows.layers), new_hasher(blank.format)
    for slot, key in enumerate(extent):
        number, line = next(lines, (0, "#"))
        if line.startswith("#"):
            raise Corrupt(f"it is cut short: it has {slot:,} of {len(extent):,} {unit} lines")
        prefix = extent.label(key) + " "
        in_hex = "~" in line and not in_base64  # The pattern takes edges in either letter case.
        if in_hex or not (line.startswith(prefix) and shape.fullmatch(line, len(prefix))):
            line = " ".join(_lower_digest(word, in_base64) for word in line.split())
            if not line.startswith(prefix):
                raise Corrupt(f"line {number} should be the line of {unit} {prefix.strip()}")
            if not shape.fullmatch(line, len(prefix)):
                raise Corrupt(f"line {number} does not hold whole digests")
        hasher.update(f"{line}\n".encode())
        blank.rows[slot] = line[len(prefix) :]
        if end_of(line) is not None:
            break
    _check_ending(lines, hasher.hexdigest())
    return replace(blank, recorded=hasher.hexdigest())


def _lower_digest(word: str, in_base64: bool) -> str:
    """Return one word of a baseline's line with the hex digits of its digest in lower case.

    The tolerance data after a `~` keeps its case if it is `in_base64`, as from format version 3 on.
    """
    if word.startswith(("@", '"')):
        return word
    name, equals, token = word.rpartition("=")
    digest, mark, edges = token.partition("~")
    return name + equals + digest.lower() + mark + (edges if in_base64 else edges.lower())


def _check_ending(lines: Lines, combined: str) -> None:
    number, line = next(lines, (0, ""))
    if not line:
        raise Corrupt("it is cut short: the #combined line is missing")
    key, _, recorded = "".join(line.lower().split()).partition("=")
    if key != "#combined":
        raise Corrupt(f"line {number} is surplus: #combined should stand there")
    if recorded != combined:
        raise Corrupt("its lines do not hash to its #combined, so it was edited or cut short")
    if surplus := next(lines, None):
        raise Corrupt(f"line {surplus[0]} follows #combined, which should be the last")
