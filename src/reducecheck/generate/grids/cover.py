"""Few kernels that together try every pair of values of an op's attributes.

Choices are made by hashing, so the same tables give the same kernels on every machine.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reducecheck.errors import BadInput
from reducecheck.generate.forms import Choices, Form
from reducecheck.generate.kernel import Kernel
from reducecheck.steps.base.draw import stable_hash

Picks = dict[str, Any]
Goal = tuple[tuple[str, Any], ...]  # values that some kernel should have together
# An importer treats these alike whatever the other attributes are, so they are not paired.
_UNPAIRED = ("dtype", "target", "profile", "constant", "post", "implicit", "eps")
_ATTEMPTS = 60  # to complete a goal validly
_CANDIDATES = 6  # are compared at a time


@dataclass(frozen=True)
class Space:
    """The values that a grid allows one form. `target` and `profile` are among the choices."""

    form: Form
    choices: Choices
    flags: tuple[str, ...] = ()

    def build(self, picks: Mapping[str, Any]) -> Kernel:
        """Raises BadInput if the values do not go together."""
        form, values = self.form, {**picks, "flags": self.flags}
        values["shape"], values["axes"] = picks["shape"]
        return Kernel.of(form.frontend, form.op, values.pop("variant"), values)

    def drawn(self, number: int, fixed: Mapping[str, Any], plain: float = 0) -> Picks:
        """Pick every value by hashing. Each is the plainest with at least the chance `plain`."""
        picks = {}
        for name, values in self.choices.items():
            number = (number * 6364136223846793005 + 1442695040888963407) % 2**64
            usual = (number >> 54) < plain * 1024
            picks[name] = values[0 if usual else (number >> 30) % len(values)]
        return {**picks, "variant": self.form.variant, **fixed}

    def is_apart(self, picks: Picks) -> bool:
        return any(all(picks.get(n) in own for n, own in c.items()) for c in self.form.apart)

    def kernel(self, picks: Picks) -> Kernel | None:
        try:
            return self.build(picks)
        except BadInput:
            return None

    def completions(self, goal: Goal, plain: bool = False) -> Iterator[Picks]:
        """Yield picks that meet a goal: from random to plain or, with `plain`, the other way."""
        start = stable_hash(self.form, goal)
        for attempt in range(_ATTEMPTS):
            share = 1 - attempt / _ATTEMPTS if plain else attempt / _ATTEMPTS
            yield self.drawn(stable_hash(start, attempt), dict(goal), share)

    def plainest(self, goal: Goal = ()) -> list[Kernel]:
        kernels = filter(None, map(self.kernel, self.completions(goal, plain=True)))
        return list(itertools.islice(kernels, 1))

    @cached_property
    def varied(self) -> list[str]:
        return sorted(name for name, values in self.choices.items() if len(values) > 1)

    def goals(self, picks: Picks | None = None) -> list[Goal]:
        """List the goals of this form, or those of them that `picks` meets."""
        values = {
            n: [(n, v) for v in ([picks[n]] if picks else self.choices[n])] for n in self.varied
        }
        variant = ("variant", self.form.variant)
        alone = [
            (value,) if name in ("target", "profile") else (variant, value)
            for name, own in values.items()
            for value in own
        ]
        paired = [own for name, own in values.items() if name not in _UNPAIRED]
        together = [own for name, own in values.items() if name in self.form.together]
        own_variant = () if _share_a_lowering(self.form) else (variant,)
        pairs = itertools.combinations(paired, 2)
        joint: list[Goal] = [(a, b, *own_variant) for x, y in pairs for a in x for b in y]
        if len(together) > 2:
            # In the plainest type, since only a float's NaN shows that a window reads too much.
            plainest = self.choices["dtype"][0]
            if not picks or picks["dtype"] == plainest:
                each = itertools.product(*together)
                joint += [(*values, ("dtype", plainest), *own_variant) for values in each]
        return [(variant,), *alone, *joint]


def _share_a_lowering(form: Form) -> bool:
    """Whether the variants of an op soon become the same IR, so that they can share out pairs."""
    return form.frontend == "linalg" or (form.frontend == "torch" and form.family != "conv")


def cover(spaces: Sequence[Space]) -> list[Kernel]:
    """Cover the variants of one op. Each of them meets every value."""
    made = [*(kernel for space in spaces for kernel in _kept_apart(space)), *_singles(spaces)]
    met: set[Goal] = set()
    wanted = [(goal, space) for space in spaces for goal in space.goals()]
    wanted.sort(key=lambda w: (-len(w[0]), w[0][0][0] != "variant", stable_hash(w[0], w[1].form)))
    for goal, space in wanted:
        if goal not in met and (found := _best(space, goal, met)):
            met |= found[0]
            made.append(found[1])
    return made


def _singles(spaces: Sequence[Space]) -> Iterator[Kernel]:
    """Yield each variant at its plainest, and each value in a kernel that is otherwise plain.

    A kernel with many attributes often does not compile on an old release, which would hide a wrong
    result that needs only one of them. So each pair of values of `together` gets such a kernel too.
    """
    seen: set[tuple[str, Goal]] = set()
    for space in spaces:
        if space.is_apart({}):  # the importer lacks the whole op
            continue
        variant = "" if _share_a_lowering(space.form) else space.form.variant
        values = {name: [(name, v) for v in space.choices[name][1:]] for name in space.varied}
        joint = (own for name, own in values.items() if name in space.form.together)
        pairs = [p for two in itertools.combinations(joint, 2) for p in itertools.product(*two)]
        bases = _plain_shapes(space)
        for base in bases:
            yield from space.plainest(base)
            goals = [(*base, value) for own in values.values() for value in own]
            if base == bases[-1]:
                goals += [(*base, *pair) for pair in pairs if not space.is_apart(dict(pair))]
            for goal in goals:
                if (variant, goal) not in seen and (found := space.plainest(goal)):
                    seen.add((variant, goal))
                    yield from found


def _plain_shapes(space: Space) -> list[Goal]:
    """The compiler drops extents of 1, and what is left of the op takes another path."""
    first, *rest = space.choices["shape"]
    full = [(("shape", shape),) for shape in rest if min(shape[0]) > 1]
    return [(), *full[:1]] if 1 in first[0] else [()]


def _best(space: Space, goal: Goal, met: set[Goal]) -> tuple[set[Goal], Kernel] | None:
    """Give a kernel that meets a goal, and as many other new ones as a few tries can."""
    allowed = itertools.filterfalse(space.is_apart, space.completions(goal))
    while some := list(itertools.islice(allowed, _CANDIDATES)):
        gains = [(set(space.goals(picks)) - met, picks) for picks in some]
        for gain, picks in sorted(gains, key=lambda pair: -len(pair[0])):
            if (kernel := space.kernel(picks)) and not kernel.step.has_idle_value:
                return gain, kernel
    return None


def _kept_apart(space: Space) -> Iterator[Kernel]:
    for combination in space.form.apart:
        allowed = [
            [(name, value) for value in values if value in space.choices.get(name, ())]
            for name, values in combination.items()
        ]
        found = (kernel for goal in itertools.product(*allowed) for kernel in space.plainest(goal))
        yield from itertools.islice(found, 1)
