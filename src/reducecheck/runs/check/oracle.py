"""The oracle, as a check asks it about one function of a user's module."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.engine.expect import Expected
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.explanation import Evaluation
from reducecheck.oracle.interpreter import Judgement, evaluate, judge
from reducecheck.oracle.interpreter.machine import Parameters


class NoOracle(CannotCheck):
    """The oracle cannot say what the function may return. Another reference still can."""


@contextlib.contextmanager
def asking_oracle() -> Iterator[None]:
    """Tell the oracle's refusals apart from those of the toolchain and the machine."""
    try:
        yield
    except CannotCheck as error:
        raise NoOracle(str(error)) from error


@dataclass
class FunctionOracle:
    module: Operation
    program: Program
    parameters: Parameters | None = None
    # Over every feed that `expect` was asked about.
    elements: int = 0
    constrained: int = 0
    _last: tuple[Feed, Judgement] | None = field(default=None, repr=False)

    def judge(self, feed: Feed) -> Judgement:
        """A feed is asked about when it is generated and again when it is run, so one is kept."""
        if self._last is None or self._last[0] is not feed:
            self._last = None
            function, flags = self.program.function, self.program.config.flags
            self._last = feed, judge(self.module, function, feed, flags, self.parameters)
        return self._last[1]

    def expect(self, feed: Feed) -> Expected:
        def accepted() -> Iterator[Accepted]:
            with asking_oracle():
                yield from judgement.accepted()
            self.elements += judgement.elements
            self.constrained += judgement.constrained

        with asking_oracle():
            judgement = self.judge(feed)
        pairs = zip(judgement.types, self.program.results, strict=True)
        return Expected(tuple(replace(t, unsigned=own.unsigned) for t, own in pairs), accepted)

    def evaluation(self, feed: Feed) -> Evaluation:
        """`feed` is one call."""
        arguments = [stack[0, ...] for stack in feed.arguments]
        wide, rounded = (
            evaluate(self.module, self.program.function, arguments, wide, self.parameters)
            for wide in (True, False)
        )
        signless = [a.view(f"i{a.itemsize}") if a.dtype.kind == "u" else a for a in wide]
        return Evaluation(self.judge(feed).accepted, signless, rounded)
