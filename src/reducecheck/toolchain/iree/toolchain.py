"""Answers each question of the toolchain interface with the module here that deals with it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.program import Config, Program
from reducecheck.core.verdict import Verdict
from reducecheck.errors import BadInput
from reducecheck.toolchain.fault import unsupported
from reducecheck.toolchain.inspector import Inspector
from reducecheck.toolchain.interface import (
    SOURCE_NAME,
    Call,
    Phase,
    Reproduction,
    Skip,
    Targets,
    Toolchain,
    UpstreamPasses,
)
from reducecheck.toolchain.iree import compiler, inspector, onnx, reproduction, runner, tracing
from reducecheck.toolchain.iree.flags import flag_name
from reducecheck.toolchain.iree.inspector import IreeInspector
from reducecheck.toolchain.iree.installation import Installation
from reducecheck.toolchain.iree.targets import IreeTargets, find_target
from reducecheck.toolchain.iree.upstream_passes import IreeUpstreamPasses
from reducecheck.toolchain.releases.versions import published_name


class Iree(Installation, Toolchain):
    product = "IREE"
    option = "--iree"
    takes_schedules = False
    forms_dispatches = True

    def is_same(self, other: Toolchain) -> bool:
        if not isinstance(other, Iree):
            return False
        if self.compiler.samefile(other.compiler) and self.runner.samefile(other.runner):
            return True
        identity = self.identity() if self.banner == other.banner else None
        return identity is not None and identity == other.identity()

    def published(self) -> Toolchain:
        """The tools of a stable release state its nightly, whose wheels may be long gone."""
        installed, release = self.find(None, (), ""), published_name(self.version)
        return installed if installed.release == release else self.find(release, (), "")

    @property
    def targets(self) -> Targets:
        return IreeTargets(self)

    def compile(
        self, programs: Sequence[Program], module: Path, timeout: float, skip: Skip
    ) -> None:
        mlir, config = "".join(program.mlir for program in programs), programs[0].config
        if any(own.config.schedule or own.config.pipeline for own in programs):
            raise unsupported("a schedule or a pipeline needs --mlir")
        target = find_target(self, config.target)
        for dtype in sorted(target.lacking if target else ()):
            if re.search(rf"[x< ]{dtype}\b", mlir):
                raise unsupported(f"the target {config.target} has no {dtype}")
        source, flags = module.with_name(SOURCE_NAME), compiler.skipping_flags(self, config, skip)
        source.write_text(mlir, encoding="utf-8")
        quick = Skip.STACK_NAMES in skip
        compiler.compile_file(self, source, config, module, timeout, flags, quick)

    def settings(self, config: Config, skip: Skip) -> list[str] | None:
        return compiler.settings(self, config, skip)

    def require_valid(self, config: Config, timeout: float) -> None:
        compiler.require_valid(self, config, timeout)

    def simpler(self, config: Config, timeout: float) -> Iterator[Config]:
        yield from ()

    def load(
        self, module: Path, programs: Sequence[Program], timeout: float
    ) -> AbstractContextManager[list[Call]]:
        return runner.loaded(self, module, programs, timeout)

    def on_device(self, uri: str) -> Toolchain:
        if not re.fullmatch(r"(vulkan|local-sync|local-task)(://.*)?", uri):
            raise BadInput(f"bad --device {uri!r}; valid: vulkan://..., local-sync or local-task")
        return replace(self, device=uri)

    def standalone(self) -> Toolchain:
        return replace(self, bindings=None)

    def lowered(
        self, source: str | bytes, config: Config, phase: Phase, timeout: float,
        locations: bool = False, file: str = SOURCE_NAME,
    ) -> str:  # fmt: skip
        flags = [f"--compile-to={compiler.STAGES[phase]}", "--mlir-print-op-generic"]
        flags += ["--mlir-print-debuginfo"] if locations else []
        return compiler.lowered(self, source, file, config, flags, timeout)

    def start_of(self, config: Config) -> Phase:
        unchanged = self.starting_at(config, Phase.SOURCE) == config
        return Phase.SOURCE if unchanged else Phase.DISPATCHES

    def starting_at(self, config: Config, phase: Phase) -> Config:
        return compiler.starting_at(config, phase)

    def changes_meaning(self, config: Config) -> bool:
        imports = self.start_of(config) is Phase.SOURCE
        return imports and any(flag_name(flag).startswith("iree-input-") for flag in config.flags)

    def import_onnx(self, model: Path, timeout: float) -> str:
        return onnx.import_onnx(model, timeout)

    def import_portable(self, artifact: str | bytes, timeout: float) -> str:
        return inspector.from_vhlo(self, artifact, timeout)

    def inspect(self, program: Program, timeout: float) -> Inspector:
        return IreeInspector(self, program, timeout)

    def trace(
        self, program: Program, arguments: Sequence[Array], timeout: float
    ) -> Iterator[tuple[str, list[Array]]]:
        return tracing.trace(self, program, arguments, timeout)

    def reproduction(
        self, program: Program, inputs: Mapping[str, Array], outputs: Sequence[Tensor],
        failure: Verdict, timeout: float,
    ) -> Reproduction:  # fmt: skip
        return reproduction.reproduction(self, program, inputs, outputs, failure, timeout)

    def upstream_passes(self, target: str, timeout: float) -> UpstreamPasses:
        return IreeUpstreamPasses(self, Config(target), timeout)
