"""`files(path)`: what counts in each kind of file, and what is refused."""

import io
import os
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from pytest_goldenhash import digest, files
from pytest_goldenhash._hashing import file_contents as module


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        (tmp_path / name).write_bytes(data)
        return files(tmp_path / name)

    return read


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def npy(*arrays, **options):
    file = io.BytesIO()
    for array in arrays:
        np.save(file, array, **options)
    return file.getvalue()


def png(width, height, depth, rows, *more, kind=2):
    """Return a file that Pillow cannot write, by default in RGB, with `more` chunks."""
    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0)
    chunks = (b"IHDR" + header, *more, b"IDAT" + zlib.compress(rows), b"IEND")
    framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def tiff(pixels, tags=(), rest=b""):
    """Return a file of one row of 8-bit greys. `rest` lies at offset 512, after the pixels."""
    tags = {256: len(pixels), 257: 1, 258: 8, 262: 1, 273: 256, 279: len(pixels), **dict(tags)}
    entries = (struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    head = b"II*\0" + struct.pack("<IH", 8, len(tags)) + b"".join(entries)
    return head.ljust(256, b"\0") + pixels.ljust(256, b"\0") + rest


def bmp(pixel):
    """Return a file of one pixel of 32 bits, whose header does not say what the last 8 hold."""
    return b"BM" + struct.pack("<6IHH24x", 58, 0, 54, 40, 1, 1, 1, 32) + pixel


def test_a_folder_is_a_mapping_from_relative_paths_wherever_it_lies(tmp_path):
    for top in ("one", "other/place"):
        (tmp_path / top / "sub/empty").mkdir(parents=True)
        (tmp_path / top / "sub/a.txt").write_text("a")
        (tmp_path / top / ".b.json").write_text("[1]")
    assert files(tmp_path / "one") == files(str(tmp_path / "other/place"))
    assert files(tmp_path / "one") == {".b.json": [1], "sub/a.txt": "a"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_line_endings_and_a_byte_order_mark_make_no_difference(read, encoding, ending):
    assert read("a.csv", f"é,b{ending}1,2{ending}".encode(encoding)) == "é,b\n1,2"
    assert read("a.json", f'{{{ending}"é": 1.5}}{ending}'.encode(encoding)) == {"é": 1.5}


@pytest.mark.parametrize("data", [b"\x01\r\n\x02", b"\xe9\r\n", b"A\0B\0"])
def test_what_is_not_text_counts_by_its_bytes(read, data):
    assert read("heights.raw", data) == data


@pytest.mark.parametrize("name", ["a.raw", "a.pgm", "a.dat", "a"])
def test_heights_of_10_and_13_are_not_taken_for_line_endings(read, name):
    cells = [b"<\n\n\n<", b"<\r\r\r<", b"<\r\n\n<", b"<\n\r\n<", b"<\n\n\r<"]
    assert len({digest(read(name, data)) for data in cells}) == len(cells)


@pytest.mark.parametrize("name", ["a.obj", "a"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["v 1\nv 2\n", "v 1\r\nv 2\r\n", "v 1\r\nv 2"])
def test_text_under_any_name_may_have_lf_or_crlf(read, name, encoding, text):
    assert read(name, text.encode(encoding)) == "v 1\nv 2"


def test_a_json_number_that_no_float_holds_counts_by_its_digits(read):
    numbers = [b"0.0", b"1e-400", b"1e400", b"1e500", b"0.1", b"0.1000000000000000000001"]
    assert len({digest(read("a.json", data)) for data in numbers}) == len(numbers)
    floats = b"[0.10000000000000001, 0.10000000000000000555, 5e-324, -0.00, 1E2]"
    assert digest(read("a.json", floats)) == digest([0.1, 0.1, 5e-324, -0.0, 100.0])


def test_an_image_counts_by_its_pixels_however_it_is_stored(read):
    image, notes = Image.radial_gradient("L").resize((9, 7)), PngImagePlugin.PngInfo()
    notes.add_text("Software", "version 2")
    before = digest(read("a.png", saved(image)))
    assert digest(read("a.PNG", saved(image.convert("RGB"), pnginfo=notes))) == before
    for format in ("bmp", "tiff", "tga", "gif"):
        assert digest(read(f"a.{format}", saved(image, format))) == before
    assert digest(read("a.png", saved(image, transparency=image.getpixel((0, 0))))) != before
    (turned := Image.Exif())[274] = 6
    assert digest(read("a.png", saved(image, exif=turned))) != before
    image.putpixel((8, 6), 1)
    assert digest(read("a.png", saved(image))) != before


@pytest.mark.parametrize("format", ["gif", "png", "tiff"])
def test_every_frame_counts(read, format):
    def film(*shades):
        first, *others = (Image.new("L", (2, 2), shade) for shade in shades)
        return digest(
            read(f"a.{format}", saved(first, format, save_all=True, append_images=others))
        )

    assert film(0, 9, 5) == film(0, 9, 5) != film(0, 9, 6)


def test_the_low_bits_of_deep_pixels_count(read):
    greys = (saved(Image.fromarray(np.uint16([[n]]))) for n in (256, 257))
    colours = (png(1, 1, 16, bytes([0, 1, n, 0, 0, 0, 0])) for n in (0, 1))
    assert len({digest(read("a.png", data)) for data in (*greys, *colours)}) == 4


def test_where_a_tiff_lies_on_earth_counts(read):
    placed = (saved(Image.new("F", (1, 1)), "TIFF", tiffinfo={33550: n}) for n in (1.0, 2.0))
    assert len({digest(read("a.tif", data)) for data in placed}) == 2


def grey(shade, format, **options):
    return saved(Image.new("L", (2, 2), shade), format, **options)


# Each makes a file from 1 or 2, and Pillow shows the same pixels for both.
UNSEEN = {
    "frames with no header.tif": lambda n: grey(0, "tiff", description="images=2") + bytes([n] * 4),
    "shape.tif": lambda n: grey(0, "tiff", description=f'{{"shape": [{n}, {3 - n}, 2]}}'),
    "sign.tif": lambda n: tiff(b"\xc8", {339: n}),
    "sign of 32 bits.tif": lambda n: tiff(b"\xff" * 4, {256: 1, 258: 32, 339: n}),
    "inverted.tif": lambda n: tiff(b"\xff" if n == 1 else b"\0", {262: n - 1}),
    "SubIFD.tif": lambda n: tiff(b"\0", {330: 512}, bytes([n])),
    "alpha.bmp": lambda n: bmp(bytes([9, 9, 9, n])),
    "deep transparency.png": lambda n: png(1, 1, 16, bytes(3), b"tRNS\0%c" % n, kind=0),
}


@pytest.mark.parametrize("name", UNSEEN)
def test_what_pillow_leaves_out_of_the_pixels_counts(read, name):
    assert digest(read(name, UNSEEN[name](1))) != digest(read(name, UNSEEN[name](2)))


@pytest.mark.parametrize(
    ("format", "modes", "options"),
    [
        ("png", "1 L LA P RGB RGBA I;16", {"dpi": (100, 100)}),
        ("tiff", "1 L LA RGB RGBA I;16 I F", {"dpi": (100, 100)}),
        ("tiff", "L RGB I;16 F", {"compression": "tiff_lzw"}),
        ("jpeg", "L RGB CMYK", {"progressive": True}),
        ("webp", "RGB RGBA", {}),
        ("gif", "L P", {}),
        ("bmp", "1 L P RGB", {}),
        ("tga", "L P RGB RGBA", {"rle": True}),
    ],
)
def test_an_ordinary_image_counts_by_its_pixels_alone(read, format, modes, options):
    for mode in modes.split():
        image = Image.radial_gradient("L").convert(mode)
        assert read(f"a.{format}", saved(image, format, **options)).name == "#image"


def test_metadata_does_not_count(read):
    dated = (read("a.png", png(1, 1, 8, bytes(4), b"tEXtDate\0%d" % n)) for n in (1, 2))
    assert len(set(map(digest, dated))) == 1


def test_arrays_count_as_arrays(read, tmp_path):
    one, other = np.arange(6.0).reshape(2, 3), np.array(["a"])
    assert digest(read("a.npy", npy(np.asfortranarray(one)))) == digest(one)
    assert digest(read("a.npy", npy(one, other))) == digest([one, other])
    np.savez_compressed(tmp_path / "a.npz", one=one, other=other)
    assert digest(files(tmp_path / "a.npz")) == digest({"one": one, "other": other})


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a file was unpickled",)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.npy", npy(np.array([Trap()])), "Object arrays"),
        ("a.npy", npy(np.ones(9))[:-1], "EOF"),
        ("a.npy", b"", "EOF"),
        ("a.npz", b"no", "not a zip"),
        ("a.json", b'{"a":\n 1,}', "line 2"),
        ("a.json", b'{"a": 1, "a": 2}', "'a' occurs twice"),
        ("a.json", b"[" * 1_000_000, "nested too deeply"),
        ("a.png", b"no", "not an image"),
        ("a.png", saved(Image.radial_gradient("L"))[:200], "truncated"),
        ("a.png", png(1 << 20, 1 << 20, 8, b""), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named(read, name, data, message):
    with pytest.raises(ValueError, match=f"{name} cannot be read as .*{message}"):
        read(name, data)


def test_what_is_past_a_limit_is_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_BYTES", 5000)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.npy", npy(np.zeros(9000)))
    large = {"a.npz": file.getvalue(), "a.png": png(99, 99, 8, b""), "a.txt": b"a" * 5001}
    for name, data in large.items():
        with pytest.raises(ValueError, match=f"{name}.* past the limit"):
            read(name, data)
    monkeypatch.setattr(module, "MAX_ENTRIES", 2)
    with pytest.raises(ValueError, match="limit of 2 files"):
        files(tmp_path)


def test_a_path_that_gives_nothing_is_refused(tmp_path):
    with pytest.raises(ValueError, match="holds no files"):
        files(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        files(tmp_path / "absent")
    with pytest.raises(ValueError, match="path is empty"):
        files("")
    with pytest.raises(TypeError, match="not NoneType"):
        files(None)


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_are_followed_but_no_loop_and_no_pipe(tmp_path):
    (top := tmp_path / "top").mkdir()
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/a").write_text("a")
    (top / "link").symlink_to(tmp_path / "shared")
    assert files(top) == {"link/a": "a"}
    os.mkfifo(top / "pipe")
    with pytest.raises(ValueError, match="pipe is neither"):
        files(top)
    (top / "loop").symlink_to(top)
    with pytest.raises(ValueError, match="loop is a link to a folder that holds it"):
        files(top)
