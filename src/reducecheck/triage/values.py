"""Make a failing input's values round, for as long as it fails in the same way."""

import math
from collections.abc import Callable

import numpy as np

from reducecheck.core.dtypes import Array, as_f64, dtype_of

_ROUND = (0, 1, -1, 2, -2, 10, -10, 100, -100, 200, -200, 1000, -1000, math.inf, -math.inf)
_MOST_TRIES = 300
_MOST_ELEMENTS = 2**24  # over all tries


def _rounded(values: Array, digits: int) -> Array:
    wide = as_f64(values)
    with np.errstate(all="ignore"):
        unit = 10.0 ** (np.floor(np.log10(np.abs(wide))) + 1 - digits)
        near = dtype_of(values).cast(np.rint(wide / unit) * unit if digits else np.rint(wide))
    return np.where(np.isfinite(as_f64(near)) & (wide != 0), near, values)


def shrink_values(values: Array, fails: Callable[[Array], bool]) -> Array:
    dtype, best = dtype_of(values), values.flatten()
    tries = min(_MOST_TRIES, _MOST_ELEMENTS // max(1, values.size))

    def attempt(candidate: Array) -> bool:
        nonlocal best, tries
        if candidate.tobytes() == best.tobytes():
            return True
        tries -= 1
        if tries < 0 or not fails(candidate.reshape(values.shape)):
            return False
        best = candidate
        return True

    constants = [dtype.cast(c) for c in _ROUND if dtype.is_float or abs(c) <= 100]
    if any(attempt(np.full_like(best, constant)) for constant in constants):
        return best.reshape(values.shape)
    for digits in (1, 0, 2, 3) if dtype.is_float else ():
        if attempt(_rounded(best, digits)):
            break
    width = 1 << max(0, len(best) - 1).bit_length()
    while width > 1 and tries > 0:
        width //= 2
        for start in range(0, len(best), width):
            for constant in constants[: 1 if width > 1 else 3]:
                candidate = best.copy()
                candidate[start : start + width] = constant
                if attempt(candidate):
                    break
            if tries <= 0:
                break
    return best.reshape(values.shape)
