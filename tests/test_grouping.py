"""Several real faults in one sweep must each get a finding of their own."""

from reducecheck.engine.batch import run_alone
from reducecheck.engine.job import Settings
from reducecheck.generate.ids import parse_id
from reducecheck.toolchain.find import resolve
from reducecheck.triage.evidence import findings_of

# On 3.10.0. A kernel that reads the wrong elements also shows the symptoms of the other faults.
MISREAD = {f"{op}.f32.3x3x4.ax2.pre-slice2+reverse2" for op in ("min.minimumf", "sum.addf")}
MISPLACED_MASK = {"softmax.linalg.f32.24x24.ax1.pre-matmul+mask.with-data-tiling"}
RAGGED_TAIL = {"min.minimumf.f32.5x37.ax1"}
PASSING = {
    "min.minimumf.f32.3x3x4.ax2",
    "sum.addf.f32.3x3x4.ax2",
    "softmax.linalg.f32.24x24.ax1.pre-matmul+mask",
}


def test_a_kernel_with_every_symptom_does_not_join_other_faults():
    toolchain, faults = resolve("3.10.0"), [MISREAD, MISPLACED_MASK, RAGGED_TAIL]
    results = [run_alone(toolchain, parse_id(name), Settings()) for name in PASSING.union(*faults)]
    assert sorted(f.kernels for f in findings_of(results)) == sorted(
        tuple(sorted(fault)) for fault in faults
    )
