"""The spellings of a voltage's unit."""

import re

MICROVOLTS = {"v": 1e6, "mv": 1e3, "uv": 1.0, "nv": 1e-3}
# The micro sign and the Greek mu, and their bytes in UTF-8 and in Shift JIS, in a field that should be ASCII.
MICRO_SIGNS = re.compile("^(\xb5|\u03bc|\xc2\xb5|\xce\xbc|\x83\xca)")
WORDS = {"volt": "v", "millivolt": "mv", "microvolt": "uv", "uvolt": "uv", "nanovolt": "nv"}


def microvolts_per(unit: str) -> float | None:
    """None if the unit is no voltage."""
    plain = MICRO_SIGNS.sub("u", unit).lower()
    return MICROVOLTS.get(WORDS.get(plain.removesuffix("s"), plain))


def is_unstated(unit: str) -> bool:
    return unit.lower() in ("", "n/a", "?", "-", "none", "unknown")
