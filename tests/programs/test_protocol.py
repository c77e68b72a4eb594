"""The protocol, against programs that are Python scripts."""

import dataclasses
import json
import os
import signal
import subprocess
import sys
import textwrap
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from pytest_goldenhash import Chunk, Keyed, digest, program
from pytest_goldenhash._sources.aborting import Aborted
from pytest_goldenhash._sources.programs import process, waiting
from pytest_goldenhash._sources.programs.process import as_windows_needs
from pytest_goldenhash._sources.programs.replies import decode
from pytest_goldenhash._sources.source import fresh_rows
from tests import sources_of
from tests.integration.test_children import is_unlocked, wait_for

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)
LOOP = """
import json, os, sys, time
def reply(value):
    text = json.dumps(value)
    print(f"reply {len(text)} 0", text, sep="\\n", end="", flush=True)
print("goldenhash 1", KINDS, flush=True)
seed, events = input()[5:], []
for line in sys.stdin:
    word, _, rest = line.rstrip("\\n").partition(" ")
"""


def script(body, kinds="world"):
    code = LOOP.replace("KINDS", repr(kinds)) + textwrap.indent(textwrap.dedent(body), "    ")
    return [sys.executable, "-S", "-c", code]


def encode(value, raw):
    if isinstance(value, np.ndarray):
        raw += value.astype(value.dtype.newbyteorder("<")).tobytes()
        kind = "bool" if value.dtype == bool else f"{value.dtype.kind}{8 * value.itemsize}"
        return {"$array": kind, "shape": value.shape}
    if isinstance(value, bytes):
        raw += value
        return {"$bytes": len(value)}
    if isinstance(value, float):
        return {"$float": value.hex()}
    if isinstance(value, dict):
        return {"$map": [[encode(key, raw), encode(item, raw)] for key, item in value.items()]}
    if isinstance(value, list | frozenset):
        items = [encode(item, raw) for item in value]
        return items if isinstance(value, list) else {"$set": items}
    return value


KEYS = st.integers() | st.text() | st.binary(max_size=5)
TYPES = st.sampled_from(["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
ARRAYS = arrays.arrays(TYPES, arrays.array_shapes(min_side=0, max_side=3))
VALUES = st.recursive(
    KEYS | st.floats() | st.booleans() | st.none() | ARRAYS | st.frozensets(KEYS),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@quick
@given(VALUES)
def test_content_has_the_digest_that_it_has_in_python(value):
    raw = bytearray()
    text = json.dumps(encode(value, raw)).encode()
    assert digest(decode(text, bytes(raw))) == digest(value)


TAGS = st.sampled_from(["$array", "$bytes", "$chunk", "$float", "$map", "$set", "$record", "$x"])
NAMES = st.sampled_from(["shape", "palette", "fields", "blocks", "min_y", "u8", "f32", "bool"])


@quick
@given(
    st.recursive(
        NAMES | st.integers(-1, 4) | st.just(10**400) | st.none(),
        lambda inner: (
            st.lists(inner, max_size=2) | st.dictionaries(TAGS | NAMES, inner, max_size=3)
        ),
    )
)
def test_any_json_is_read_or_refused_in_words(value):
    try:
        found = decode(json.dumps(value).encode(), b"")
    except ValueError as error:
        found = str(error)
    assert found is not None or value is None


def test_minus_zero_keeps_its_sign_only_as_a_float_and_integers_have_any_size():
    text = rb'[{"$float": -0}, {"$float" : -0.5}, {"$float":-0e1}, -0, {"a\"$float": -0}]'
    assert repr(decode(text, b"")) == repr([-0.0, -0.5, -0.0, 0, {'a"$float': 0}])
    digits = b"7" + b"0" * 4998 + b"3"
    huge = 7 * 10**4999 + 3
    assert digest(decode(b"[%s, -%s, 5]" % (digits, digits), b"")) == digest([huge, -huge, 5])


@given(st.sampled_from(["", "-"]), st.text("0019", min_size=1, max_size=9), st.integers(60, 900))
def test_a_long_integer_keeps_every_digit(sign, part, times):
    text = f"{sign}1{part * times}"
    assert decode(text.encode(), b"") == int(Decimal(text))


def test_on_windows_the_executable_is_found_by_cwd_path_and_extension(tmp_path):
    for name in ("tools/npm", "tools/npm.cmd", "build/hills.exe"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def found(*argv):
        return as_windows_needs(argv, str(tmp_path), {"PATH": f'nowhere;"{tmp_path / "tools"}"'})

    assert found("npm", "start") == [str(tmp_path / "tools" / "npm.cmd"), "start"]
    assert found("build/hills") == found("build/hills.exe") == [str(tmp_path / "build/hills.exe")]
    assert found("absent") == ("absent",)
    with pytest.raises(Aborted, match="batch file, whose shell would act on '&'"):
        found("npm", "a&b")


def test_records_chunks_and_plain_numbers():
    unit = dataclasses.make_dataclass("Unit", ["hp", "x"])
    text = b'{"$record": "Unit", "fields": {"hp": 2, "x": [{"$float": 2}, 0.1, -0.0, 1e3]}}'
    assert digest(decode(text, b"")) == digest(unit(2, (2.0, 0.1, -0.0, 1000.0)))
    layer = '{"$array": "u8", "shape": [1, 2, 1], "palette": ["a", "b"]}'
    found = decode(f'{{"$chunk": {{"blocks": {layer}, "min_y": -4}}}}'.encode(), b"\1\0")
    assert digest(found) == digest(Chunk(Keyed([[[0], [1]]], ["b", "a"]), min_y=-4))


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        ("sys.exit(3)", "exited with status 3"),
        ("time.sleep(600)", "stalled, past its timeout of 1.5 s"),
        ("print(42, flush=True)", "wrote '42' where a `reply` line was due"),
        ("print('reply 9', 10**12, flush=True); time.sleep(600)", "the limits are 64 MiB"),
        ("print('reply 9 0'); sys.exit()", "in the middle of its reply"),
        ("reply({'$array': 'u8', 'shape': [10**12]})", "more than its 0 raw bytes"),
        ("print('reply 200000 0', '[' * 200000, sep='\\n', flush=True)", "nested too deeply"),
    ],
)
def test_a_program_that_misbehaves_is_aborted_with_the_key_and_its_last_words(misdeed, message):
    body = f"""
        if rest == "1 0":
            print("noise\\n" * 50000, "last words", file=sys.stderr, flush=True)
            {misdeed}
        reply([rest])
    """
    with pytest.raises(Aborted) as caught:
        fresh_rows(sources_of.world(program(script(body), timeout=1.5), radius=1))
    assert caught.value.message.startswith("chunk (1,0): the program")
    assert message in caught.value.message
    assert caught.value.details.endswith("last words")


def shows_what_it_waits_for():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as cat:
        return wait_for(lambda: "pipe" in Path(f"/proc/{cat.pid}/wchan").read_text())


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(process, "_PROMPT", 0)
    monkeypatch.setattr(process, "_SIGHTINGS", 4)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows what a program waits for")
@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        ("print('reply 3 0', flush=True)", "request in the middle of its reply; flush"),
        ("pass", "request, but has not answered; flush"),
    ],
)
def test_a_reply_that_is_never_flushed_is_reported_before_the_timeout(impatient, misdeed, message):
    if not shows_what_it_waits_for():
        pytest.skip("this kernel does not show what a program waits for")
    wrapped = ["sh", "-c", '"$@"; exit', "sh", *script(misdeed)]
    with pytest.raises(Aborted, match=message):
        fresh_rows(sources_of.world(program(wrapped), radius=0))


@pytest.mark.parametrize(
    "slowly",
    [
        "print('reply 3 0', flush=True); time.sleep(0.9); print('[1]', end='', flush=True)",
        "import threading; threading.Timer(0.9, reply, [[1]]).start()",
    ],
)
def test_a_slow_program_is_not_taken_for_one_that_does_not_flush(impatient, slowly):
    assert fresh_rows(sources_of.world(program(script(slowly)), radius=0))


@pytest.mark.parametrize("on_a_timer", ["futex_wait_queue", "futex_do_wait"])
def test_a_thread_on_a_timer_may_be_at_work_under_any_kernel(on_a_timer):
    assert not waiting.is_idle(on_a_timer, has_begun_reply=False)
    assert waiting.is_idle(on_a_timer, has_begun_reply=True)


def test_a_scan_asks_ahead_but_never_takes_one_chunk_for_another():
    world = sources_of.world(program(script("reply([rest])")), radius=1)
    assert fresh_rows(world) == fresh_rows(world, list(world.extent))
    with world.open() as instance:  # One that stops early leaves no stray reply.
        assert next(instance.produce()).key == (0, 0)
    with world.open() as instance:
        instance.subject.expect([(0, 0), (0, 1)])
        with pytest.raises(Aborted, match="owed a reply"):
            list(instance.produce([(0, 0), (1, 1)]))


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["no-such-program; echo"], "could not be started: no-such-program; echo"),
        ([sys.executable, "-c", "print('goldenhash 2 world')"], "speaks version 2"),
        (script("reply(1)", "function"), "serves a function, not a world"),
        (script("reply([1]); print('done')"), "wrote 'done'"),
    ],
)
def test_a_program_that_cannot_serve(argv, message):
    with pytest.raises(Aborted, match=message):
        fresh_rows(sources_of.world(program(argv), radius=0))


@pytest.mark.parametrize(
    "arguments", [{"argv": "node a.js"}, {"argv": []}, {"timeout": 0}, {"env": {"A": 1}}]
)
def test_bad_arguments(arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        program(**{"argv": ["x"]} | arguments)


GAME = """
    if word == "event":
        events.append(rest)
    else:
        reply({"seed": seed, "events": events, "x": 1 / 3 + float(os.getenv("NOISE", 0))})
"""


def test_every_kind_of_check_takes_a_program_and_shares_a_baseline_with_python(project):
    project.tests(f"""
        from pytest_goldenhash import program
        GAME = {script(GAME, "function simulation world")!r}
        ONLY_GAME = {script(GAME, "simulation")!r}
        def state(seed, events=()):
            return {{"seed": str(seed), "events": list(events), "x": 1 / 3}}
        def game(seed):
            events = []
            while True:
                given = yield state(seed, events)
                events += [event if event == "go left" else json.dumps(event) for event in given]

        @pytest.mark.parametrize("ported", [False, True])
        def test_it(goldenhash, ported):
            def pick(make):
                return program(GAME, env={{"NOISE": "1e-9"}}) if ported else make
            shared = {{"name": "it", "atol": 1e-6, "mode": "verify" if ported else "capture"}}
            goldenhash.check_function(pick(state), seeds=[-1, "Glacier é"], **shared)
            inputs = {{2: ["go left", [1]]}}
            goldenhash.check_simulation(pick(game), ticks=3, inputs=inputs, **shared)
            for how in ({{}}, {{"threads": 3}}, {{"processes": 2}})[: 3 if ported else 1]:
                make = pick(lambda seed: lambda *key: state(seed))
                goldenhash.check_world(make, radius=1, **how, **shared)

        def test_seeds(goldenhash):
            goldenhash.check_seeds(program(GAME), seeds=4)
            goldenhash.check_seeds(program(ONLY_GAME), seeds=4)
    """)
    assert project.run(PYTHONUTF8="1").statuses == ["captured"] * 3 + ["match"] * 7


STUBBORN = """
    import fcntl, subprocess
    lock = open("lock", "a")
    fcntl.flock(lock, fcntl.LOCK_SH)
    subprocess.Popen(["sleep", "600"], stdout=lock)
    time.sleep(0.3)
    open("started", "w").close()
    time.sleep(600) if os.getenv("STALL") else reply([rest])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and locks")
@pytest.mark.parametrize(
    "ending", [None, pytest.param("SIGINT", marks=pytest.mark.slow), "SIGKILL"]
)
def test_no_process_outlives_its_check(project, ending):
    project.tests(f"""
        from pytest_goldenhash import program
        def test_it(goldenhash):
            goldenhash.check_world(program({script(STUBBORN)!r}), radius=1, threads=3)
    """)
    with subprocess.Popen(
        ["pytest"],
        cwd=project.path,
        env=project.environment(STALL=ending or ""),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        assert wait_for((project.path / "started").exists)
        if ending:
            os.kill(parent.pid, getattr(signal, ending))
    assert wait_for(lambda: is_unlocked(project))
