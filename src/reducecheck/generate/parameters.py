"""What the id of a kernel says, and which values of it go together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from reducecheck.core.dtypes import DTYPES, DType, Shape, Tensor, shape_text
from reducecheck.core.program import Config
from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.chain import Chain, Named, chain_of
from reducecheck.generate.forms import AROUND, Form, find_form
from reducecheck.generate.grammar import check_compiled, check_name, id_of
from reducecheck.generate.profiles import Compiled
from reducecheck.steps.base import Reduction, require
from reducecheck.steps.catalogue import IN_TABLES, PRODUCERS
from reducecheck.steps.row_variants import OPS
from reducecheck.steps.rows import RowReduction

# The fields that ids and tables have shorter names for.
FIELDS = {
    "pre": "producer", "at": "placement", "pre2": "producer2", "pre3": "producer3",
    "post": "consumer",
}  # fmt: skip
T = TypeVar("T")
Attributes = tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Parameters(Compiled):
    """`shape` and `dtype` are those of the reduction; producers set the types of the arguments."""

    op: str
    variant: str
    dtype: str
    shape: Shape
    axes: Shape
    dynamic: bool = False
    many_extents: bool = False  # a dynamic row kernel that also runs at other shapes than its own
    init: str = "identity"
    producer: str = "none"  # or names joined by `+`, first applied first
    placement: str = "separate"  # of the last producer; with `fused`, of them all
    consumer: str = "none"
    frontend: str = ""  # that of an operator; a row kernel names none
    producer2: str = "none"  # of the second operand
    producer3: str = "none"  # of the bias
    attributes: Attributes = ()  # the other attributes of an operator that are not at their default

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """The parts of its id that follow the shape, in their order."""
        around = {name: getattr(self, FIELDS.get(name, name)) for name in AROUND}
        values = {"axes": self.axes, **dict(self.attributes), **around}
        if self.form:
            return {n: values[n] for n, d in self.form.defaults.items() if values.get(n, d) != d}
        dyn = {"dyn": "many" if self.many_extents else True} if self.dynamic else {}
        return {"axes": self.axes, **dyn, **{n: v for n, v in around.items() if v != AROUND[n]}}

    @cached_property
    def id(self) -> str:
        head = (self.frontend, self.op, self.variant, self.dtype, shape_text(self.shape))
        return id_of(filter(None, head), self.chosen, self)

    @property
    def form(self) -> Form | None:
        return find_form(self.frontend, self.op, self.variant) if self.frontend else None

    @property
    def element(self) -> DType:
        return DTYPES[self.dtype]

    @property
    def producers(self) -> list[str]:
        return [] if self.producer == "none" else self.producer.split("+")

    @property
    def step(self) -> Reduction:
        return _step(
            self.form, self.op, self.variant, self.dtype, self.shape, self.axes, self.dynamic,
            self.init, self.attributes,
        )  # fmt: skip

    @property
    def chain(self) -> Chain:
        return self.chain_at(self.shape)

    def chain_at(self, shape: Shape) -> Chain:
        """Give the chain at another shape of a dynamic kernel, or raise BadInput."""
        names = self.producer, self.producer2, self.producer3
        own = _chain(self.form, self.step, names, self.consumer)
        if not self.dynamic or self.frontend or shape == self.shape:
            return own
        producers = {"pre": _named(None, "pre", self.producer)}
        return chain_of(replace(own.step, shape=shape), producers, self.consumer, own)

    def results(self, shape: Shape | None = None) -> list[Tensor]:
        return [value.actual for value in self.chain_at(shape or self.shape).returned]

    @cached_property
    def config(self) -> Config:
        chain = self.chain
        sources = (source for link in chain.links for source in link.sources)
        types = {self.element, chain.step.accumulator, *(source.dtype for source in sources)}
        return self.config_for(DTYPES["f64"] in types)


def _remembered(make: Callable[..., T]) -> Callable[..., T]:
    """Cache results and refusals alike. The kernels of a grid share most of their steps."""

    @lru_cache(maxsize=2**12)
    def outcome(*arguments: object) -> T | str:
        try:
            return make(*arguments)
        except BadInput as refusal:
            return str(refusal)

    def remembered(*arguments: object) -> T:
        if isinstance(made := outcome(*arguments), str):
            raise BadInput(made)
        return made

    return remembered


@_remembered
def _step(
    form: Form | None, op: str, variant: str, dtype: str, shape: Shape, axes: Shape, dynamic: bool,
    init: str, attributes: Attributes,
) -> Reduction:  # fmt: skip
    values: dict[str, Any] = {"dtype": dtype, "shape": shape, "axes": axes, "init": init}
    values |= {"dyn": "all", **dict(attributes)} if dynamic else {**dict(attributes), "dyn": "no"}
    if form:
        return form.step(values)
    require_one_of("op", op, OPS)
    template = f"rows/{OPS[op].template}"
    return RowReduction(op, template=template, variant=variant, **values).validated()


def _named(form: Form | None, part: str, names: str) -> list[Named]:
    if form and names in IN_TABLES and names in form.choices.get(part, ()):
        return [(names, IN_TABLES[names])]
    return [] if names == "none" else [(name, PRODUCERS[name]) for name in names.split("+")]


@_remembered
def _chain(form: Form | None, step: Reduction, names: tuple[str, ...], consumer: str) -> Chain:
    parts = zip(("pre", "pre2", "pre3"), names, strict=True)
    producers = {part: _named(form, part, own) for part, own in parts}
    return chain_of(step, producers, consumer)


P = TypeVar("P", bound=Parameters)


def canonical(k: P) -> P:
    """Give the one spelling of a kernel. Raises BadInput if its parameters do not go together."""
    for name in ("dtype", "init", "producer", "placement", "consumer"):
        check_name(name, getattr(k, name))
    check_name("producer", k.producer2)
    check_name("producer", k.producer3)
    check_compiled(k)
    chain = k.chain
    step, defaults = chain.step, k.form.defaults if k.form else {}
    if k.init == "carried" and k.consumer != "none" and not k.frontend:
        raise BadInput(f"a carried init is the last result, so {k.consumer!r} cannot follow")
    own = ((name, getattr(step, name)) for name in defaults if name not in ("axes", *AROUND))
    return replace(
        k,
        axes=step.axes,
        many_extents=k.many_extents and k.dynamic and not k.frontend,
        init=step.init,
        placement=_placement(k, chain),
        attributes=tuple((name, value) for name, value in own if value != defaults[name]),
    )


def _placement(k: Parameters, chain: Chain) -> str:
    step = chain.step
    if k.placement == "separate":
        return k.placement
    require(step.frontend == "linalg", f"placement {k.placement!r} exists only in linalg")
    rows = step if isinstance(step, RowReduction) else None
    links = next(lead.links for lead in chain.leads if lead.input.producers == "pre")
    if not links:
        # With no producer, only an elementwise last op can write over the input.
        over = (rows and rows.spec.keeps_shape) or (chain.consumer and chain.consumer.reads_operand)
        return k.placement if k.placement == "inplace" and over else "separate"
    first, *later = producers = [link.producer for link in links]
    body = producers[-1].inline and rows and not rows.spelling.named
    one_body = first.inline and later and all(p.inline and p.elementwise for p in later)
    in_place = producers[-1].in_place
    valid = {"separate": True, "body": body, "inplace": in_place, "fused": body and one_body}
    if not valid[k.placement]:
        names = ", ".join(name for name, exists in valid.items() if exists)
        raise BadInput(f"{k.producer} has no placement {k.placement!r} in {k.op}; valid: {names}")
    return k.placement


def possible(kernel: P) -> P | None:
    try:
        return canonical(kernel)
    except BadInput:
        return None
