"""What reports say of each lever: what is wrong, how to fix it, and what releasing it does."""

import sys
from typing import NamedTuple

from .._explain.findings import Cause
from .._runtimes.lever import factor_of


class Wording(NamedTuple):
    summary: str
    fix: str
    action: str = "releasing it"  # `{}` stands for the subjects of its sites.


def wording(lever: str) -> Wording:
    return _WORDINGS.get(lever) or _WORDINGS[factor_of(lever)]


def wording_of(cause: Cause) -> Wording:
    return _WORDINGS.get(f"{cause.lever}: {cause.aspect}") or wording(cause.lever)


_SHARED = "numbers come from the random generator that the whole process shares"
_STABLE_ID = "give each object a stable id, and iterate or sort by that"
_FROM_SEED = "make the generator or identifier from the seed; beware of `if seed:`, which skips 0"
_SORT = (
    "iterate over sorted(the_set) or keep a dict; for a number, use zlib.crc32(text.encode()) "
    "instead of hash(text)"
)
# By lever, or by "lever: aspect" where a cause can be put more sharply.
_WORDINGS = {
    "restore": Wording(
        "save and load lose some of the state",
        "save everything that a step reads, random generators and counters included",
    ),
    "restore: shares": Wording(
        "what save returns shares live objects with the simulation",
        "have save copy all that a step changes, as copy.deepcopy does",
    ),
    "global-rng": Wording(
        _SHARED,
        "draw from a generator of your own, made from the seed: random.Random(seed) or "
        "numpy.random.default_rng(seed); pass it to libraries that take one",
        "giving it other numbers",
    ),
    "global-rng (torch and numba)": Wording(
        _SHARED,
        "call torch.manual_seed(seed) in `make`, or pass generator=; in numba, call "
        "numpy.random.seed inside a compiled function, or pass in a numpy Generator",
        "giving torch's or numba's generator another seed",
    ),
    "entropy": Wording(
        "randomness comes from the operating system, as it does for a generator with no seed",
        _FROM_SEED,
        "giving it other values",
    ),
    "entropy: process id read": Wording("the process id reaches the output", _FROM_SEED),
    "clock": Wording(
        "the time reaches the output",
        "count ticks or iterations instead of seconds, and never seed from the time",
        "shifting and slowing the clock",
    ),
    "hash-seed": Wording(
        "the hash of a string, which each process salts anew, reaches the output",
        _SORT,
        "changing the hashes and their order",
    ),
    "hash-seed: iterated": Wording(
        "a set of strings is iterated in an order that each process picks anew", _SORT
    ),
    "address": Wording(
        "an object's address in memory reaches the output", _STABLE_ID, "changing the memory order"
    ),
    "address: iterated": Wording("a set of objects is iterated in memory order", _STABLE_ID),
    "address (a program's layout)": Wording(
        "an address in the program's memory reaches the output",
        "do not hash, sort or seed by pointers; also look for a variable that is never set",
        "turning address randomisation on",
    ),
    "listing-order": Wording(
        "files are used in the order that the file system lists them",
        "wrap the listing in sorted()",
        "reordering the listing",
    ),
    "uninitialized": Wording(
        "part of an array is read before anything is written to it",
        "allocate with numpy.zeros or numpy.full, or write every element",
        "filling the new array with other values",
    ),
    "uninitialized (a program's heap)": Wording(
        "the program reads heap memory that it has not written",
        "use calloc, or write every element; valgrind or MemorySanitizer will show the line",
        "filling new memory with other bytes (MALLOC_PERTURB_)",
    ),
    "gc": Wording(
        "the moment at which the garbage collector runs reaches the output",
        "remove an object explicitly when it dies; do not let __del__, a weak reference or a weak "
        "container change or show the state",
        "letting the collector run",
    ),
    "environment": Wording(
        "the time zone or the locale reaches the output",
        "work in UTC, name the encoding of each file, and do not sort or format by the locale",
    ),
    "environment (sum)": Wording(
        "sum() of floats rounds differently from Python 3.12 on",
        "use math.fsum, which is the same in every version",
        f"summing as Python {'3.11' if sys.version_info >= (3, 12) else '3.12'} does",
    ),
    "environment (variables)": Wording(
        "an environment variable reaches the output",
        "pass the setting in as an argument, or have the test set or delete it with monkeypatch",
        "unsetting {}",
    ),
    "cpu-math": Wording(
        "floating-point results depend on which routines the processor selects",
        "keep to integers, or to + - * / and sqrt; or follow the advice on floats",
    ),
    "shared-state": Wording(
        "state outside the instance carries over from an earlier run",
        "keep that state in the instance, put the seed in a cache's key, or clear it in reset=",
    ),
    "order": Wording(
        "a chunk depends on which chunks were generated before it",
        "compute each chunk from the seed and its coordinates alone: seed a generator for each "
        "chunk, and let a cache hold only what can be computed again",
    ),
    "threads": Wording(
        "the output depends on how threads are scheduled",
        "share nothing that changes between threads (a buffer, a random generator, a half-built "
        "table) or lock it, and combine results in the order of submission",
        "letting threads overtake each other",
    ),
    "threads (native pools)": Wording(
        "the output depends on the threads of a native library",
        "limit that library to one thread, with threadpoolctl or the variable; or pass atol=",
    ),
    "threads (a program's processors)": Wording(
        "the output depends on how many processors the program has",
        "split the work alike whatever their number, and combine results in a fixed order",
        "giving it every processor instead of one",
    ),
    "test-order": Wording(
        "a test that ran earlier in the same process changes the output",
        "have the earlier test undo its change (monkeypatch does), or give each test its own state",
    ),
    "impure-call": Wording(
        "a call gives different results for the same inputs",
        "give that call a seed, sort what it returns, or keep it out of the output; look for "
        "native code, another process, a file, or an address in a default repr()",
    ),
}
