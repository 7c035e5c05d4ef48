"""Answers each question of the toolchain interface for upstream MLIR."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import Path

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.program import Config, Program
from reducecheck.core.verdict import Stage, Verdict
from reducecheck.errors import BadInput
from reducecheck.ir import lit
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.identity import digest_of
from reducecheck.toolchain.inspector import Inspector
from reducecheck.toolchain.interface import (
    SOURCE_NAME,
    Call,
    LitTest,
    Phase,
    Reproduction,
    Skip,
    Targets,
    Toolchain,
    UpstreamPasses,
)
from reducecheck.toolchain.upstream import runner
from reducecheck.toolchain.upstream.compiler import compile_programs
from reducecheck.toolchain.upstream.inspector import UpstreamInspector
from reducecheck.toolchain.upstream.lowering import (
    TEMPLATES,
    TOSA,
    library_for,
    lowering_of,
    pipeline,
)
from reducecheck.toolchain.upstream.targets import UpstreamTargets
from reducecheck.toolchain.upstream.tools import DIAGNOSTICS, GENERIC, MlirTools
from reducecheck.toolchain.upstream.transform import INTERPRETER, Transformer, passes_in, respelt

_TAG = "kernel"  # of the function that a lit test's schedule is applied to


@cache
def _own_digest() -> str:
    """The lowering and the server are ours, so a change of this package voids cached modules."""
    ours = (path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".j2"))
    return digest_of(sorted(ours))


class Upstream(MlirTools, Toolchain):
    product = "MLIR"
    option = "--mlir"
    takes_schedules = True
    forms_dispatches = False

    def is_same(self, other: Toolchain) -> bool:
        return isinstance(other, Upstream) and self.opt.samefile(other.opt)

    def published(self) -> Toolchain:
        return self.find(self.version)

    @property
    def targets(self) -> Targets:
        return UpstreamTargets()

    def compile(
        self, programs: Sequence[Program], module: Path, timeout: float, skip: Skip
    ) -> None:
        compile_programs(self, programs, module, timeout, skip)

    def settings(self, config: Config, skip: Skip) -> list[str] | None:
        return [*config.flags, str(skip & Skip.FAILING_PROGRAMS), _own_digest()]

    def require_valid(self, config: Config, timeout: float) -> None:
        flags = [f"--pass-pipeline={pipeline(passes_in(config.pipeline))}", *config.flags]
        if (finished := self.optimise("", flags, timeout)).code != 0:
            DIAGNOSTICS.raise_if_machine_at_fault(finished, Stage.COMPILE)
            said = " ".join(finished.stderr.strip().partition("\n")[0].split())[:300]
            raise BadInput(f"mlir-opt refuses the pipeline or a flag, whatever the program: {said}")

    def simpler(self, config: Config, timeout: float) -> Iterator[Config]:
        passes = passes_in(config.pipeline)
        yield from (replace(config, schedule="") for _ in range(bool(config.schedule)))
        for schedule in Transformer(self, timeout).shorter(config.schedule):
            yield replace(config, schedule=lit.without_schedule(schedule)[1])
        for at in reversed(range(len(passes))):
            rest = passes[:at] + passes[at + 1 :]
            yield replace(config, pipeline=pipeline(rest) if rest else "")

    def load(
        self, module: Path, programs: Sequence[Program], timeout: float
    ) -> AbstractContextManager[list[Call]]:
        return runner.loaded(self, module, programs, timeout)

    def on_device(self, uri: str) -> Toolchain:
        raise BadInput("--device is for IREE; with --mlir, --target says where the code runs")

    def standalone(self) -> Toolchain:
        return self

    def lowered(
        self, source: str | bytes, config: Config, phase: Phase, timeout: float,
        locations: bool = False, file: str = SOURCE_NAME,
    ) -> str:  # fmt: skip
        if phase not in (Phase.SOURCE, Phase.LINALG):
            raise unsupported("upstream MLIR forms no dispatches")
        flags = [*GENERIC, *["--mlir-print-debuginfo"] * locations]
        imports = phase is Phase.LINALG and isinstance(source, str) and "tosa." in source
        flags += [f"--pass-pipeline={pipeline([TOSA])}"] * imports
        if (finished := self.optimise(source, flags, timeout)).code != 0:
            raise DIAGNOSTICS.fault_of(finished, Stage.COMPILE)
        return finished.stdout.replace(f'"{SOURCE_NAME}"', f'"{file}"')

    def start_of(self, config: Config) -> Phase:
        return Phase.SOURCE

    def starting_at(self, config: Config, phase: Phase) -> Config:
        return config

    def changes_meaning(self, config: Config) -> bool:
        return False

    def import_onnx(self, model: Path, timeout: float) -> str:
        raise BadInput(f"upstream MLIR has no importer for {model.name}; check it with --iree")

    def import_portable(self, artifact: str | bytes, timeout: float) -> str:
        raise BadInput("upstream MLIR has no StableHLO; check the file with --iree")

    def inspect(self, program: Program, timeout: float) -> Inspector:
        return UpstreamInspector(Transformer(self, timeout), program)

    def trace(
        self, program: Program, arguments: Sequence[Array], timeout: float
    ) -> Iterator[tuple[str, list[Array]]]:
        yield from ()

    def _lit_test(self, program: Program, timeout: float) -> LitTest:
        """The lowering is chosen for what the transforms make, and for a `main` with loops."""
        config, transformer = program.config, Transformer(self, timeout)
        try:
            (made,) = transformer.transformed(transformer.as_read([program.mlir]), [config])
        except Fault:
            made = ""
        lowered = f"{made if isinstance(made, str) else ''} tensor<"
        first = [f"{INTERPRETER}{{debug-payload-root-tag={_TAG}}}"] * bool(config.schedule)
        passes = [*first, *passes_in(config.pipeline)]
        modules = respelt(self, config.schedule) + library_for(lowered)
        ending = ["symbol-dce"] * (bool(config.schedule) and not library_for(lowered))
        return LitTest(_TAG, modules, passes, [*ending, *lowering_of(lowered)])

    def reproduction(
        self, program: Program, inputs: Mapping[str, Array], outputs: Sequence[Tensor],
        failure: Verdict, timeout: float,
    ) -> Reproduction:  # fmt: skip
        schedule = respelt(self, program.config.schedule)
        files = {"repro.sh": TEMPLATES.get_template("repro.sh.j2").render()}
        files |= {"schedule.mlir": schedule} if schedule else {}
        passes = ["transform-preload-library{transform-library-paths=schedule.mlir}", INTERPRETER]
        passes = passes * bool(schedule) + passes_in(program.config.pipeline)
        shown = shlex.join(["mlir-opt", SOURCE_NAME, f"--pass-pipeline={pipeline(passes)}"])
        commands = [*[shown] * bool(passes), "./repro.sh"]
        return Reproduction(files, commands, True, self._lit_test(program, timeout))

    def upstream_passes(self, target: str, timeout: float) -> UpstreamPasses:
        raise unsupported("its bundles have their lit test already")
