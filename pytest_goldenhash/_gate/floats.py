"""What to tell a user whose hashes may have moved only because floats differ between machines."""

import platform
import sys
from collections.abc import Iterator

from .._baseline.extent import Row
from .._changes.noise import Noise
from .._hashing.rules import Rules
from .._result import Verdict


def float_advice(verdict: Verdict, noise: Noise | None, rules: Rules) -> Iterator[Row]:
    """`noise` is None if the old values are unknown."""
    factors = {cause.factor for cause in verdict.findings.causes}
    by_machine = "cpu-math" in factors or bool(verdict.other_machine and not verdict.varies)
    variant = f'variant="{sys.platform}-{platform.machine().lower()}"'
    own_baseline = f"give each kind of machine its own baseline, here with {variant}"
    step = None if rules.decimals is None else 10.0**-rules.decimals
    if noise is None:
        if by_machine:
            yield (
                "floats",
                f"if only floats moved, and only a little, pass atol=; else {own_baseline}",
            )
    elif step and noise.only_floats and noise.largest < 1.5 * step:
        yield "floats", "no value moved by more than one rounding step, as noise at an edge does"
        yield "floats", f"replace decimals with atol={step / 100:g}, and capture again"
    elif noise.stays_small:
        yield "floats", f"only small float noise, at most {noise.largest:.3g}"
        yield "floats", f"to allow it, pass atol={noise.atol:g} and capture again"
    elif noise.starts_small:
        yield "floats", f"it starts as float noise and grows, so no tolerance helps; {own_baseline}"
    elif by_machine:
        lead = "float noise" if "cpu-math" in factors else "if the code is unchanged, float noise"
        yield (
            "floats",
            f"{lead} has become a larger difference, so no tolerance helps; {own_baseline}",
        )
