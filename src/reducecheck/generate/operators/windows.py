"""Shape rules of pooling and convolution.

In a layout, n is the batch, c a channel, f a filter, g a group, and s stands for the spatial
dimensions. A tensor without g has its groups merged into its channels or filters.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from reducecheck.core.dtypes import Array, DType
from reducecheck.generate.operators.attributes import Attributes
from reducecheck.generate.operators.geometry import Slide, slides, transposed
from reducecheck.generate.operators.tensors import (
    Blueprint,
    Data,
    Dynamic,
    Indexed,
    Input,
    accumulator,
    init_inputs,
    require,
    signed_as,
    tensor,
)


def _loops(layout: str, spatial: str, count: int) -> list[str]:
    expanded = ([f"{spatial}{i}" for i in range(count)] if c == "s" else [c] for c in layout)
    return [loop for loops in expanded for loop in loops]


def _sizes(a: Attributes, moves: list[Slide]) -> dict[str, int]:
    """The loop s runs over the input, o over the result, and w over the window."""
    sizes = {"n": a.shape[0] if a.dyn == "no" else Dynamic(a.shape[0], "n"), "c": a.shape[1]}
    for i, slide in enumerate(moves):
        require(slide.room >= 0, "the window is larger than the padded input")
        left = slide.extent + min(slide.before, 0) + min(slide.after, 0)
        require(left > 0, "negative padding leaves nothing of the input")
        moved = f"(s + {slide.room - slide.extent}) floordiv {slide.stride} + 1"
        sizes[f"o{i}"] = slide.sized(f"o{i}", slide.count, moved)
        sizes[f"s{i}"], sizes[f"w{i}"] = slide.extent, slide.window
    return sizes


def _spatial(x: Indexed) -> tuple[int, ...]:
    return tuple(axis for axis, loop in enumerate(x.index) if loop.startswith("s"))


def _reading(x: Indexed, moves: list[Slide], flip: bool) -> dict[str, object]:
    """Say how the input is padded, and how a generic then indexes it."""
    by_loop = {f"s{i}": slide for i, slide in enumerate(moves)}
    own = [by_loop.get(loop) for loop in x.index]
    index = []
    for loop, slide in zip(x.index, own, strict=True):
        if slide:
            step = f"w{loop[1:]}" + f" * {slide.dilation}" * (slide.dilation > 1)
            start = f"o{loop[1:]}" + f" * {slide.stride}" * (slide.stride > 1)
            loop = f"{start} + {slide.span - 1} - {step}" if flip else f"{start} + {step}"
        index.append(loop)
    grown = {loop: s.room + s.span + s.overhang - s.extent for loop, s in by_loop.items()}
    sizes = {
        loop: slide.sized(f"padded_{loop}", slide.extent + grown[loop], f"s + {grown[loop]}")
        for loop, slide in by_loop.items()
    }
    changed = any(s.before or s.after or s.overhang or s.spread > 1 for s in moves)
    return {
        "padded": (x.resized(sizes).called("%padded") if changed else x).at(index),
        "low": [slide.before if slide else 0 for slide in own],
        "high": [slide.after + slide.overhang if slide else 0 for slide in own],
        "spread": [slide.spread if slide else 1 for slide in own],
    }


def _divisors(a: Attributes, moves: list[Slide]) -> Array:
    counts = [np.array(slide.covered(a.countpad)) for slide in moves]
    table: Array = functools.reduce(np.multiply.outer, counts)
    return np.full_like(table, a.divisor) if a.divisor else table


def _positions(a: Attributes, x: Indexed) -> Array:
    """Number the elements as the indices of a max pool do."""
    plane = math.prod(a.shape[2:])
    within = np.arange(plane).reshape(a.shape[2:], order="F" if a.indices == "columns" else "C")
    planes = np.arange(x.size // plane).reshape(*a.shape[:2], *[1] * within.ndim)
    return np.asarray(within + planes * plane * (a.indices != "plane"))


def pool(a: Attributes) -> Blueprint:
    moves, acc = slides(a), accumulator(a)
    sizes, count = _sizes(a, moves), len(moves)
    require(all(all(s.covered(False)) for s in moves), "a window would hold nothing but padding")
    x = signed_as(a, tensor("%x", _loops(a.layout, "s", count), sizes, a.element))
    pooled = tensor("%pooled", _loops(a.layout, "o", count), sizes, acc)
    result = replace(pooled, name="%r", dtype=a.element if a.narrow else acc, unsigned=x.unsigned)
    window = tensor("%window", _loops("s", "w", count), sizes, a.element)
    inputs = [Input(x, Data.PATTERN, _spatial(x), a.pre)]
    inputs += init_inputs(a, pooled, [pooled.index.index("c")])
    facts = {
        **_reading(x, moves, flip=False), "slides": moves, "pooled": pooled, "window": window,
        "divisor": tensor("%divisor", _loops("s", "o", count), sizes, acc),
        "divisors": lambda: _divisors(a, moves), "positions": lambda: _positions(a, x),
    }  # fmt: skip
    results = [result, *[result.of("i64").called("%r1")] * (a.indices != "no")]
    return Blueprint(inputs, results, window.size, result.size * window.size, facts)


def adaptive(a: Attributes) -> Blueprint:
    """Result i of n covers the input from floor(i * s / n) up to ceil((i + 1) * s / n)."""
    moves = slides(a)
    count = len(moves)
    sizes = _sizes(a, [replace(slide, window=1) for slide in moves])
    sizes |= {f"o{i}": slide.window for i, slide in enumerate(moves)}
    x = tensor("%x", _loops("ncs", "s", count), sizes, a.element)
    result = tensor("%r", _loops("ncs", "o", count), sizes, a.element)
    members = []
    for slide in moves:
        place, at = np.arange(slide.window)[:, None], np.arange(slide.extent)
        starts, ends = place * slide.extent, (place + 1) * slide.extent
        members.append((at >= starts // slide.window) & (at < -(-ends // slide.window)))
    facts = {
        "slides": moves,
        "members": [
            (tensor(f"%member{i}", [f"o{i}", f"s{i}"], sizes, a.element).of("i1"), member)
            for i, member in enumerate(members)
        ],
        "divisor": tensor("%divisor", _loops("s", "o", count), sizes, a.element),
        "divisors": lambda: functools.reduce(np.multiply.outer, [m.sum(axis=1) for m in members]),
    }
    plane = math.prod(a.shape[2:])
    inputs = [Input(x, Data.PATTERN, _spatial(x))]
    return Blueprint(inputs, [result], plane, result.size * plane, facts)


def _grouped(
    name: str, loops: list[str], merged: str, sizes: Mapping[str, int], dtype: DType
) -> tuple[Indexed, Indexed]:
    """Give a tensor as it is stored, and a view of it in which groups have their own dimension."""
    stored = tensor(name, loops, sizes, dtype)
    if "g" in loops or sizes["g"] == 1:
        return stored, stored
    at = loops.index(merged)
    view = tensor(f"{name}_grouped", [*loops[:at], "g", *loops[at:]], sizes, dtype)
    return stored.resized({merged: sizes["g"] * sizes[merged]}), view


def conv(a: Attributes) -> Blueprint:
    written, acc, backward = slides(a), accumulator(a), a.method == "transposed"
    moves = [transposed(slide, a.extra) for slide in written] if backward else written
    sizes, count, groups = _sizes(a, moves), len(moves), a.groups or a.shape[1]
    require(a.filters and a.shape[1] % groups == 0, "the groups do not divide the channels")
    sizes |= {"g": groups, "c": a.shape[1] // groups, "f": a.filters}
    absent = [loop for loop in "ncf" if loop not in a.layout and sizes[loop] > 1]
    require(not absent, f"the layout {a.layout} has no dimension {''.join(absent)}")
    layouts = a.layout.split("_")
    xs, ws, ys = (_loops(*pair, count) for pair in zip(layouts, "swo", strict=True))
    x, x_view = _grouped("%x", xs, "c", sizes, a.element)
    w, w_view = _grouped("%w", ws, "c" if backward else "f", sizes, a.element)
    y, y_view = _grouped("%y", ys, "f", sizes, acc)
    inputs = [
        Input(signed_as(a, x), Data.PATTERN, _spatial(x), a.pre),
        Input(signed_as(a, w, "second"), Data.WEIGHTS, (), a.pre2, a.constant),
        *init_inputs(a, y, [axis for axis, loop in enumerate(ys) if loop in "gf"]),
    ]
    result = y.of(a.element if a.narrow and acc.is_float else acc).called("%r")
    if a.bias:
        channel = ys.index("f")
        inputs.append(Input(result.only([channel]).called("%bias"), constant=a.constant))
    facts = {
        **_reading(x_view, moves, a.flip or backward), "slides": written, "groups": groups,
        "x_view": signed_as(a, x_view), "w_view": signed_as(a, w_view, "second"),
        "y": y, "y_view": y_view,
    }  # fmt: skip
    extent = sizes["c"] * math.prod(slide.window for slide in moves)
    return Blueprint(inputs, [result], extent, y.size * extent, facts)
