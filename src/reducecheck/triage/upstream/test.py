"""Runs a bundle's upstream/test.mlir with upstream's own tools, as its RUN lines say."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.verdict import Stage, Status, Symptom, Verdict
from reducecheck.errors import BadInput
from reducecheck.files import read_text
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.interface import Toolchain
from reducecheck.toolchain.process import Finished
from reducecheck.toolchain.upstream.tools import DIAGNOSTICS, MlirTools

FOLDER, TEST = "upstream", "test.mlir"
RUNNER_FLAGS = ("-e", "main", "-entry-point-result=i32")
_WRONG = "wrong elements"
_RUN = re.compile(r"^// RUN:(.*?)\\?\s*$", re.MULTILINE)


def _cannot(what: str, finished: Finished, stage: Stage) -> Fault:
    said = " ".join(finished.stderr.strip().partition("\n")[0].split())[:300]
    return unsupported(f"{what}: {said or f'exit {finished.code}'}", stage, finished.stderr)


@dataclass(frozen=True)
class UpstreamTest:
    name: str
    mlir: str
    pipeline: str
    runner_flags: tuple[str, ...] | None  # None if the fault is that the passes fail
    recorded: Verdict | None = None  # how it fails where the fault is present

    @property
    def title(self) -> str:
        return f"the upstream test of {self.name}"

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.mlir.encode()).hexdigest()[:16]

    def run(self, tools: Toolchain, timeout: float) -> Verdict:
        assert isinstance(tools, MlirTools), "--mlir chooses both the test and the tools"
        try:
            wrong = self.wrong_elements(tools, timeout)
        except Fault as fault:
            return fault.verdict()
        if wrong:
            return Verdict(Status.MISMATCH, 1, 1, (Symptom(_WRONG, wrong),), Stage.RUN)
        return Verdict(Status.PASS, 1)

    def wrong_elements(self, tools: MlirTools, timeout: float) -> int:
        """Return what `main` returns, or raise a Fault.

        A test that these tools cannot read or link is `unsupported`: MLIR's syntax drifts, and that
        is not the fault.
        """
        with process.scratch() as folder:
            lowered = folder / "lowered.mlir"
            finished = tools.optimise(self.mlir, [f"--pass-pipeline={self.pipeline}"], timeout)
            if finished.code != 0:
                fault = DIAGNOSTICS.fault_of(finished, Stage.COMPILE)
                sought = self.recorded and self.recorded.shows(fault.status, fault.gist)
                if fault.status is Status.COMPILE_ERROR and not sought:
                    raise _cannot("this mlir-opt cannot lower the test", finished, Stage.COMPILE)
                raise fault
            if self.runner_flags is None:
                return 0
            lowered.write_text(finished.stdout, encoding="utf-8")
            finished = tools.run(lowered, self.runner_flags, timeout)
        if finished.code is None or finished.signal:
            raise DIAGNOSTICS.fault_of(finished, Stage.RUN)
        if finished.code or not re.fullmatch(r"\d{1,10}", finished.stdout.strip()):
            raise _cannot("this runner cannot run the test", finished, Stage.RUN)
        return int(finished.stdout)


def parse_test(name: str, mlir: str, recorded: Verdict | None) -> UpstreamTest:
    """Read the pipeline and the runner's flags from the RUN lines. No command in them is run.

    `recorded` is how IREE failed.
    """
    command = " ".join(_RUN.findall(mlir))
    passes = re.search(r"--pass-pipeline='([^']*)'", command)
    if not passes:
        raise BadInput(f"{name} has no RUN line with --pass-pipeline='...'")
    pipeline = re.sub(r",\s+", ",", passes[1])
    if not re.search(r"\| +mlir-(cpu-)?runner\b", command):
        return UpstreamTest(name, mlir, pipeline, None, recorded)
    flags = (*RUNNER_FLAGS, *re.findall(r" (-O[0-3])\b", command))
    wrong = Verdict(Status.MISMATCH, symptoms=(Symptom(_WRONG),))
    return UpstreamTest(name, mlir, pipeline, flags, wrong)


def load_upstream_test(bundle: str, recorded: Verdict | None) -> UpstreamTest:
    path = Path(bundle, FOLDER, TEST)
    if not path.is_file():
        raise BadInput(
            f"--mlir needs a bundle with {FOLDER}/{TEST}, and {bundle} has none; "
            "`reducecheck blame` writes one where upstream passes show the fault"
        )
    test = parse_test(str(path), read_text(path), recorded)
    return replace(test, name=bundle)
