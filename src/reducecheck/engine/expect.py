"""From a program and a feed to what may come back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from reducecheck.core.dtypes import Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.ir.custom import parse
from reducecheck.ir.model import Operation
from reducecheck.oracle.accepted import Accepted, View, exactly
from reducecheck.oracle.chunks import in_chunks
from reducecheck.oracle.interpreter import Judgement, judge
from reducecheck.oracle.interpreter.machine import Parameters
from reducecheck.probes import Effort, Probes, Subject

# It plans probes from an ordinary call, and from a test of whether every element is constrained.
Prober = Callable[[Feed, Callable[[], bool]], Probes]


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


@dataclass
class Oracle:
    """The oracle, as it is asked about one program."""

    program: Program
    source: Operation | None = None  # what it reads; by default the program, or its reference
    parameters: Parameters | None = None
    _last: tuple[Feed, Judgement] | None = field(default=None, repr=False)

    @cached_property
    def module(self) -> Operation:
        """It is read at the first feed, since a program that does not compile has none."""
        return self.source or parse(self.program.reference or self.program.mlir, locations=False)

    def judge(self, feed: Feed) -> Judgement:
        """A feed is asked about when it is made and again when it is run, so the last is kept."""
        if self._last is None or self._last[0] is not feed:
            self._last = None
            function, config = self.program.function, self.program.config
            asked = self.module, function, feed, config.flags, self.parameters
            self._last = feed, judge(*asked, target=config.target)
        return self._last[1]

    def expect(self, feed: Feed) -> Expected:
        judgement = self.judge(feed)
        expected = Expected(tuple(judgement.types), judgement.accepted)
        return expected.with_arguments(feed) if self.program.echo else expected

    def prober(self, effort: Effort, seed: int, kept: frozenset[int] = frozenset()) -> Prober:
        def probes(ordinary: Feed, settled: Callable[[], bool]) -> Probes:
            subject = Subject(
                self.module, self.program.function, ordinary, self.judge, self.parameters, seed,
                kept,
            )  # fmt: skip
            return Probes(subject, effort, settled)

        return probes


def interpreted(
    module: Operation, program: Program, parameters: Parameters | None = None
) -> Callable[[Feed], Expected]:
    """Expect what the oracle reads in `module`, which computes what `program` does."""
    return Oracle(program, module, parameters).expect
