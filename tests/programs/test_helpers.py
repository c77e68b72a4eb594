"""The files that `goldenhash helper` prints: what they send, and what they keep out."""

import json
import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest

from pytest_goldenhash import Keyed, digest, program
from pytest_goldenhash._cli import main
from pytest_goldenhash._cli.helper import FILES, FOLDER
from pytest_goldenhash._sources.aborting import Aborted
from tests.needs import need
from tests.programs.toolchains import add_helper, command


@dataclass
class Unit:
    hp: int


TEXT = 'q"\\\n\x01é😀'
EVERY_KIND = {
    "floats": [2.0, -0.0, 0.1, 1e21, 2.0**60, 5e-324, float("-inf"), float("nan")],
    "least": -(2**63),
    "text": TEXT,
    "nothing": None,
    "truth": True,
    "grid": np.array([[1, -2, 3], [4, 5, -6]], np.int16),
    "names": Keyed(np.array([1, 0, 1]), ["air", "ore"]),
    "bytes": b"\x00\xff",
    "set": {1, 2},
    "unit": Unit(9),
}
# Each serves EVERY_KIND as its value, and prints as it does so. As a simulation, it holds the
# text of its seed and events.
SOURCES = {
    "main.rs": r"""
mod goldenhash;
use goldenhash::*;
fn main() {
    let floats = [2.0, -0.0, 0.1, 1e21, 2f64.powi(60), 5e-324, f64::NEG_INFINITY, f64::NAN];
    let set: std::collections::HashSet<u8> = (1..3).collect();
    Program::new(|seed| seed.text().to_string())
        .value(|_| {
            println!("noise");
            fields(&[
                ("floats", &floats), ("least", &i64::MIN), ("text", &"q\"\\\n\x01é😀"),
                ("nothing", &None::<u8>), ("truth", &true),
                ("grid", &array(&[1i16, -2, 3, 4, 5, -6], &[2, 3])),
                ("names", &keyed(&[1u8, 0, 1], &[3], &["air", "ore"])),
                ("bytes", &bytes(&[0, 255])), ("set", &set),
                ("unit", &record("Unit", &[("hp", &9)])),
            ])
        })
        .step(|text, events| text.push_str(&events.concat()))
        .state(|text| text.clone())
        .serve();
}""",
    "main.c": r"""
#include "goldenhash.h"
#include <math.h>
static char text[9999];
static void start(const char *seed) { strcpy(text, seed); }
static void step(gh_events events) { while (*events) strcat(text, *events++); }
static void state(void) { gh_text(NULL, text); }
static void value(void) {
  const double floats[] = {2.0, -0.0, 0.1, 1e21, 0x1p60, 5e-324, -INFINITY, NAN};
  puts("noise"), fflush(stdout);
  gh_list("floats");
  for (int at = 0; at < 8; at++) gh_float(NULL, floats[at]);
  gh_end();
  gh_int("least", INT64_MIN), gh_text("text", "q\"\\\n\001é😀");
  gh_null("nothing"), gh_bool("truth", 1);
  gh_array("grid", GH_I16, (int16_t[]){1, -2, 3, 4, 5, -6}, gh_2d(2, 3));
  gh_keyed("names", GH_U8, "\1\0\1", gh_1d(3), (const char *[]){"air", "ore", NULL});
  gh_bytes("bytes", "\0\377", 2);
  gh_set("set"), gh_uint(NULL, 2), gh_uint(NULL, 1), gh_end();
  gh_record("unit", "Unit"), gh_int("hp", 9), gh_end();
}
int main(void) {
  return gh_serve((gh_program){.start = start, .value = value, .step = step, .state = state});
}""",
    "Main.java": r"""
import java.util.*;
public class Main {
  record Unit(int hp) {}
  static Object value(StringBuilder unused) {
    System.out.println("noise");
    Map<String, Object> all = new HashMap<>(Map.of(
        "floats", List.of(2f, -0.0, 0.1, 1e21, 0x1p60, 4.9e-324, -1 / 0.0, Double.NaN),
        "least", Long.MIN_VALUE, "text", "q\"\\\n\1\u00e9\ud83d\ude00", "truth", true,
        "grid", Goldenhash.array(new short[] {1, -2, 3, 4, 5, -6}, 2, 3),
        "names", Goldenhash.array(new byte[] {1, 0, 1}).unsigned().keyed(List.of("air", "ore")),
        "bytes", Goldenhash.bytes(new byte[] {0, -1}), "set", Set.of(1, 2), "unit", new Unit(9)));
    all.put("nothing", null);
    return all;
  }
  public static void main(String[] args) {
    Goldenhash.program(seed -> new StringBuilder(seed.text())).value(Main::value)
        .step((text, events) -> events.forEach(text::append)).state(text -> text).serve();
  }
}""",
    "main.js": r"""
const { serve, array, keyed, float, record } = require("./goldenhash.cjs");
async function value() {
  console.log("noise");
  return {
    floats: [float(2), -0, 0.1, 1e21, 2 ** 60, 5e-324, -Infinity, NaN],
    least: -(2n ** 63n), text: 'q"\\\n\x01é😀', nothing: undefined, truth: true,
    grid: array(Int16Array.of(0, 1, -2, 3, 4, 5, -6).subarray(1), [2, 3]),
    names: keyed(Uint8Array.of(1, 0, 1), [3], ["air", "ore"]),
    bytes: Buffer.of(0, 255), set: new Set([2, 1]), unit: record("Unit", { hp: 9 }),
  };
}
setInterval(() => {}, 1000);
serve({ make: (seed) => [seed], value, step: (texts, events) => texts.push(...events),
        state: (texts) => texts.join("") });
""",
}
STRICT_C = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
NO_WARNINGS = {
    "main.rs": ["-Dwarnings", "--edition=2024"],
    "main.c": ["-std=c99", *STRICT_C],
    "Main.java": ["-Xlint:all", "-Werror"],
    "main.js": [],
}


@pytest.fixture(scope="module", params=SOURCES)
def argv(request, tmp_path_factory):
    source = tmp_path_factory.mktemp("helper") / request.param
    source.write_text(SOURCES[request.param], "utf-8")
    return command(source, source.parent, *NO_WARNINGS[request.param])


def talk(argv, requests):
    return subprocess.run(argv, input=requests, capture_output=True, timeout=60, check=False)


def test_every_kind_of_value_has_pythons_digest_though_the_program_prints(argv):
    session = program(argv)(1)
    try:
        sent = session.value()
    finally:
        session.end(at_once=False)
    assert {key: digest(sent[key]) for key in sent} == {k: digest(v) for k, v in EVERY_KIND.items()}


def test_seeds_and_events_arrive_whole_and_an_event_lasts_one_tick(argv):
    long = "x" * 5000
    done = talk(argv, f"seed old\nseed é 1\nevent  a b\nevent {long}\nstep\nstep\nstate\n".encode())
    assert done.returncode == 0
    assert done.stdout.startswith(b"goldenhash 1 simulation function reseed\nreply 4 0\nnull")
    assert json.loads(done.stdout.splitlines()[-1]) == f"é 1 a b{long}"


def test_an_unknown_request_ends_the_program_with_the_way_out(argv):
    done = talk(argv, b"seed 1\ndance\n")
    assert done.returncode != 0
    assert b"print this file again" in done.stderr


@pytest.mark.parametrize(
    ("compiler", "options"), [("cc", ["-std=c11"]), ("c++", ["-x", "c++", "-std=c++11"])]
)
def test_the_header_compiles_with_no_warning_when_none_of_it_is_used(tmp_path, compiler, options):
    need(shutil.which(compiler), f"{compiler} on the path")
    source = tmp_path / "main.c"
    source.write_text('#include "goldenhash.h"\nint main(void) { return 0; }\n')
    add_helper(source, tmp_path)
    words = [compiler, *options, *STRICT_C, "-c", source]
    assert subprocess.run(words, cwd=tmp_path, check=False).returncode == 0


def module(folder, text):
    """Return the command that runs `text` as an ES module."""
    (folder / "package.json").write_text('{"type": "module"}')
    (folder / "main.js").write_text(f'import {{ serve, array }} from "./goldenhash.cjs";\n{text}')
    return command(folder / "main.js", folder)


def test_an_empty_side_of_an_array_in_c_stays_a_side(tmp_path):
    (source := tmp_path / "main.c").write_text("""#include "goldenhash.h"
static void start(const char *seed) {}
static void value(void) { gh_array(NULL, GH_F32, NULL, gh_2d(3, 0)); }
int main(void) { return gh_serve((gh_program){.start = start, .value = value}); }""")
    done = talk(command(source, tmp_path), b"seed 1\nvalue\n")
    assert json.loads(done.stdout.splitlines()[-1]) == {"$array": "f32", "shape": [3, 0]}


def test_the_own_fields_of_a_list_set_or_map_count(tmp_path):
    text = """const marked = (all) => Object.assign(all, { gold: 7 });
    serve({ value: () => [[1], new Set([1]), new Map([[1, 2]])].map(marked) });"""
    sent = json.loads(talk(module(tmp_path, text), b"seed 1\nvalue\n").stdout.splitlines()[-1])
    assert [each["#items"] for each in sent] == [[1], {"$set": [1]}, {"$map": [[1, 2]]}]
    assert [each["#fields"] for each in sent] == [{"gold": 7}] * 3


@pytest.mark.parametrize("memory", ["ArrayBuffer", "SharedArrayBuffer"])
def test_arrays_that_share_memory_still_do_after_a_snapshot(tmp_path, memory):
    text = """const memory = new MEMORY(8);
    serve({
      make: () => [new Int32Array(memory), new Int32Array(memory, 4, 1), Buffer.from(memory, 4)],
      state: ([all, , bytes]) => [...all, bytes.toString("hex")],
      step: ([, part]) => part[0]++, save: (sim) => sim, load: (sim, snapshot) => snapshot,
    });"""
    argv = module(tmp_path, text.replace("MEMORY", memory))
    _, head, body = talk(argv, b"seed 1\nsave\n").stdout.split(b"\n", 2)
    load = head.replace(b"reply", b"load") + b"\n" + body
    done = talk(argv, b"seed 1\n" + load + b"step\nstate\n")
    assert json.loads(done.stdout.splitlines()[-1]) == [0, 1, "01000000"]


def test_a_large_snapshot_comes_back_whole_in_an_es_module(tmp_path):
    text = """serve({
      make: () => ({ cells: new Float64Array(50_000).fill(0.1), ids: new Map([[1n, -0]]) }),
      state: ({ cells, ids }) => [cells.buffer.byteLength, cells[49_999], ids, { $: 1 }],
      step() {}, save: (sim) => sim, load: (sim, snapshot) => snapshot,
    });"""
    argv = module(tmp_path, text)
    _, head, body = talk(argv, b"seed 1\nsave\n").stdout.split(b"\n", 2)
    done = talk(argv, b"seed 1\n" + head.replace(b"reply", b"load") + b"\n" + body + b"state\n")
    assert done.returncode == 0, done.stderr
    ids, dollar = {"$map": [[1, {"$float": "-0"}]]}, {"$map": [["$", 1]]}
    assert json.loads(done.stdout.splitlines()[-1]) == [400_000, 0.1, ids, dollar]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("value: () => new Date()", "this Date shows no fields"),
        ("value: () => ({ act() {} })", "a function cannot be sent"),
        ("value() { const a = []; a.push(a); return a; }", "contains itself"),
        ("value: () => array(new Int8Array(5), [2, 3])", "5 cells do not fill the shape [2,3]"),
        ("value: () => 1, snapshot() {}", "serve does not take snapshot"),
    ],
)
def test_javascript_refuses_what_it_would_lose(tmp_path, arguments, said):
    with pytest.raises(Aborted) as raised:
        program(module(tmp_path, f"serve({{ {arguments} }});"))(1).value()
    assert said in raised.value.details


@pytest.mark.parametrize("language", FILES)
def test_the_command_prints_the_file(capsys, language):
    assert main(["helper", language.title()]) == 0
    assert capsys.readouterr().out == (FOLDER / FILES[language]).read_text()
