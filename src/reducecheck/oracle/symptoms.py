"""What a wrong element looks like, in words that hold across types, shapes and patterns."""

import numpy as np

from reducecheck.core.dtypes import Array, DType, Tensor, as_f64

NEAR_ULPS = 64

# In the order in which they are tried, which is also how much each says about the cause.
WORDS = {
    "input-changed": "overwrites its input",
    "wrong-shape": "returns the wrong shape or type",
    "nan-dropped": "drops a NaN",
    "nan-invented": "invents a NaN",
    "zero-sign": "gives zero the wrong sign",
    "off-by-ulps": "is off by a few ulp",
    "stuck-at-minus-zero": "is stuck at -0.0",
    "stuck-at-zero": "is stuck at 0",
    "stuck-at-largest": "is stuck at the largest finite value",
    "stuck-at-lowest": "is stuck at the lowest finite value",
    "stuck-at-infinity": "is stuck at infinity",
    "wrong-value": "returns wrong values",
}
NAMES = tuple(WORDS)


def ulps_apart(expected: Array, actual: Array, dtype: DType) -> Array:
    one, other = (dtype.order_key(dtype.cast(v)).astype(np.int64) for v in (expected, actual))
    with np.errstate(all="ignore"):
        apart: Array = (np.maximum(one, other) - np.minimum(one, other)).view(np.uint64)
    return apart


def classify(expected: Array, actual: Array, dtype: DType) -> Array:
    """For wrong elements, the position of each one's symptom in `NAMES`."""
    if not dtype.is_float:
        return np.full(actual.shape, NAMES.index("wrong-value"))
    got = as_f64(actual)
    # Without flush-to-zero, a stray smallest subnormal is the same fault as a stray zero.
    nothing = np.abs(got) <= dtype.subnormal_step
    tests = {
        "nan-dropped": np.isnan(expected),
        "nan-invented": np.isnan(got),
        "zero-sign": (expected == 0) & (got == 0),
        "off-by-ulps": (ulps_apart(expected, actual, dtype) <= NEAR_ULPS) & np.isfinite(expected),
        "stuck-at-minus-zero": nothing & np.signbit(got),
        "stuck-at-zero": nothing,
        "stuck-at-largest": got == dtype.largest,
        "stuck-at-lowest": got == -dtype.largest,
        "stuck-at-infinity": np.isinf(got),
    }
    return np.select(list(tests.values()), [NAMES.index(n) for n in tests], len(NAMES) - 1)


def number(value: Array, dtype: DType) -> str:
    """The shortest text that reads back as this value."""
    value = dtype.cast(value)
    if not dtype.is_float:
        return str(int(value))
    wide = float(as_f64(value))
    for digits in range(1, 18):
        if dtype.cast(float(text := f"{wide:.{digits}g}")) == value:
            break
    return repr(float(text))


def pair(expected: Array, actual: Array, type_: Tensor) -> tuple[str, str]:
    """Both values as text, with their bits if little else tells them apart."""
    dtype = type_.dtype
    if type_.unsigned:
        return str(int(expected) % 2**dtype.width), str(int(actual) % 2**dtype.width)
    texts = number(expected, dtype), number(actual, dtype)
    if not dtype.is_float or ulps_apart(expected[None], actual[None], dtype)[0] > 2:
        return texts
    one, other = (
        f"{text} (0x{int(dtype.cast(value).view(dtype.unsigned)):0{dtype.width // 4}x})"
        for text, value in zip(texts, (expected, actual), strict=True)
    )
    return one, other
