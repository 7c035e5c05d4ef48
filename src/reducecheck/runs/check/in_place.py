"""Runs a function that changes its arguments as it was written, and checks what they become."""

from collections.abc import Iterator
from dataclasses import replace

from reducecheck.core.dtypes import Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.engine.expect import Expected
from reducecheck.load.in_place import InPlace
from reducecheck.oracle.accepted import Accepted
from reducecheck.runs.check.examine import Examination, Function


def _after_call(written: InPlace, returned: Expected, feed: Feed) -> Expected:
    """`returned` is for the rewritten function. Here the arguments follow the true results."""
    count = len(written.program.results)
    places = [*range(count), *(count + at for at in written.changed)]
    unchanged = Expected(returned.types[:count], None).with_arguments(feed)

    def accepted() -> Iterator[Accepted]:
        assert returned.accepted and unchanged.accepted
        for chunk in returned.accepted():
            yield replace(chunk, view=replace(chunk.view, result=places[chunk.view.result]))
        yield from (chunk for chunk in unchanged.accepted() if chunk.view.result not in places)

    arguments = (Tensor(stack.shape[1:], dtype_of(stack)) for stack in feed.arguments)
    return Expected((*returned.types[:count], *arguments), accepted)


def judged_in_place(engine: Engine, function: Function, found: Examination) -> Examination:
    """`found` is how the form fared that returns the changed arguments."""
    written, oracle = function.model.in_place.get(function.program.function), found.oracle
    if not written or not oracle or found.verdict.status is not Status.PASS:
        return found
    job = replace(
        function.job(oracle), program=written.program,
        expect=lambda feed: _after_call(written, oracle.expect(feed), feed),
    )  # fmt: skip
    outcome = engine.run(job)
    if outcome.verdict.status is not Status.PASS:
        return replace(found, job=job, outcome=outcome, notes=(), accusation=None)
    names = ", ".join(map(str, written.changed))
    return found.noting(f"it changes argument {names} in place, which was checked as a result")
