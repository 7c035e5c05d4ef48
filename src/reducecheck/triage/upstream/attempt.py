"""Writes the upstream test of a failing case, and runs it to see if it fails in the same way."""

import re
import textwrap
from dataclasses import replace
from functools import cached_property

from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.model import FUNCTIONS, Operation
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.interface import LitTest, Phase
from reducecheck.toolchain.upstream.lowering import passes_to_llvm, passes_to_loops, pipeline
from reducecheck.toolchain.upstream.tools import NO_ALIASES, MlirTools
from reducecheck.triage.upstream.bounds import accepted_bounds, bounds_around
from reducecheck.triage.upstream.call import Call, call_function
from reducecheck.triage.upstream.culprit import Culprit, Inexpressible
from reducecheck.triage.upstream.dispatches import call_dispatches
from reducecheck.triage.upstream.function import upstream_function
from reducecheck.triage.upstream.launch import schedule_of
from reducecheck.triage.upstream.main import main_text
from reducecheck.triage.upstream.portable import portable_text
from reducecheck.triage.upstream.test import RUNNER_FLAGS, TEST, parse_test
from reducecheck.triage.upstream.texts import render

_MOST_ELEMENTS = 2**14  # of all inputs and results, which the test spells out
_MOST_DISPATCHES = 8


class Attempt:
    whole = False  # the test compiles the program from its source, as its toolchain did

    def __init__(self, culprit: Culprit, engine: Engine, mlir: MlirTools | None) -> None:
        self.culprit, self.engine, self.mlir = culprit, engine, mlir
        self.runs = culprit.verdict.status is Status.MISMATCH
        self.runner_flags = " ".join([*RUNNER_FLAGS, *["-O3"] * culprit.in_llvm])
        self.functions = [upstream_function(culprit.before, culprit.case.program.function)]
        self.guilty = self._guilty_pass()
        # A pass of upstream's that fails needs no other. One of IREE's may wrap any lowering.
        self.lowers = self.runs or not self.guilty

    def _guilty_pass(self) -> list[str]:
        """Spell the guilty pass for a pipeline, if it is an MLIR pass that upstream may have."""
        name = self.culprit.pass_name
        if self.culprit.pass_is_irees or self.culprit.in_llvm:
            return []
        on_function = [op.name in FUNCTIONS for op in read(self.culprit.before).children()]
        return [f"func.func({name})" if on_function == [True] else name]

    @property
    def ops(self) -> list[Operation]:
        """List the top-level ops of the test, except `main` and its data."""
        return [op for function in self.functions for op in (*function.beside, function.op)]

    @property
    def _early_passes(self) -> list[str]:
        return self.guilty + passes_to_loops("\n".join(self._shown)) * self.lowers

    @property
    def pipeline(self) -> str:
        return pipeline(self._early_passes + passes_to_llvm("\n".join(self._shown)) * self.lowers)

    @property
    def _shown(self) -> list[str]:
        """Spell what the test holds in front of its `main`."""
        return list(map(portable_text, self.ops))

    def _text(self, main: str = "") -> str:
        spaced = re.sub(r",(?![^{]*\})", ", ", self.pipeline)  # not inside the options of a pass
        passes = textwrap.wrap(spaced, 60, break_on_hyphens=False, break_long_words=False)
        ops = self._shown
        return render("test.mlir.j2", passes=passes, main=main, flags=self.runner_flags, ops=ops)

    def _run(self, test: str) -> int:
        """Return the number of wrong elements, or raise a Fault."""
        if self.mlir:
            parsed = parse_test(TEST, test, self.culprit.verdict)
            return parsed.wrong_elements(self.mlir, self.engine.timeout)
        target = self.culprit.case.config.target
        passes = self.engine.toolchain.upstream_passes(target, self.engine.timeout)
        if self.runs:
            return passes.run_main(test, self._early_passes)
        passes.apply(test, self._early_passes, self.lowers)
        return 0

    def failing_to_compile(self) -> str | None:
        """Return the test, if upstream's passes stop on it as IREE did."""
        test = self._text()
        try:
            self._run(test)
        except Fault as fault:
            if not self.culprit.verdict.shows(fault.status, fault.gist):
                raise
            return test
        return None

    def _before_the_pass(self) -> dict[str, str]:
        """Map each function to the IR that held it before the guilty pass first ran on it."""
        inspector = self.engine.inspect(self.culprit.case.program)
        name = inspector.llvm_conversion if self.culprit.in_llvm else self.culprit.pass_name
        return {
            op.get("sym_name"): snapshot.mlir
            for snapshot in reversed(inspector.before(name, whole_module=False))
            for op in read(snapshot.mlir).walk()
            if op.name == "func.func"
        }

    def _call_dispatches(self) -> Call:
        """Add the program's other dispatches, each as it was before the same pass, and call all."""
        culprit, program = self.culprit, self.culprit.case.program
        host = read(self.engine.lowered(program, Phase.LLVM))
        schedule = schedule_of(host, program.function, culprit.case.arguments)
        if len(schedule.launches) > _MOST_DISPATCHES:
            raise Inexpressible(f"the program has more than {_MOST_DISPATCHES} dispatches")
        by_name = {self.functions[0].original.get("sym_name"): self.functions[0]}
        if others := sorted({launch.function for launch in schedule.launches} - by_name.keys()):
            snapshots = self._before_the_pass()
            for name in others:
                if name not in snapshots:
                    raise Inexpressible(f"the pass does not run on the dispatch {name}")
                by_name[name] = upstream_function(
                    snapshots[name], name, f"kernel{len(by_name) + 1}"
                )
        self.functions = list(by_name.values())
        return call_dispatches(by_name, schedule, culprit.results)

    def giving_wrong_results(self) -> str | None:
        """Return the test, if upstream's passes get it wrong as IREE did.

        A second test accepts only IREE's wrong values. If that one failed too, the first might be
        failing for another reason, such as a mistake in how it was written.
        """
        culprit, case, types = self.culprit, self.culprit.case, self.culprit.results
        if sum(values.size for values in (*case.arguments, *culprit.outputs)) > _MOST_ELEMENTS:
            raise Inexpressible(f"the case has more than {_MOST_ELEMENTS:,} elements")
        if self.functions[0].is_dispatch:
            call = self._call_dispatches()
        else:
            call = call_function(self.functions[0], case.arguments, types, self.whole)

        right = [accepted_bounds(t, index, case.accepted) for index, t in enumerate(types)]
        main = main_text(call, types, right)
        if not self._run(test := self._text(main)):
            return None
        seen = list(map(bounds_around, culprit.outputs))
        repeats = seen and not self._run(self._text(main_text(call, types, seen)))
        if repeats or self._is_right_untransformed(main):
            return test
        raise Inexpressible("the test gives neither right values nor the wrong ones that were seen")

    def _is_right_untransformed(self, main: str) -> bool:
        """Whether the test passes without the schedule, which also shows that it is sound."""
        return False


class WholeAttempt(Attempt):
    """Shows a failure of upstream MLIR itself. The culprit's `before` is the program as it is."""

    whole = True

    def __init__(self, culprit: Culprit, engine: Engine, lit: LitTest) -> None:
        assert isinstance(engine.toolchain, MlirTools), "only LLVM's own tools give a lit test"
        super().__init__(culprit, engine, engine.toolchain)
        self._lit, self._tools = lit, engine.toolchain

    @property
    def pipeline(self) -> str:
        return pipeline([*self._lit.transforms, *self._lit.lowering])

    def _is_right_untransformed(self, main: str) -> bool:
        """A read out of bounds gives other wrong values in the test than it did in the case."""
        plain = WholeAttempt(self.culprit, self.engine, replace(self._lit, transforms=()))
        return bool(self._lit.transforms) and not plain._run(plain._text(main))

    @cached_property
    def _shown(self) -> list[str]:
        *beside, kernel = self.ops
        tag = {"transform.target_tag": Attribute(f'"{self._lit.tag}"')}
        ops = [*beside, replace(kernel, attributes={**kernel.attributes, **tag})]
        generic = "".join(map(printed, ops))
        module = self._tools.optimise(generic, [NO_ALIASES], self.engine.timeout)
        inside = textwrap.dedent("\n".join(module.stdout.strip().splitlines()[1:-1]))
        return [inside or generic, *filter(None, [self._lit.modules.rstrip()])]
