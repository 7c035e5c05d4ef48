"""The parameters of a row kernel, and which of them go together."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar
from urllib.parse import quote

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, Shape, Tensor, shape_text
from reducecheck.core.program import Config
from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.consumers import CONSUMERS
from reducecheck.generate.ops import (
    INITS,
    OPS,
    TENSOR_INITS,
    Family,
    Op,
    Variant,
    find_variant,
    init_value,
)
from reducecheck.generate.producers import PRODUCERS, Producer, Site
from reducecheck.generate.profiles import PROFILES

PLACEMENTS = ("separate", "body", "inplace", "fused")
_MOST_IN_CONSTANT = 4096
MAX_RANK = 6
MAX_BYTES = 2**29
MAX_EXTENT = 2**24  # the oracle holds a few f64 copies of one row

# The optional parts of an id, in order. A part at its default is left out, so that ids stay the
# same when kernels gain a new parameter.
TAGS = {
    "init": "init",
    "pre": "producer",
    "at": "placement",
    "post": "consumer",
    "cpu": "target",
    "with": "profile",
}
IREE_PREFIX = "--iree-"


@dataclass(frozen=True)
class Step:
    """One producer of a kernel, with its types."""

    producer: Producer
    site: Site
    sources: list[Tensor]


@dataclass(frozen=True)
class Parameters:
    """`shape` and `dtype` are those of the reduction's operand; producers set the inputs' types."""

    op: str
    variant: str
    dtype: str
    shape: Shape
    axes: Shape
    dynamic: bool = False
    many_extents: bool = False  # a dynamic kernel that also runs at other shapes than its own
    init: str = "identity"
    producer: str = "none"  # or names joined by `+`, first applied first
    placement: str = "separate"  # of the last producer; with `fused`, of them all
    consumer: str = "none"
    target: str = "host"
    profile: str = "default"
    flags: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        axes = "ax" + "_".join(map(str, self.axes))
        parts = [self.op, self.variant, self.dtype, shape_text(self.shape), axes]
        if self.dynamic:
            parts.append("dyn-many" if self.many_extents else "dyn")
        for tag, field in TAGS.items():
            if getattr(self, field) != getattr(Parameters, field):
                parts.append(f"{tag}-{escaped(getattr(self, field))}")
        for flag in self.flags:
            short = flag.startswith(IREE_PREFIX)
            parts.append(("iree-" if short else "flag-") + escaped(flag.removeprefix(IREE_PREFIX)))
        return ".".join(parts)

    @property
    def spec(self) -> Op:
        return OPS[self.op]

    @property
    def form(self) -> Variant:
        return find_variant(self.op, self.variant)

    @property
    def base_variant(self) -> str:
        """The variant without its modifiers."""
        return self.variant.partition("+")[0]

    @property
    def element(self) -> DType:
        return DTYPES[self.dtype]

    @property
    def operand(self) -> Tensor:
        return Tensor(self.shape, self.element)

    @property
    def extent(self) -> int:
        """How many elements are reduced to one: the length of a row."""
        return math.prod(self.shape[axis] for axis in self.axes)

    @property
    def rows(self) -> int:
        return math.prod(n for axis, n in enumerate(self.shape) if axis not in self.axes)

    @property
    def producers(self) -> list[str]:
        return [] if self.producer == "none" else self.producer.split("+")

    @property
    def aliases(self) -> bool:
        """Whether an argument is the `outs` of some op, and so at risk of being overwritten."""
        return self.placement == "inplace" or self.init == "carried"

    def inits(self) -> list[Array]:
        return [init_value(self.form, c, self.init, self.element) for c in self.form.combiners]

    def steps(self, shape: Shape | None = None) -> list[Step]:
        """The producers when the operand has `shape`. Raises BadInput if they cannot make it."""
        result, nominal = Tensor(shape or self.shape, self.element), self.operand
        steps: list[Step] = []
        for name in reversed(self.producers):
            producer, dtype = PRODUCERS[name], result.dtype
            neutral = self.spec.neutral if dtype.is_float else np.clip(self.spec.neutral, -100, 100)
            site = Site(result, nominal.shape, self.axes[-1], dtype.cast(neutral))
            sources = producer.sources(site) if dtype.kind in producer.kinds else None
            named = producer.sources(replace(site, result=nominal))
            if not sources or not named or (self.dynamic and not producer.dynamic):
                kind = "dynamic " if self.dynamic else ""
                raise BadInput(f"producer {name!r} cannot make a {kind}{result}")
            if len(sources) > 1 and len(steps) + 1 < len(self.producers):
                raise BadInput(f"producer {name!r} must come first in {self.producer!r}")
            steps.insert(0, Step(producer, site, sources))
            result, nominal = sources[0], named[0]
        return steps

    def arguments(self, shape: Shape | None = None) -> list[Tensor]:
        operand, steps = Tensor(shape or self.shape, self.element), self.steps(shape)
        return [*(steps[0].sources if steps else [operand]), *self.init_arguments(shape)]

    def init_arguments(self, shape: Shape | None = None) -> list[Tensor]:
        """List the last arguments, from which the accumulators start."""
        if self.init not in ("carried", "computed", "broadcast"):
            return []
        inits = self.spec.results(self.form, Tensor(shape or self.shape, self.element), self.axes)
        return [replace(t, shape=t.shape[1:]) for t in inits] if self.init == "broadcast" else inits

    def results(self, shape: Shape | None = None) -> list[Tensor]:
        operand = Tensor(shape or self.shape, self.element)
        reduced = self.spec.results(self.form, operand, self.axes)
        results = CONSUMERS[self.consumer].results(operand, reduced)
        if results is None:
            raise BadInput(f"consumer {self.consumer!r} cannot follow {self.op} of {self.dtype}")
        return results

    @cached_property
    def config(self) -> Config:
        profile = PROFILES[self.profile]
        types = [self.operand, *(source for step in self.steps() for source in step.sources)]
        f64 = any(tensor.dtype.name == "f64" for tensor in types)
        return Config(self.target, profile.flags + self.flags, profile.driver, f64)


P = TypeVar("P", bound=Parameters)


def escaped(text: str) -> str:
    return quote(text, safe="+=,").replace(".", "%2E").replace("~", "%7E")


def parse_shape(text: str) -> Shape:
    if not re.fullmatch(r"[0-9]{1,18}(x[0-9]{1,18})*", text):
        raise BadInput(f"bad shape {text!r}; valid: whole numbers joined by x, such as 5x37")
    shape = tuple(map(int, text.split("x")))
    if len(shape) > MAX_RANK:
        raise BadInput(f"shape {text!r} has rank {len(shape)}; valid: ranks 1 to {MAX_RANK}")
    return shape


def parse_axes(text: str) -> Shape:
    """Negative axes count from the end, and stay negative until a shape is known."""
    if not re.fullmatch(r"-?[0-9]{1,9}(,-?[0-9]{1,9})*", text):
        raise BadInput(f"bad axis {text!r}; valid: numbers joined by commas, such as 1 or 1,2")
    return tuple(map(int, text.split(",")))


def check_name(field: str, value: str) -> None:
    """Refuse a value that is wrong for `field` whatever the rest of the kernel is."""
    closed: dict[str, Iterable[str]] = {
        "op": OPS, "dtype": DTYPES, "placement": PLACEMENTS, "consumer": CONSUMERS,
        "profile": PROFILES,
    }  # fmt: skip
    if field in closed:
        require_one_of(field, value, closed[field])
    elif field == "init" and not re.fullmatch(r"0x[0-9A-F]{1,16}", value):
        require_one_of(field, value, INITS)
    elif field == "producer" and value != "none":
        for name in value.split("+"):
            require_one_of(field, name, PRODUCERS)
    elif field == "target" and not re.fullmatch(r"[A-Za-z0-9][\w.+-]*", value, re.ASCII):
        raise BadInput(f"bad target {value!r}; valid: host, or an LLVM CPU such as x86-64-v3")
    elif field == "flag" and not re.fullmatch(r"--?[A-Za-z][^\0\n]*", value):
        raise BadInput(f"bad flag {value!r}; valid: a compiler option, such as --iree-opt-level=O2")


def check_size(shape: Shape, axes: Shape, dtype: DType) -> None:
    bulk = [max(extent, 1) for extent in shape]
    if math.prod(bulk) * max(dtype.numpy.itemsize, 4) > MAX_BYTES:
        raise BadInput(
            f"shape {shape_text(shape)} of {dtype} is past the memory limit; "
            f"valid: up to {MAX_BYTES // max(dtype.numpy.itemsize, 4):,} elements"
        )
    if math.prod(bulk[axis] for axis in axes) > MAX_EXTENT:
        raise BadInput(
            f"shape {shape_text(shape)} is past the memory limit; "
            f"valid: up to {MAX_EXTENT:,} elements reduced to one"
        )


def resolve_axes(shape: Shape, axes: Shape) -> Shape:
    rank = len(shape)
    for axis in axes:
        if not -rank <= axis < rank:
            raise BadInput(
                f"axis {axis} is out of range for shape {shape_text(shape)}; valid: 0 to {rank - 1}"
            )
    resolved = tuple(sorted({axis % rank for axis in axes}))
    if len(resolved) < len(axes):
        raise BadInput(f"axes {','.join(map(str, axes))} repeat an axis; valid: each at most once")
    return resolved


def canonical(kernel: P) -> P:
    """The one spelling of this kernel. Raises BadInput if its parameters do not go together."""
    for field in ("op", "dtype", *TAGS.values()):
        check_name(field, getattr(kernel, field))
    for flag in kernel.flags:
        check_name("flag", flag)
    k = replace(
        kernel,
        axes=resolve_axes(kernel.shape, kernel.axes),
        many_extents=kernel.dynamic and kernel.many_extents,
    )
    check_size(k.shape, k.axes, k.element)
    what, form = f"{k.op} variant {k.variant}", k.form
    named_softmax = form.named and k.spec.family is Family.EXP
    if k.element.kind not in form.kinds:
        valid = ", ".join(d.name for d in DTYPES.values() if d.kind in form.kinds)
        raise BadInput(f"{what} does not take dtype {k.dtype!r}; valid: {valid}")
    if len(k.axes) > 1 and (named_softmax or form.index):
        raise BadInput(f"{what} does not take axes {','.join(map(str, k.axes))}; valid: one axis")
    if not k.extent and (form.index or k.spec.family is Family.EXP) and not k.spec.keeps_shape:
        raise BadInput(f"{what} has no value on an empty axis; valid: extents from 1")
    k = _canonical_init(k, ("identity",) if named_softmax else k.spec.inits)
    k = _canonical_placement(k)
    if form.index and CONSUMERS[k.consumer].reads_operand and not form.with_value:
        raise BadInput(f"consumer {k.consumer!r} needs a value, and {what} returns an index")
    if k.init == "carried" and k.consumer != "none":
        raise BadInput(
            f"a carried init is the last result, so consumer {k.consumer!r} cannot follow"
        )
    k.results()
    return k


def _canonical_init(k: P, valid: tuple[str, ...]) -> P:
    if k.init.startswith("0x"):
        if "value" not in valid or int(k.init, 16) >> (1 if k.dtype == "i1" else k.element.width):
            raise BadInput(f"{k.op} of {k.dtype} cannot start from {k.init}")
    elif k.init not in valid:
        raise BadInput(f"{k.op} {k.variant} has no init {k.init!r}; valid: {', '.join(valid)}")
    if k.init == "broadcast" and len(k.axes) == len(k.shape):
        raise BadInput("init 'broadcast' needs an axis that is not reduced")
    if k.init == "constant" and (k.dynamic or not 1 < k.rows <= _MOST_IN_CONSTANT):
        raise BadInput(f"init 'constant' needs a static shape of 2 to {_MOST_IN_CONSTANT:,} rows")
    if k.init in TENSOR_INITS:
        return k
    bits = [value.tobytes() for value in k.inits()]
    for name in valid:
        same = replace(k, init=name)
        if name not in TENSOR_INITS and [value.tobytes() for value in same.inits()] == bits:
            return same
    return k


def _canonical_placement(k: P) -> P:
    steps = k.steps()
    if not steps:
        # With no producer, only an elementwise last op can write over the input.
        elementwise = k.spec.keeps_shape or CONSUMERS[k.consumer].reads_operand
        return k if k.placement == "inplace" and elementwise else replace(k, placement="separate")
    last = steps[-1].producer
    valid = {"separate": True, "body": last.inline and not k.form.named, "inplace": last.in_place}
    first, *later = (step.producer for step in steps)
    in_one_body = first.inline and all(p.inline and p.elementwise for p in later)
    valid["fused"] = valid["body"] and bool(later) and in_one_body
    if not valid[k.placement]:
        names = ", ".join(name for name, possible in valid.items() if possible)
        raise BadInput(f"{k.producer} has no placement {k.placement!r} in {k.op}; valid: {names}")
    return k


def possible(kernel: P) -> P | None:
    try:
        return canonical(kernel)
    except BadInput:
        return None
