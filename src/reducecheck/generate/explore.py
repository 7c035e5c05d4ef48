"""Random kernels and composed programs from the whole space, for a sweep that has time to spare."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from reducecheck.core.dtypes import DTYPES
from reducecheck.generate.composed.source import programs, unsupported_axes
from reducecheck.generate.forms import Form
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.generate.grammar import PLACEMENTS, parse_axes
from reducecheck.generate.grids.operators import forms_in, space_of
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.parameters import possible
from reducecheck.generate.profiles import PROFILES
from reducecheck.generate.source import Source
from reducecheck.generate.suite import Grid, Layout
from reducecheck.steps.base import Draw
from reducecheck.steps.base.reduction import INITS
from reducecheck.steps.catalogue import COMBINERS, CONSUMERS, FAMILIES, PRODUCERS
from reducecheck.steps.row_variants import MODIFIERS, OPS

_BATCH = 12
_GIVE_UP = 2000  # draws in a row that yield no new kernel
_TARGETS = ("host", "host", "generic", "x86-64-v2", "x86-64-v3")
_LARGEST = 2**19
_PRODUCERS = [  # by template, or the many math functions would crowd out the rest
    [name for name, producer in PRODUCERS.items() if producer.template == template]
    for template in dict.fromkeys(producer.template for producer in PRODUCERS.values())
]


class _Explorer(Draw):
    def __init__(self, only: Grid, seed: int, shard: object, just_programs: bool) -> None:
        super().__init__("explore", seed, shard)
        self.only, self.seed, self.just_programs = only, seed, just_programs
        in_linalg = "linalg" in (only.frontend or FRONTENDS)
        self.row_ops = [op for op in only.op or OPS if op in OPS and in_linalg]
        # As in a suite, a selection without --frontend keeps to row kernels where there are some.
        ops = only.op or tuple(COMBINERS)
        if only.narrows and not only.frontend:
            ops = tuple(op for op in only.op if op not in OPS)
        by_frontend = (
            [forms for op in ops if (forms := forms_in(only, frontend, op))]
            for frontend in only.frontend or FRONTENDS
        )
        self.forms = list(filter(None, by_frontend))  # by front end, and then by op

    def maker(self) -> Callable[[], Source | None]:
        """Choose what the kernels of one batch share, and give a function that draws one."""
        target = self.pick(self.only.target or _TARGETS)
        profile = self.pick(self.only.profile or ["default", *PROFILES])
        if self.just_programs or (not unsupported_axes(self.only) and self.one_in(3)):
            return partial(self.program, self.only.but(target=(target,), profile=(profile,)))
        if self.row_ops and (not self.forms or self.number(0, 1)):
            return partial(self.kernel, self.one_in(8), target, profile)
        forms, only = self.pick(self.forms), self.only.but(target=(target,), profile=(profile,))
        return lambda: self.operator(self.pick(self.pick(forms)), only)

    def program(self, only: Grid) -> Source | None:
        """Draw from indices past those that --programs reaches."""
        return next(programs(only, self.seed, [self.number(10**6, 10**9)]), None)

    def rarely(self, values: Sequence[str], default: str, one_in: int) -> str:
        return self.pick(values) if self.one_in(one_in) else default

    def producers(self) -> str:
        chain = [self.pick(self.pick(_PRODUCERS)) for _ in range(self.pick((0, 1, 1, 2, 2)))]
        return "+".join(chain) or "none"

    def layout(self) -> Layout:
        if self.only.shape:
            return self.pick(self.only.layouts())
        while True:
            rank = self.pick((1, 2, 2, 2, 3, 3, 4))
            shape = [self.number(1, self.pick((4, 9, 40))) for _ in range(rank)]
            axes = {self.number(0, rank - 1) for _ in range(self.pick((1, 1, 1, 2, 4)))}
            near_power = 2 ** self.number(2, 17) + self.pick((-1, 0, 0, 1))
            shape[self.pick(sorted(axes))] = self.pick(
                (self.number(1, 70), self.number(1, 300), near_power)
            )
            if math.prod(shape) <= _LARGEST:
                chosen = parse_axes(self.pick(self.only.axis)) if self.only.axis else sorted(axes)
                return tuple(shape), tuple(chosen)

    def kernel(self, f64: bool, target: str, profile: str) -> Kernel | None:
        only = self.only
        op = self.pick(self.row_ops)
        variant = self.pick(list(OPS[op].variants)) + self.rarely(
            [f"+{m}" for m in MODIFIERS], "", 6
        )
        dtypes = ["f64"] if f64 else ["f32", "f32", *(name for name in DTYPES if name != "f64")]
        drawn = Kernel(
            op,
            self.pick(only.variant or [variant]),
            self.pick(only.dtype or dtypes),
            *self.layout(),
            dynamic=self.pick(only.dynamic or (False, False, True)),
            init=self.pick(only.init or [self.rarely(INITS, "identity", 2)]),
            producer=self.pick(only.producer or [self.producers()]),
            placement=self.pick(only.placement or PLACEMENTS),
            consumer=self.pick(only.consumer or [self.rarely(list(CONSUMERS), "none", 2)]),
            target=target,
            profile=profile,
            flags=only.flag,
        )
        return possible(drawn)

    def operator(self, form: Form, only: Grid) -> Kernel | None:
        """Start from values of the form's table, and move some of them."""
        space = space_of(form, only)
        picks = space.drawn(int(self.bits(1)[0]), {}, plain=0.2)
        for name in (name for name in space.varied if self.one_in(2)):
            if name == "shape" and not only.shape:
                shape, axes = picks[name]
                picks[name] = tuple(n and self.number((n + 1) // 2, 2 * n) for n in shape), axes
            else:
                picks[name] = FAMILIES[form.family].near(name, picks[name], self)
        if not only.producer and self.one_in(2):
            picks["pre"] = self.producers()
        if not only.consumer and self.one_in(4):
            picks["post"] = self.pick(list(CONSUMERS))
        kernel = None if space.is_apart(picks) else space.kernel(picks)
        return kernel if kernel and kernel.step.blueprint.work <= _LARGEST else None


def explore(
    only: Grid, patterns: Sequence[str], seen: set[str], seed: int, shard: object = None,
    just_programs: bool = False,
) -> Iterator[list[Source]]:  # fmt: skip
    """Batches without end, unless `only` leaves few kernels. Those in `seen` are passed over."""
    explorer, misses = _Explorer(only, seed, shard, just_programs), 0
    while misses < _GIVE_UP and (explorer.row_ops or explorer.forms):
        make = explorer.maker()
        batch: list[Source] = []
        for _ in range(_BATCH * 20):
            kernel = make()
            misses += 1
            fits = kernel and (not batch or kernel.config == batch[0].config)
            if kernel and fits and kernel.id not in seen and kernel.patterns(patterns):
                seen.add(kernel.id)
                batch.append(kernel)
                misses = 0
            if batch and len(batch) == min(_BATCH, batch[0].most_in_module):
                break
        if batch:
            yield batch
