"""Failing cases with the IR before a named pass, and upstream MLIR to run them on."""

import re
import shutil
from pathlib import Path

import pytest
from bisect_helpers import BUNDLE, WRONG

from reducecheck.core.feed import Witness
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings, job_for
from reducecheck.generate.ids import parse_id
from reducecheck.toolchain import process
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.iree.compiler import flags_for, invoke
from reducecheck.triage.bundle.folder import load_bundle
from reducecheck.triage.case import Case
from reducecheck.triage.upstream import Culprit, reproduce

TO_LLVM = "iree-convert-to-llvm"
LLVM_19 = Path("/usr/lib/llvm-19")
needs_mlir_19 = pytest.mark.skipif(
    not (LLVM_19 / "bin/mlir-opt").exists(), reason="apt-get install mlir-19-tools"
)


def snapshots(toolchain, case, pass_name):
    """The IR before each run of a pass."""
    flags = [*flags_for(toolchain, case.config), f"--mlir-print-ir-before={pass_name}"]
    flags += ["--mlir-print-op-generic", "--mlir-print-local-scope"]
    with process.scratch() as folder:
        (folder / "case.mlir").write_text(case.program.mlir)
        said = invoke(toolchain, folder / "case.mlir", flags, folder / "out", 120).stderr
    return [dump.partition("\n\n")[0] for dump in re.split(r"// -----// IR Dump .*\n", said)[1:]]


def culprit_of(toolchain, case, pass_name, which=-1):
    outcome = case.run(Engine(toolchain, 120))
    before = snapshots(toolchain, case, pass_name)[which]
    return Culprit(case, outcome.verdict, outcome.outputs, pass_name, before)


def kernel_case(kernel_id, pattern="normal"):
    job = job_for(parse_id(kernel_id), Settings(patterns=(pattern,)))
    return Case.of(job, Witness(next(iter(job.feeds())).call(0), []))


def minus_zero_bundle(folder):
    """Copies the released bundle of the -0.0 fault, and adds its upstream reproducer."""
    toolchain = resolve(WRONG)
    found = reproduce(toolchain, culprit_of(toolchain, load_bundle(BUNDLE).case, TO_LLVM), 120)
    assert hasattr(found, "files"), found.summary
    found.write(shutil.copytree(BUNDLE, folder))
    return folder
