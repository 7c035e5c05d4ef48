"""Judges the passes before dispatch creation, by evaluating the model on both sides of them in f64.

Without rounding, the order of a sum hardly matters, so the two sides agree far more closely than
the compiled model agrees with either. They still differ where the compiler has folded constants in
the model's own precision. A difference counts only if it is many times the rounding error that the
model really has on these inputs. That is an estimate, where a dispatch's bounds are derived.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, as_f64, dtype_of
from reducecheck.engine.expect import Expected
from reducecheck.ir.model import Operation
from reducecheck.ir.types import tensor_of
from reducecheck.oracle.accepted import Accepted, View
from reducecheck.oracle.interpreter import evaluate
from reducecheck.oracle.interpreter.machine import Parameters
from reducecheck.oracle.interpreter.values import Bounded
from reducecheck.triage.locate.sites import CallSite, producers

_MARGIN = 16  # times the largest rounding error seen in a result


def types_of(tensors: Sequence[Array]) -> tuple[Tensor, ...]:
    return tuple(Tensor(values.shape, dtype_of(values)) for values in tensors)


def _largest(values: Array) -> float:
    return float(np.max(np.abs(values), initial=0, where=np.isfinite(values)))


def slack(wide: Array, rounded: Array) -> float:
    """How far rounding may take an element of a result, given one rounded evaluation of it."""
    dtype = dtype_of(rounded)
    if not dtype.is_float or wide.shape != rounded.shape:
        return 0
    with np.errstate(all="ignore"):
        return _MARGIN * max(_largest(wide - as_f64(rounded)), dtype.roundoff * _largest(wide))


def apart(one: Array, other: Array, room: float) -> Array:
    """True for each element that differs by more than `room`."""
    if one.dtype.kind in "iub":
        return np.asarray(one != other)
    a, b = as_f64(one), as_f64(other)
    with np.errstate(all="ignore"):
        far: Array = ~((a == b) | (np.abs(a - b) <= room) | (np.isnan(a) & np.isnan(b)))
    return far


def near(result: int, right: Array, room: float, held: Array) -> Accepted:
    """Accept what is within `room` of `right` where `held` is set, and anything elsewhere."""
    dtype, right, held = dtype_of(right), right.reshape(-1, 1), np.reshape(held, (-1, 1))
    if dtype.is_float:
        right = as_f64(right)
        lo, hi = np.where(held, right - room, -np.inf), np.where(held, right + room, np.inf)
        return Accepted(right, lo, hi, ~held | np.isnan(right), view=View(result))
    lo, hi = (np.where(held, right, dtype.cast(end)) for end in dtype.limits)
    return Accepted(right, lo, hi, view=View(result))


def _moments(value: Bounded) -> Array:
    """Numbers that a tensor keeps when it is reshaped or transposed."""
    values = as_f64(value.best).reshape(-1)
    values = values[np.isfinite(values)]
    positive = np.maximum(values, 0)
    return np.array(
        [values.size, positive.sum(), (positive - values).sum(), np.sqrt(values @ values)]
    )


@dataclass
class _Moments:
    """A callback that keeps the moments of the results of some ops, or of all ops."""

    only: set[Operation] | None = None
    found: list[tuple[Operation, int, Array]] = field(default_factory=list)

    def __call__(self, op: Operation, _: list[Any], results: list[Any]) -> None:
        if self.only is None or op in self.only:
            tensors = [value for value in results if isinstance(value, Bounded)]
            if self.only is None:  # a reduction that is stuck at its init would match the fill
                tensors = [v for v in tensors if v.best.size == 1 or any(v.best.strides[1:])]
            self.found += [(op, value.best.size, _moments(value)) for value in tensors]


@dataclass(frozen=True)
class Sides:
    """One call of a function, before and after the passes."""

    source: Operation
    flow: Operation
    function: str
    arguments: Sequence[Array]
    parameters: Parameters | None

    def _results(self, module: Operation, wide: bool, on_op: Any = None) -> list[Array]:
        found = evaluate(module, self.function, self.arguments, wide, self.parameters, on_op)
        return [a.view(f"i{a.itemsize}") if a.dtype.kind == "u" else a for a in found]

    @cached_property
    def before(self) -> list[Array]:
        return self._results(self.source, wide=True)

    @cached_property
    def after(self) -> list[Array]:
        return self._results(self.flow, wide=True)

    @cached_property
    def rounded(self) -> list[Array]:
        """The source's results, with each op rounded to its type."""
        return self._results(self.source, wide=False)

    def around_source(self, defined: Sequence[Array], rooms: Sequence[float] = ()) -> Expected:
        """Accept what is near the source's results, with at least `rooms` to spare."""
        accepted = []
        for at, (wide, rounded) in enumerate(zip(self.before, self.rounded, strict=True)):
            room = max(slack(wide, rounded), rooms[at] if rooms else 0)
            # An element that rounding alone can flip, such as an argmax, proves nothing.
            held = ~apart(wide, rounded, room)
            accepted.append(
                near(
                    at,
                    rounded,
                    room,
                    held & defined[at] if held.shape == defined[at].shape else held,
                )
            )
        return Expected(types_of(self.rounded), lambda: accepted)

    def drift(
        self, outputs: Sequence[Array], observed: Sequence[Array], defined: Sequence[Array]
    ) -> Expected | None:
        """Give what the source accepts, if the passes have changed what the model computes.

        `outputs` and `observed` are what the model and its observed copy returned.
        """
        shapes = {
            tuple(a.shape for a in side) for side in (self.before, self.after, outputs, observed)
        }
        if len(shapes) > 1:
            changed = [a.shape for a in self.before] != [a.shape for a in self.after]
            return self.around_source(defined) if changed else None
        rooms = [
            min(slack(w, a), slack(w, b))
            for w, a, b in zip(self.after, outputs, observed, strict=True)
        ]
        moved = [apart(*own) for own in zip(self.before, self.after, rooms, strict=True)]
        held = [a & b for a, b in zip(moved, defined, strict=True)]
        return self.around_source(held, rooms) if any(own.any() for own in held) else None

    def first_changed(self, sites: list[CallSite]) -> CallSite | None:
        """Find the dispatch from which on no result is a value that the source computes too."""
        before, after = _Moments(), _Moments({site.op for site in sites})
        self._results(self.source, True, before)
        self._results(self.flow, True, after)
        known: dict[int, list[Array]] = {}
        for _, size, moments in before.found:
            known.setdefault(size, []).append(moments)
        types = (tensor_of(result.type) for site in sites for result in site.op.results)
        room = _MARGIN * max((t.dtype.roundoff for t in types if t and t.dtype.is_float), default=0)
        matched: dict[Operation, bool] = {}  # a dispatch with no result of a known size is left out
        for op, size, moments in after.found:
            if size in known:
                close = np.isclose(known[size], moments, rtol=room, atol=0).all(axis=1).any()
                matched[op] = matched.get(op, True) and bool(close)
        # A step that the source does not have, such as a partial sum, leads to one that it has.
        feeding, healed = producers(sites), set[CallSite]()
        for site in reversed(sites):
            if site in healed or matched.get(site.op):
                healed |= {site, *feeding[site]}
        return next((s for s in sites if s.op in matched and s not in healed), None)
