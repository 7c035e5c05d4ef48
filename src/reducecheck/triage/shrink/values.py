"""Shrinks the values of a tensor to round numbers."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64, dtype_of
from reducecheck.core.feed import Feed, Witness
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Job
from reducecheck.errors import CannotCheck
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.shrink.loop import Pass, shrink

_ROUND = (0, 1, -1, 2, -2, 10, -10, 100, -100, 200, -200, 1000, -1000, math.inf, -math.inf)
_DIGITS = (1, 0, 2, 3)  # significant ones, the roundest first; 0 stands for a whole number
_MOST_TRIES = 300
_MOST_ELEMENTS = 2**24  # over all tries


def _rounded(values: Array, digits: int) -> Array:
    wide = as_f64(values)
    with np.errstate(all="ignore"):
        unit = 10.0 ** (np.floor(np.log10(np.abs(wide))) + 1 - digits)
        near = dtype_of(values).cast(np.rint(wide / unit) * unit if digits else np.rint(wide))
    return np.where(np.isfinite(as_f64(near)) & (wide != 0), near, values)


class _Passes:
    """Candidates are a tensor's bytes, which can be hashed."""

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype
        usable = (c for c in _ROUND if dtype.is_float or abs(c) <= 100)
        self._constants = [dtype.cast(constant) for constant in usable]

    def values(self, data: bytes) -> Array:
        return np.frombuffer(data, self._dtype.numpy)

    def order(self, data: bytes) -> tuple[int, int]:
        """One round constant is the simplest. After that, fewer digits are simpler."""
        values, unsigned = self.values(data), self._dtype.unsigned
        bits = values.view(unsigned)
        equal = [bits == constant.view(unsigned) for constant in self._constants]
        splat = next((index for index, same in enumerate(equal) if same.all()), len(equal))
        tests = equal[:3]
        if self._dtype.is_float:
            tests += [_rounded(values, digits).view(unsigned) == bits for digits in _DIGITS]
        return splat, int(np.select(tests, range(len(tests)), len(tests)).sum())

    def constants(self, data: bytes) -> Iterator[bytes]:
        return (np.full_like(self.values(data), c).tobytes() for c in self._constants)

    def roundings(self, data: bytes) -> Iterator[bytes]:
        for digits in _DIGITS if self._dtype.is_float else ():
            yield _rounded(self.values(data), digits).tobytes()

    def blocks(self, width: int, data: bytes) -> Iterator[bytes]:
        values = self.values(data)
        for start in range(0, len(values), width):
            for constant in self._constants[: 1 if width > 1 else 3]:
                if values[start : start + width].tobytes() == constant.tobytes() * width:
                    break  # it is this simple already, and ordering a long tensor is dear
                candidate = values.copy()
                candidate[start : start + width] = constant
                yield candidate.tobytes()


def shrink_values(values: Array, fails: Callable[[Array], bool]) -> Array:
    passes = _Passes(dtype_of(values))
    tries = min(_MOST_TRIES, _MOST_ELEMENTS // max(1, values.size))
    widths = [1 << power for power in reversed(range((values.size - 1).bit_length()))]

    def shaped(data: bytes) -> Array:
        return passes.values(data).reshape(values.shape).copy()

    def first_failing(candidates: Iterator[bytes]) -> bytes | None:
        nonlocal tries
        for candidate in itertools.islice(candidates, tries):
            tries -= 1
            if fails(shaped(candidate)):
                return candidate
        return None

    proposals: list[Pass[bytes]] = [
        passes.constants,
        passes.roundings,
        *(partial(passes.blocks, w) for w in widths),
    ]
    return shaped(shrink(values.tobytes(), proposals, passes.order, first_failing))


def round_values(
    engine: Engine, job: Job, found: Witness, symptom: str,
    admissible: Callable[[Feed], Feed] = lambda feed: feed,
) -> Witness:  # fmt: skip
    """Simplify the inputs of a mismatch. The best so far stands if a value crashes it."""

    def fails(index: int, values: Array) -> bool:
        nonlocal found
        arguments = [*found.feed.arguments]
        arguments[index] = values
        outcome = judge(admissible(replace(found.feed, arguments=arguments)))
        found = outcome.witnesses.get(symptom, found)
        return symptom in outcome.witnesses

    with (
        contextlib.suppress(Fault, CannotCheck),
        engine.compiled(job.program) as module,
        engine.judging(job, module) as judge,
    ):
        for index in range(len(found.feed.arguments)):
            shrink_values(found.feed.arguments[index], partial(fails, index))
    return found
