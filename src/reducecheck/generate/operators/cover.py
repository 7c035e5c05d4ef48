"""Few kernels that together try every pair of values of an op's attributes.

Choices are made by hashing, so the same tables give the same kernels on every machine.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reducecheck.errors import BadInput
from reducecheck.generate.draw import stable_hash
from reducecheck.generate.operators.forms import Choices, Form
from reducecheck.generate.operators.kernel import Operator
from reducecheck.generate.operators.validity import attributes_of

Picks = dict[str, Any]
Goal = tuple[tuple[str, Any], ...]  # values that some kernel should have together
# An importer treats these alike whatever the other attributes are, so they are not paired.
_UNPAIRED = ("dtype", "target", "profile", "constant", "post", "implicit", "eps")
_ATTEMPTS = 60  # to complete a goal validly
_CANDIDATES = 5  # valid completions, of which the one that meets most goals is kept


@dataclass(frozen=True)
class Space:
    """The values that a grid allows one form. `target` and `profile` are among the choices."""

    form: Form
    choices: Choices
    flags: tuple[str, ...] = ()

    def build(self, picks: Mapping[str, Any]) -> Operator:
        """Raises BadInput if the values do not go together."""
        values = {n: v for n, v in picks.items() if n not in ("target", "profile", "variant")}
        values["shape"], values["axes"] = picks["shape"]
        attributes = attributes_of(self.form, values)
        return Operator(self.form, attributes, picks["target"], picks["profile"], self.flags)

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

    def completions(self, goal: Goal, plain: bool = False) -> Iterator[tuple[Picks, Operator]]:
        """Yield valid kernels that meet a goal. With `plain`, the first are the plainest."""
        start = stable_hash(self.form, goal)
        for attempt in range(_ATTEMPTS):
            share = attempt / _ATTEMPTS
            picks = self.drawn(
                stable_hash(start, attempt), dict(goal), 1 - share if plain else share
            )
            if plain or not self.is_apart(picks):
                try:
                    yield picks, self.build(picks)
                except BadInput:
                    continue

    def plainest(self, goal: Goal = ()) -> list[Operator]:
        return [kernel for _, kernel in itertools.islice(self.completions(goal, plain=True), 1)]

    @property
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
        pairs = (itertools.product(*two) for two in itertools.combinations(paired, 2))
        return [(variant,), *alone, *itertools.chain.from_iterable(pairs)]


def pairwise(spaces: Sequence[Space]) -> list[Operator]:
    """Cover the variants of one op. Each meets every value, and they share out the pairs."""
    made = [kernel for space in spaces for kernel in _kept_apart(space)]
    met: set[Goal] = set()
    wanted = [(goal, space) for space in spaces for goal in space.goals()]
    wanted.sort(key=lambda w: (w[0][0][0] != "variant", stable_hash(w[0], w[1].form)))
    for goal, space in wanted:
        if goal in met:
            continue
        found = itertools.islice(space.completions(goal), _CANDIDATES)
        gains = [(set(space.goals(picks)) - met, kernel) for picks, kernel in found]
        if gains:
            gain, kernel = max(gains, key=lambda pair: len(pair[0]))
            met |= gain
            made.append(kernel)
    return made


def _kept_apart(space: Space) -> Iterator[Operator]:
    for combination in space.form.apart:
        allowed = [
            [(name, value) for value in values if value in space.choices.get(name, ())]
            for name, values in combination.items()
        ]
        found = (kernel for goal in itertools.product(*allowed) for kernel in space.plainest(goal))
        yield from itertools.islice(found, 1)
