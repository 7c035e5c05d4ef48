"""What the interpreter knows of a tensor: a best value for each element, and bounds around it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape, as_f64

NO: Any = np.False_  # a flag that is set for no element
FLAGS = ("nan", "zero", "unsigned", "free", "vague")


@dataclass(frozen=True, slots=True, eq=False)
class Bounded:
    """A scalar, tensor or vector. Axis 0 counts calls, and is 1 long if all calls agree.

    Every array has the shape of `best`, and none is ever written to. Without `lo` and `hi` the
    value is exact: it is `best`, bit for bit but for the payload of a NaN.
    """

    dtype: DType
    best: Array  # in the element type: each op computed in f64, then rounded
    lo: Any = None  # floats are bounded in f64, and by NaN if no number is possible
    hi: Any = None
    nan: Any = NO  # may also be NaN
    zero: Any = NO  # may also be zero, because a subnormal may be flushed
    unsigned: Any = NO  # if it is zero, its sign may differ from that of `best`
    free: Any = NO  # poison or uninitialised: anything is right, whatever the other fields say
    vague: Any = NO  # the bounds are so wide that meeting them proves nothing
    choices: Any = None  # objects: for each element, None or an array that its number must be in

    @property
    def shape(self) -> Shape:
        return self.best.shape

    @property
    def exact(self) -> bool:
        return self.lo is None

    def moved(self, move: Callable[[Array], Array]) -> Bounded:
        """Apply a function that only moves elements, such as a slice or a reshape."""
        if self.lo is None:
            return Bounded(self.dtype, move(self.best))
        rest = (self.lo, self.hi, *(getattr(self, flag) for flag in FLAGS), self.choices)
        moved = (a if a is None or a is NO else move(a) for a in rest)
        return Bounded(self.dtype, move(self.best), *moved)

    def __getitem__(self, index: Any) -> Bounded:
        return self.moved(lambda a: a[index])

    def reshaped(self, shape: Sequence[int]) -> Bounded:
        return self.moved(lambda a: a.reshape(shape))

    def broadcast(self, shape: Shape) -> Bounded:
        return self if shape == self.shape else self.moved(lambda array: _spread(array, shape))

    def padded(self, rank: int) -> Bounded:
        """Add trailing axes of 1, so that a scalar broadcasts against a tensor call by call."""
        missing = rank - self.best.ndim
        return self.reshaped(self.shape + (1,) * missing) if missing else self

    def full(self) -> Bounded:
        """The same value with `lo` and `hi` filled in."""
        if self.lo is not None:
            return self
        if not self.dtype.is_float:
            return Bounded(self.dtype, self.best, self.best, self.best)
        wide = as_f64(self.best)
        return Bounded(self.dtype, self.best, wide, wide, _flag(np.isnan(wide), self.shape))

    def known(self) -> Any:
        """True for each element that can only be `best`."""
        if self.lo is None:
            return np.True_
        one = self.lo == self.hi
        if self.dtype.is_float:
            doubt = either(self.nan, self.zero)
            if self.unsigned is not NO:
                doubt = doubt | (self.unsigned & (self.lo == 0))
            one = one if doubt is NO else (one & ~doubt) | np.isnan(self.lo)
        return one if self.free is NO else one & ~self.free

    def tidied(self) -> Bounded:
        """The exact form, which is cheaper and has the tightest rules, if it loses nothing."""
        return Bounded(self.dtype, self.best) if self.exact or self.known().all() else self

    def flagged(self, **flags: Any) -> Bounded:
        """Set these flags as well."""
        added = {
            name: f for name, mask in flags.items() if (f := _flag(mask, self.shape)) is not NO
        }
        if not added:
            return self
        full = self.full()
        return replace(full, **{name: either(getattr(full, name), f) for name, f in added.items()})


def _spread(array: Array, shape: Shape) -> Array:
    """np.broadcast_to, which is several times slower for the commonest case, a single element."""
    if array.size == 1 and array.dtype != object and 0 not in shape:
        return np.ndarray(shape, array.dtype, array.reshape(1).view(np.uint8), 0, (0,) * len(shape))
    return np.broadcast_to(array, shape)


def either(*flags: Any) -> Any:
    return reduce(np.logical_or, [flag for flag in flags if flag is not NO] or [NO])


def _flag(mask: Any, shape: Shape) -> Any:
    if mask is NO or not np.count_nonzero(mask):
        return NO
    return mask if np.shape(mask) == shape else np.broadcast_to(mask, shape)


def bounded(dtype: DType, best: Array, lo: Any, hi: Any, **flags: Any) -> Bounded:
    """Make a value from arrays that broadcast to `best`."""
    shape = best.shape
    lo, hi = (end if np.shape(end) == shape else np.broadcast_to(end, shape) for end in (lo, hi))
    return Bounded(dtype, best, lo, hi, **{name: _flag(m, shape) for name, m in flags.items()})


def choices_in(count: int, at: Array, lines: Iterable[Array]) -> Array | None:
    """An array for `Bounded.choices`, in which the elements `at` have these lines."""
    if not len(at):
        return None
    choices = np.empty(count, object)
    choices[at] = np.fromiter(lines, object, len(at))
    return choices


def uninitialised(dtype: DType, shape: Shape) -> Bounded:
    """`shape` includes the axis of calls."""
    best = np.ndarray(shape, dtype.numpy, bytes(8), strides=(0,) * len(shape))
    end = np.ndarray(shape, np.float64, bytes(8), strides=best.strides) if dtype.is_float else best
    return Bounded(dtype, best, end, end, free=np.ndarray(shape, bool, b"\1", strides=best.strides))


def combined(join: Callable[..., Array], *parts: Bounded) -> Bounded:
    """Apply a function that only moves the elements of several values, such as a concatenation."""
    dtype, best = parts[0].dtype, join(*(part.best for part in parts))
    if all(part.exact for part in parts):
        return Bounded(dtype, best)
    parts = tuple(part.full() for part in parts)
    fields = {}
    for name, nothing in (
        ("lo", None),
        ("hi", None),
        *((f, NO) for f in FLAGS),
        ("choices", None),
    ):
        arrays = [getattr(part, name) for part in parts]
        if any(array is not nothing for array in arrays):
            filled = (np.broadcast_to(a, p.shape) for a, p in zip(arrays, parts, strict=True))
            fields[name] = join(*filled)
    return Bounded(dtype, best, **fields)


def concatenated(parts: Sequence[Bounded], axis: int) -> Bounded:
    if len(parts) == 1:
        return parts[0]
    if axis:
        calls = max(len(part.best) for part in parts)
        parts = [part.broadcast((calls, *part.shape[1:])) for part in parts]
    return combined(lambda *arrays: np.concatenate(arrays, axis), *parts)


def chosen(condition: Array, one: Bounded, other: Bounded) -> Bounded:
    def pick(a: Array, b: Array) -> Array:
        return np.where(condition, a, b)

    return combined(pick, one, other)


def inserted(target: Bounded, index: tuple[Any, ...], part: Bounded) -> Bounded:
    """A copy of `target` with `part` at `index`, which includes the axis of calls."""

    def write(into: Array, new: Array) -> Array:
        copy = np.empty((max(len(into), len(new)), *into.shape[1:]), into.dtype)
        copy[...] = into
        copy[index] = new
        return copy

    return combined(write, target, part)


def hull(one: Bounded, other: Bounded) -> Bounded:
    """Either of two values. The best is that of the first."""
    a, b = one.full(), other.full()
    best = np.broadcast_to(a.best, np.broadcast_shapes(a.shape, b.shape))
    flags = {flag: either(getattr(a, flag), getattr(b, flag)) for flag in FLAGS}
    if a.dtype.is_float:
        same_zero = (a.lo == 0) & (a.hi == 0) & (np.signbit(a.best) == np.signbit(b.best))
        flags["unsigned"] = flags["unsigned"] | ((b.lo <= 0) & (b.hi >= 0) & ~same_zero)
    return bounded(a.dtype, best, np.fmin(a.lo, b.lo), np.fmax(a.hi, b.hi), **flags)


def compacted(value: Bounded) -> Bounded:
    """Undo broadcasting: an axis along which nothing changes becomes 1 long."""
    if 0 not in value.best.strides:
        return value
    if value.exact:
        return value[tuple(slice(None if step else 1) for step in value.best.strides)]
    fields = (value.best, value.lo, value.hi, value.choices, *(getattr(value, f) for f in FLAGS))
    strides = zip(*(a.strides for a in fields if a is not None and a is not NO), strict=True)
    return value[tuple(slice(None if any(steps) else 1) for steps in strides)]


def identical(one: Bounded, other: Bounded) -> bool:
    """Whether both are views of the very same elements, and so have one value on any run."""

    def place(array: Array) -> tuple[Any, ...]:
        steps = [step for step, n in zip(array.strides, array.shape, strict=True) if n > 1]
        return array.__array_interface__["data"][0], array.shape, steps

    return one is other or (one.exact == other.exact and place(one.best) == place(other.best))
