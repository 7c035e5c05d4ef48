"""Random numbers that are the same on every machine and with every numpy.

numpy promises a stable stream only for the raw bits of a bit generator, so everything here is made
from those with exact integer arithmetic and single IEEE operations.
"""

import hashlib
import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape

T = TypeVar("T")


def stable_hash(*parts: object) -> int:
    digest = hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


class Draw:
    def __init__(self, *seed: object) -> None:
        self._source = np.random.PCG64(stable_hash(*seed))

    def bits(self, *shape: int) -> Array:
        return self._source.random_raw(math.prod(shape)).reshape(shape)

    def integers(self, low: int, high: int, *shape: int) -> Array:
        """From `low` to `high`, both included."""
        return (self.bits(*shape) % np.uint64(high - low + 1)).astype(np.int64) + low

    def number(self, low: int, high: int) -> int:
        return int(self.integers(low, high, 1)[0])

    def pick(self, values: Sequence[T]) -> T:
        return values[self.number(0, len(values) - 1)]

    def one_in(self, count: int) -> bool:
        return self.number(1, count) == 1

    def uniform(self, *shape: int) -> Array:
        """In [0, 1)."""
        return (self.bits(*shape) >> np.uint64(11)) * 2.0**-53

    def normal(self, *shape: int) -> Array:
        """A bell with mean 0 and variance 1: the sum of four uniform numbers. Never zero."""
        quarters = self.bits(*shape)[..., None].view(np.uint16)
        total = quarters[..., 0].astype(np.float64)
        for part in (1, 2, 3):
            total += quarters[..., part]
        return (total - 131070.25) * (math.sqrt(3) / 65536)


def small_numbers(draw: Draw, shape: Shape, dtype: DType) -> Array:
    """Draw whole numbers on which arithmetic is exact in every type."""
    numbers = draw.integers(-4, 4, *shape)
    return dtype.cast(numbers % 2 if dtype.kind == "b" else numbers)
