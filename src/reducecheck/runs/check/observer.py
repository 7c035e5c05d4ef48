"""The two further compiles that observing a model takes, made beside the model's own."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property

from reducecheck.engine.execute import Engine
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.load.mlir import lowered
from reducecheck.runs.check.examine import Function
from reducecheck.toolchain.interface import Phase
from reducecheck.triage.locate.sites import is_tensor, sites_of
from reducecheck.triage.locate.watch import Subject, Watch, at_flow, watching

_LARGE = 2**20  # characters of MLIR, from which a model surely has several dispatches


def _in_background(work: Callable[[], Watch]) -> Future[Watch]:
    """An executor's thread would keep Ctrl-C waiting until the compiler has finished."""
    future = Future[Watch]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@dataclass
class Observer:
    """It serves the functions of one file. What it compiles lives as long as `stack`."""

    engine: Engine
    functions: Sequence[Function]
    stack: contextlib.ExitStack
    _early: Future[Watch] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        first = self.functions[0]
        if len(first.program.mlir) > _LARGE and self.engine.toolchain.forms_dispatches:
            self._early = _in_background(lambda: self._compiled(first))

    def wait(self) -> None:
        if self._early:
            self._early.exception()

    @cached_property
    def _flow(self) -> Operation:
        model, program = self.functions[0].model, self.functions[0].program
        if self.engine.toolchain.start_of(program.config) is Phase.SOURCE:
            return at_flow(self.engine, program)
        # The observed copy has to be in this toolchain's own generic form.
        config = self.engine.toolchain.starting_at(program.config, Phase.SOURCE)
        return lowered(self.engine, program.mlir, model.name, config) or model.source

    def _compiled(self, function: Function) -> Watch:
        model, program = function.model, function.program
        from_source = self.engine.toolchain.start_of(program.config) is Phase.SOURCE
        source = model.module if from_source else None
        subject = Subject(program, self._flow, source, model.source_ops, model.weights)
        return self.stack.enter_context(watching(self.engine, subject, function.name))

    def dispatches(self, function: Function) -> int:
        """Count the function's dispatches. One in a loop counts as two. Can raise a Fault."""
        self.wait()
        if function.program.function not in self._flow.symbols():
            raise CannotCheck("the function has another name at the flow stage")
        return sum(2 - site.once for site in sites_of(self._flow, function.program.function))

    def has_weights(self, function: Function) -> bool:
        """Whether some dispatch takes more tensors than the function's caller can set."""
        sites = sites_of(self._flow, function.program.function)
        most = max((len(set(filter(is_tensor, site.op.operands))) for site in sites), default=0)
        return most > len(function.program.arguments)

    def watch(self, function: Function) -> Watch:
        early = self._early if function is self.functions[0] else None
        return early.result() if early else self._compiled(function)
