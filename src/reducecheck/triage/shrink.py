"""Simplify the parameters that made a kernel, for as long as it fails in the same way."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace

from reducecheck.generate.kernel import Kernel, possible

Pass = Callable[[Kernel], Iterator[Kernel]]  # candidates, the boldest first
FirstFailing = Callable[[Sequence[Kernel]], Kernel | None]
_SMALL_EXTENTS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 24, 32, 33, 64, 65)


def complexity(k: Kernel) -> tuple[int, ...]:
    """Every candidate is simpler by this measure than what it came from, so shrinking ends."""
    plain = Kernel(k.op, k.variant.partition("+")[0], k.dtype, k.shape, k.axes)
    changed = sum(getattr(k, field.name) != getattr(plain, field.name) for field in fields(Kernel))
    extras = changed + len(k.producers) + len(k.flags) + (k.dtype not in ("f32", "i32"))
    return extras, math.prod(k.shape), len(k.shape), sum(k.shape)


def _renumbered(producer: str, dropped: int) -> str:
    """Producers such as `reverse2` name an axis."""
    names = []
    for name in producer.split("+"):
        moves = name[-1].isdigit() and name[:-1].isalpha() and int(name[-1]) > dropped
        names.append(f"{name[:-1]}{int(name[-1]) - 1}" if moves else name)
    return "+".join(names)


def lower_rank(k: Kernel) -> Iterator[Kernel]:
    yield replace(k, shape=(k.extent,), axes=(0,))
    for gone in range(len(k.shape)):
        axes = tuple(axis - (axis > gone) for axis in k.axes if axis != gone)
        if axes:
            shape = k.shape[:gone] + k.shape[gone + 1 :]
            yield replace(k, shape=shape, axes=axes, producer=_renumbered(k.producer, gone))


def shorten(axis: int) -> Pass:
    def shorter(k: Kernel) -> Iterator[Kernel]:
        if axis < len(k.shape):
            n = k.shape[axis]
            powers = [2**power + more for power in range(7, n.bit_length()) for more in (0, 1)]
            for extent in sorted({*_SMALL_EXTENTS, *powers[-6:], *powers[:2], n // 2, n - 1}):
                if 0 < extent < n:
                    yield replace(k, shape=(*k.shape[:axis], extent, *k.shape[axis + 1 :]))

    return shorter


def plainer_form(k: Kernel) -> Iterator[Kernel]:
    yield replace(k, producer="none", placement="separate")
    for kept in k.producers if len(k.producers) > 1 else []:
        yield replace(k, producer=kept)
    yield replace(k, consumer="none")
    yield replace(k, placement="separate")
    yield replace(k, init="identity")
    yield replace(k, dynamic=False)
    yield replace(k, variant=k.variant.partition("+")[0])
    yield replace(k, dtype="f32" if k.element.is_float else "i32")


def fewer_flags(k: Kernel) -> Iterator[Kernel]:
    yield replace(k, profile="default")
    yield replace(k, target="host")
    for index in range(len(k.flags)):
        yield replace(k, flags=k.flags[:index] + k.flags[index + 1 :])


def shrink(kernel: Kernel, first_failing: FirstFailing) -> Kernel:
    """`first_failing` picks the first of some candidates that still has the symptom."""
    axes = range(len(kernel.shape))
    passes = [lower_rank, *map(shorten, axes), plainer_form, fewer_flags]
    tried: set[Kernel] = set()
    before = None
    while kernel != before:
        before = kernel
        for simplify in passes:
            while True:
                made = dict.fromkeys(filter(None, map(possible, simplify(kernel))))
                fresh = [k for k in made if k not in tried and complexity(k) < complexity(kernel)]
                better = first_failing(fresh) if fresh else None
                tried.update(fresh[: fresh.index(better)] if better else fresh)
                if not better:
                    break
                kernel = better
    return kernel
