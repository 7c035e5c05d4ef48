"""What is accepted, given a reference that is not our oracle."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, as_f64, dtype_of
from reducecheck.oracle.accepted import Accepted, View, exactly
from reducecheck.oracle.chunks import CHUNK_ELEMENTS, in_chunks

# rtol, and atol for results of size 1. Each leaves room for a sum taken in another order, and f64's
# is too tight for a detour through f32.
_DEFAULTS = {"f64": (1e-10, 1e-12), "f32": (1e-4, 1e-5), "f16": (1e-2, 1e-3), "bf16": (5e-2, 1e-2)}


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float

    def __str__(self) -> str:
        return f"rtol {self.rtol:g}, atol {self.atol:g}"

    def around(self, reference: Array) -> Accepted:
        wide, largest = as_f64(reference), DTYPES["f64"].largest
        finite = np.isfinite(wide)
        with np.errstate(all="ignore"):
            room = self.atol + self.rtol * np.abs(wide)
            lo = np.where(finite, np.maximum(wide - room, -largest), wide)
            hi = np.where(finite, np.minimum(wide + room, largest), wide)
        return Accepted(wide, lo, hi, nan_ok=np.isnan(wide))


def _typical(reference: Array) -> float:
    """The mean size of the finite values, each counted as at most 1."""
    flat, total, count = reference.reshape(-1), 0.0, 0
    for start in range(0, flat.size, CHUNK_ELEMENTS):
        sizes = np.abs(as_f64(flat[start : start + CHUNK_ELEMENTS]))
        sizes = sizes[np.isfinite(sizes)]
        total, count = total + float(np.minimum(sizes, 1).sum()), count + sizes.size
    return total / count if total else 1


def tolerance_for(reference: Array, rtol: float | None, atol: float | None) -> Tolerance | None:
    """None for integers, which compare exactly.

    The default atol shrinks with the reference, or zeros would pass for a long row of softmax.
    """
    dtype = dtype_of(reference)
    if not dtype.is_float:
        return None
    usual_rtol, usual_atol = _DEFAULTS[dtype.name]
    if atol is None:
        # The runtime flushes subnormals to zero; those of f16 are normal in its f32 arithmetic.
        floor = dtype.subnormal_step if dtype.name == "f16" else dtype.smallest_normal
        scale = 10.0 ** round(math.log10(max(_typical(reference), floor)))
        atol = max(usual_atol * scale, floor)
    return Tolerance(usual_rtol if rtol is None else rtol, atol)


@dataclass(frozen=True)
class Reference:
    source: str
    values: tuple[Array, ...]
    tolerances: tuple[Tolerance | None, ...]

    @staticmethod
    def of(
        source: str, values: Sequence[Array], rtol: float | None, atol: float | None
    ) -> "Reference":
        return Reference(source, tuple(values), tuple(tolerance_for(v, rtol, atol) for v in values))

    def __str__(self) -> str:
        rules = (
            f"{dtype_of(values)}: {tolerance or 'exactly'}"
            for values, tolerance in zip(self.values, self.tolerances, strict=True)
        )
        return f"{self.source} ({'; '.join(dict.fromkeys(rules))})"

    def accepted(self) -> Iterator[Accepted]:
        for index, (values, tolerance) in enumerate(zip(self.values, self.tolerances, strict=True)):
            view = View(index, (values.ndim - 1,) if values.ndim > 1 else ())
            yield from in_chunks(view, values[None], tolerance.around if tolerance else exactly)
