"""The sentence for each topic of a remark. `remarks.py` explains the fields of a template."""

_OWN_BASELINE = 'give each kind of machine its own baseline, here with variant="{variant}"'
_LARGER = "float noise has become a larger difference, so no tolerance helps; " + _OWN_BASELINE

# These have no label: they are headlines, proofs, or parts of another line.
_PHRASES = {
    # Why a check failed.
    "no baseline": "there is no baseline {baseline}",
    "only counts compared": "there is no baseline {baseline}; only the counts were compared",
    "other baseline": "{baseline} is not this check's baseline; nothing was compared",
    "damaged": "{baseline} cannot be trusted: {why}",
    "unreadable": "{baseline} cannot be trusted: {why}",
    "source refuses": "{why}",
    "raised": "{why}",
    "refused": "{why:remark}; nothing is captured",
    "unproved": "nothing is captured: the test could not be repeated in a second process",
    "output varies": "the output differs between runs",
    "differs between runs": "{key:place} differs between runs",
    "differs elsewhere": "{key:place} differs in another process",
    "sample differs": "{moved} of {sampled} sampled {unit}s differ when generated again, "
    "first {key:place}",
    "restored run differs": "a run saved and loaded at tick {at} differs from {key:place} on",
    "seeds vary": "{varying} of {total} seeds do not repeat",
    "seed mostly ignored": "the seed is mostly ignored: {total} seeds give "
    "{outputs:count different output}",
    "attempts disagree": "attempts of one test disagree",
    "rivals disagree": "checks that share this baseline disagree; nothing is captured",
    "test did not pass": "nothing is captured: its test did not pass, or the run was interrupted",
    "never finished": "the run ended before the check could be repeated in another process",
    "not written": "{baseline} could not be written: {why}",
    "appeared": "{baseline} appeared during the run, and differs; auto never replaces a file",
    "no hash under workers": "it gave no hash under some number of workers",
    "moves with workers": "its hash moves with the number of workers",
    # Proofs. One that begins with a comma continues the one before it.
    "pinned": "with every factor pinned, {runs} runs agree",
    "pinned but": "with every factor but {without:and} pinned, {runs} runs agree",
    "unpinned": "with no pins, {runs} runs agree",
    "released": "{action} alone changes {key:place}",
    "released there": "{action} there alone changes {key:place}",
    "variables set": "{variables:settings} alone changes {key:place}",
    "back to the baseline": ", back to the baseline's",
    "putting back": "putting back {carriers:and} undoes that",
    "pools held": "with one thread in each pool, {runs} runs agree; otherwise {key:place} varies",
    "differs pinned": "runs differ whatever is pinned",
    "line is the output": "given equal inputs, that line returns other output",
    "replayed": "replaying that line's results makes runs agree",
    "paused": "unbroken runs agree; paused at tick {at}, {key:place} differs",
    "paused, in fields": "unbroken runs agree; paused at tick {at}, {key:place} differs in "
    "{fields:commas}",
    "only if run on": ", but only if the saved simulation runs on before the load",
    "differs alone": "{key:place} repeats in the scan's order, and repeats alone on a fresh "
    "generator, but the two differ",
    "differs reversed": "{key:place} repeats in the scan's order, and repeats with the scan "
    "reversed, but the two differ",
    "differs the second time": "{key:place} differs when it is generated a second time",
    "one comes first": "{key:place} differs when {first:points} comes first",
    "several come first": "{key:place} differs when {first:points} come first",
    "after another seed": "{key:place} differs after a run with another seed, and not in a fresh "
    "process",
    "after the same seed": "{key:place} differs after an earlier run with the same seed, and not "
    "in a fresh process",
    "after other seeds": "{key:place} differs after other seeds, and not in a fresh process",
    "serial scan matches": "with {threads} threads {key:place} differs from the baseline; a "
    "serial scan matches it",
    "threaded scans differ": "serial scans agree, and scans with {threads} threads do not",
    "raced": "{key:place} differs when {threads} threads share the generator, and not when the "
    "same chunks come one by one",
    "polluted": "alone, the check repeats in fresh processes; after {tests:and} it differs",
    # Why a lever was not tried.
    "experiment failed": "the experiment failed: {why}",
    "did not repeat": "the output changed once, but not again in the same way",
    "confounded": "cannot be told from {other} until that is fixed",
    "only together": "it changes the output only together with other factors",
    "not the whole story": "found and tolerated, but not the whole story",
    "control varies": "the control varies",
    "no fresh process": "no fresh process",
    "ended at a cause": "the search ended at its first cause",
    "fails pinned": "the check fails when it is pinned",
    "fails with sets pinned": "the check fails when its sets are pinned",
    "out of reach": "no pin reaches into a program",
    "not yet": "is tried once the unbroken run is right",
    "needs save": "needs a simulation with save and load",
    "needs chunks": "needs a world of several chunks",
    "needs a make": "needs a world, a simulation or a function",
    "one thread": "the check uses one thread",
    "no earlier test": "no test ran before this one",
    "no other locale": "in another language: no such locale is installed",
    "no optional features": "in numpy: it uses no optional feature of this processor",
    "no glibc on x86": "in the C library: needs glibc on x86-64",
    "no glibc": "in a program: needs glibc",
    "one processor": "in a program: needs Linux and two processors",
    "addresses stay random": "in a program: address randomisation cannot be turned off here",
    # Differences of identity, and a row of hashes. Each brings its own label.
    "other identity": "{was} in the baseline, {now} here",
    "new identity": "was {was}, is now {now}",
    "hash under workers": "{hash:.12}",
}
_NOTES = {
    "replaces damage": "it replaces a damaged file: {why}",
    "untouched": "no hash changed, so the file is untouched",
    "no proposal": "there is no .new file, since no second process could repeat the test: {why}",
    "saved files differ": "the saved files differ; whether the server repeats itself "
    "was not tested",
    "seed refused": "seed {seed} is not accepted: {why}",
    "not compared": "it could not be compared: {why}",
    "other hashes again": "generating it again gave other hashes, so nothing is shown",
    "nearest stored": "the values are those of {key:place}, the nearest that the store has",
    "partial diff": "the diff covers {compared:,} of the differing {unit}s",
    "same at the tick's end": "the state at the end of that tick is as it was",
    "artifacts not written": "the files could not be written ({why}); name a writable folder "
    "with --goldenhash-artifacts",
    "file failed": "a file could not be made: {why}",
    "differs once in use": "code that has been in use gives this {unit} differently",
    "disturb side by side": "two instances stepped side by side disagree, though each repeats "
    "when run alone",
    "threaded scan was odd": "serial scans agree on {key:place}, but the threaded scan got "
    "something else",
    "repeat failed": "generating it again failed: {why}",
    "cut short": "the diagnosis was cut short: {kind}: {why}",
    "like another": "it was not diagnosed on its own, since {name} fails in the same way",
    "budget spent": "no other process was tried: --goldenhash-budget is used up",
    "search failed": "the search for a cause failed: {why}",
    "cannot rerun": "the test could not be run again in a fresh process: {why}",
    "pins left out": "the pin on {pins:and} was left out, because the pinned check failed: {why}",
    "all pins left out": "every pin was left out, because the pinned check failed: {why}",
    "not tried": "{lever} was not tried: {why:remark}",
    "cause unknown": "runs differ whatever is pinned, so the cause is unknown; look for input "
    "from a file, a network, another process or native code",
    "no lines": "no line of a program can be named",
    "bystander": "{lever} moves the hash too, but no setting of it brought the baseline back",
    "reads variables": "the code reads {names:and} from the environment",
    "only pinned agree": "pinned runs agree and others do not, but no release showed why",
    "only this process differs": "fresh processes agree with each other but not with this one; "
    "look for something that was imported or set here before the check",
    "a part differs": "a part of the world gives other hashes than the whole scan did; "
    "--goldenhash-stress searches all of it",
}
_WARNINGS = {
    "omitted": "{what}",
    "ends at once": "the run ends at tick 0, so this proves nothing of the step",
    "never changes": "the state is the same at every hashed tick, so this proves nothing of the "
    "step; does state return what the step changes?",
    "seed ignored": "every seed gives the same output; does the function use it?",
    "no header": "the file has no header, so its seed and height are unchecked",
    "other minecraft": "#mc was {was} at the capture, and is {now} now",
    "golden above": "there is another golden folder, {path}; to use it, run pytest from its "
    "parent folder, or put an empty pytest.ini there",
    "variants behind": "these variants are now out of date: {labels:commas}; capture each on its "
    "own machine, or accept its .new file from CI",
    "often meant": "{action} changes {key:place} ({verb} at {line})",
    "live instances": "{key:place} differs if a second instance is built and run while the first "
    "is alive; one at a time is sound",
}
_FLOATS = {
    "perhaps floats": "if only floats moved, and only a little, pass atol=; else " + _OWN_BASELINE,
    "one rounding step": "no value moved by more than one rounding step, as noise at an edge does",
    "use atol": "replace decimals with atol={atol:g}, and capture again",
    "small noise": "only small float noise, at most {largest:.3g}",
    "pass atol": "to allow it, pass atol={atol:g} and capture again",
    "growing noise": "it starts as float noise and grows, so no tolerance helps; " + _OWN_BASELINE,
    "noise grew": _LARGER,
    "noise may have grown": "if the code is unchanged, " + _LARGER,
}
_OLD_SIDE = {
    "not stored": "not in the local store",
    "partly stored": "only partly in the local store",
    "revision failed": "not to be had from {revision}: {why}",
    "no such test there": "not to be had from {revision}: the test's file does not exist there",
    "revision differs": "not to be had from {revision}: it gives other hashes than the baseline's "
    "(or the new code shadows it)",
    "no untracked files": "the copy has no untracked files; the ini key goldenhash_setup can "
    "build them",
    "to regenerate": "to regenerate it from git and see what changed:",
    "against command": "{revision:against}",
    "diff failed": "failed: {why}",
}
_BY_LABEL = {
    "": _PHRASES,
    "note": _NOTES,
    "warning": _WARNINGS,
    "floats": _FLOATS,
    "old side": _OLD_SIDE,
    "audit": {"hazard": "{line} {rule}: {message}"},
    "reason": {"child said": "{why}"},
    "similar": {"similar": "{name}"},
    "variants": {
        "equals variant": "{label}: this output equals it",
        "differs from variant": "{label}: this output differs from it",
    },
    "seeds": {
        "seed varies": "seed {seed!r}: the output differs between two runs",
        "seed's key varies": "seed {seed!r}: {key:place} differs between two runs",
        "seeds alike": "{seeds:commas} give the same output",
    },
    "hint": {"seed zero": "`if seed:` and `seed or ...` take 0 for no seed"},
    "attempt": {"attempt": "{hash:.12} {status}", "no attempt": "did not make this check"},
    "got": {"rival": "{hash:.12} {test}"},
    "fix": {"make rivals agree": "make them agree, or give each a name of its own"},
}
# By topic: the label of its line, and its template.
SENTENCES = {
    topic: (label, text) for label, group in _BY_LABEL.items() for topic, text in group.items()
}
