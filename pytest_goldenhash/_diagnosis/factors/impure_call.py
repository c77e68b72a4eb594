"""A call that no pin reaches, and that gives different results for equal inputs."""

from ..factor import Factor

FACTOR = Factor(
    "impure-call",
    summary="a call gives different results for the same inputs",
    fix="give that call a seed, sort what it returns, or keep it out of the output; look for "
    "native code, another process, a file, or an address in a default repr()",
)
