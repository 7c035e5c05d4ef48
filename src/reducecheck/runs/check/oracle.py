"""The oracle, as a check asks it about one function of a user's module."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from reducecheck.core.feed import Feed
from reducecheck.engine.expect import Expected, Oracle
from reducecheck.errors import CannotCheck
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.explanation import Evaluation
from reducecheck.oracle.interpreter import evaluate


class NoOracle(CannotCheck):
    """The oracle cannot say what the function may return. Another reference still can."""


@contextlib.contextmanager
def asking_oracle() -> Iterator[None]:
    """Tell the oracle's refusals apart from those of the toolchain and the machine."""
    try:
        yield
    except CannotCheck as error:
        raise NoOracle(str(error)) from error


class FunctionOracle(Oracle):
    def expect(self, feed: Feed) -> Expected:
        def accepted() -> Iterator[Accepted]:
            with asking_oracle():
                yield from judgement.accepted()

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
