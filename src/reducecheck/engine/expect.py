"""From a program and a feed to what may come back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from reducecheck.core.dtypes import Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.ir.custom import parse
from reducecheck.ir.model import Operation
from reducecheck.oracle.accepted import Accepted, View, exactly
from reducecheck.oracle.chunks import in_chunks
from reducecheck.oracle.interpreter import judge
from reducecheck.oracle.interpreter.machine import Parameters


@dataclass(frozen=True)
class Expected:
    """What may come back for one feed."""

    types: tuple[Tensor, ...]  # of the outputs of one call
    # It makes the chunks anew each time, as all of a large result's would not fit in memory.
    # Without it, the function only has to return.
    accepted: Callable[[], Iterable[Accepted]] | None

    def with_arguments(self, feed: Feed) -> "Expected":
        """Require also that the arguments, which follow the results, are unchanged."""

        def accepted() -> Iterator[Accepted]:
            yield from self.accepted() if self.accepted else ()
            for index, stack in enumerate(feed.arguments, len(self.types)):
                yield from in_chunks(View(index, is_input=True), stack, exactly)

        types = (Tensor(stack.shape[1:], dtype_of(stack)) for stack in feed.arguments)
        return Expected((*self.types, *types), accepted)


def interpreted(
    module: Operation, program: Program, parameters: Parameters | None = None
) -> Callable[[Feed], Expected]:
    """Expect what the oracle reads in `module`, which computes what `program` does."""

    def expect(feed: Feed) -> Expected:
        judgement = judge(module, program.function, feed, program.config.flags, parameters)
        expected = Expected(tuple(judgement.types), judgement.accepted)
        return expected.with_arguments(feed) if program.echo else expected

    return expect


def expectation_for(program: Program) -> Callable[[Feed], Expected]:
    """Expect what the oracle reads in the program, or in its reference if it has one."""

    @cache
    def read() -> Callable[[Feed], Expected]:
        """Read the program at its first feed, as one that does not compile has none."""
        return interpreted(parse(program.reference or program.mlir, locations=False), program)

    return lambda feed: read()(feed)
