"""The shrinker's passes over a row kernel's parameters. Each yields its boldest candidate first."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from reducecheck.generate.parameters import P
from reducecheck.generate.producers import PRODUCERS, name_of

_SMALL_EXTENTS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 24, 32, 33, 64, 65)


def lower_rank(k: P) -> Iterator[P]:
    yield replace(k, shape=(k.extent,), axes=(0,))
    for gone in range(len(k.shape)):
        axes = tuple(axis - (axis > gone) for axis in k.axes if axis != gone)
        if axes:
            shape = k.shape[:gone] + k.shape[gone + 1 :]
            chain = [name_of(PRODUCERS[name].without_axis(gone)) for name in k.producers]
            yield replace(k, shape=shape, axes=axes, producer="+".join(chain) or "none")


def shorten(axis: int) -> Callable[[P], Iterator[P]]:
    def shorter(k: P) -> Iterator[P]:
        if axis < len(k.shape):
            n = k.shape[axis]
            powers = [2**power + more for power in range(7, n.bit_length()) for more in (0, 1)]
            for extent in sorted({*_SMALL_EXTENTS, *powers[-6:], *powers[:2], n // 2, n - 1}):
                if 0 < extent < n:
                    yield replace(k, shape=(*k.shape[:axis], extent, *k.shape[axis + 1 :]))

    return shorter


def plainer_form(k: P) -> Iterator[P]:
    yield replace(k, producer="none", placement="separate")
    for kept in k.producers if len(k.producers) > 1 else []:
        yield replace(k, producer=kept, placement=k.placement.replace("fused", "body"))
    yield replace(k, consumer="none")
    yield replace(k, placement="separate")
    for gone in range(len(k.producers)) if len(k.producers) > 2 else []:
        yield replace(k, producer="+".join(k.producers[:gone] + k.producers[gone + 1 :]))
    yield replace(k, init="identity")
    yield replace(k, dynamic=False)
    yield replace(k, variant=k.base_variant)
    yield replace(k, dtype="f32" if k.element.is_float else "i32")


def fewer_flags(k: P) -> Iterator[P]:
    yield replace(k, profile="default")
    yield replace(k, target="host")
    for index in range(len(k.flags)):
        yield replace(k, flags=k.flags[:index] + k.flags[index + 1 :])
