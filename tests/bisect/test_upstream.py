import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from bisect_helpers import BUNDLE, RIGHT, WRONG, Project, script
from upstream_helpers import LLVM_19, TO_LLVM, culprit_of, kernel_case, needs_mlir_19

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.core.program import Program
from reducecheck.core.verdict import Status, Verdict
from reducecheck.ir import custom
from reducecheck.ir.printer import printed
from reducecheck.oracle.accepted import Accepted, View, exactly
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import resolve
from reducecheck.triage.bundle.folder import load_bundle
from reducecheck.triage.case import Case
from reducecheck.triage.upstream import Culprit, NotUpstream, Reproducer, reproduce
from reducecheck.triage.upstream.bounds import accepted_bounds

SYSTEM = "/usr/bin:/bin"


def repro(bundle, tools):
    env = {"PATH": f"{tools}:{SYSTEM}"}
    return subprocess.run([bundle / "upstream/repro.sh"], env=env, capture_output=True).returncode


def mlir_with(folder, edit):
    """MLIR 19, with `edit`, a sed command, applied to what mlir-opt writes."""
    script(folder / "mlir-opt", f'{LLVM_19}/bin/mlir-opt "$@" | sed {shlex.quote(edit)}')
    script(folder / "mlir-cpu-runner", f'exec {LLVM_19}/bin/mlir-cpu-runner "$@"')
    return folder


FIX = "s/dense<-1.401300e-45>/dense<0xFF800000>/"  # the filler of masked lanes becomes -inf


@needs_mlir_19
def test_repro_exits_1_exactly_when_the_fault_shows(upstream_bundle, tmp_path):
    assert repro(upstream_bundle, LLVM_19 / "bin") == 1
    assert repro(upstream_bundle, mlir_with(tmp_path / "fixed", FIX)) == 0
    assert repro(upstream_bundle, mlir_with(tmp_path / "broken", "s/llvm.return/oops/")) == 2
    assert repro(upstream_bundle, tmp_path / "nothing") == 2


def test_the_test_has_nothing_of_irees_and_the_issue_quotes_it(upstream_bundle):
    test = (upstream_bundle / "upstream/test.mlir").read_text()
    assert not re.search(r"iree|hal\.|util\.|assume_alignment", test)
    issue = (upstream_bundle / "upstream/issue.md").read_text()
    assert test in issue and "masked vector.reduction <maximumf>" in issue.splitlines()[0]


@needs_mlir_19
def test_the_run_lines_work_as_lit_would_run_them(upstream_bundle, tmp_path):
    if not (LLVM_19 / "bin/FileCheck").exists():
        pytest.skip("apt-get install llvm-19-tools")
    test = upstream_bundle / "upstream/test.mlir"
    lines = re.findall(r"// RUN: (.*?)\\?$", test.read_text(), re.MULTILINE)
    command = "".join(lines).replace("%s", shlex.quote(str(test)))
    for edit, code in (("", 1), (FIX, 0)):
        mlir_with(tmp_path, edit)
        script(tmp_path / "mlir-runner", f'exec {LLVM_19}/bin/mlir-cpu-runner "$@"')
        env = {"PATH": f"{tmp_path}:{LLVM_19}/bin:{SYSTEM}"}
        assert subprocess.run(["sh", "-c", command], env=env).returncode == code


@needs_mlir_19
def test_replay_and_probe_take_mlir_in_place_of_iree(upstream_bundle, run, tmp_path):
    fixed, drifted = mlir_with(tmp_path / "fixed", FIX), tmp_path / "drifted"
    script(
        mlir_with(drifted, "") / "mlir-opt", '[ $# = 1 ] || { echo "error: expected" >&2; false; }'
    )
    for tools, replayed, probed in ((LLVM_19, 1, 1), (fixed, 0, 0), (drifted, 3, 125)):
        assert run("replay", upstream_bundle, "--mlir", tools).returncode == replayed
        assert run("bisect", "probe", upstream_bundle, "--mlir", tools).returncode == probed


def test_bad_uses_of_mlir_are_refused_in_one_line(upstream_bundle, run, tmp_path):
    for arguments, cause in (
        ([BUNDLE, "--mlir", LLVM_19], "reducecheck blame"),
        ([upstream_bundle, "--mlir", tmp_path], "no mlir-opt"),
        ([upstream_bundle, "--mlir", LLVM_19, "--iree", WRONG], "only one"),
    ):
        done = run("replay", *arguments)
        assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True)


@pytest.mark.thorough
@needs_mlir_19
def test_picks_with_mlir_are_swept_for_harm(upstream_bundle, run, tmp_path):
    project = Project(tmp_path / "llvm")
    project.commit("Start", {"edit": ""})
    fix = project.commit("Fix", {"edit": FIX})
    tools = tmp_path / "build/bin"
    wrapper = (mlir_with(tools, "EDIT") / "mlir-opt").rename(tmp_path / "mlir-opt")
    build = f"sed \"s|EDIT|'$(cat edit)'|\" {wrapper} > {tools}/mlir-opt && chmod +x {tools}/*"
    for base, pick, code in (("HEAD~", fix, 0), ("HEAD", f"revert:{fix}", 1)):
        done = run(
            "bisect", "picks", upstream_bundle, "--repo", project.path, "--build", build,
            "--mlir", tools.parent, "--base", base, "--pick", pick, "--out", tmp_path / "out",
            "--suite", "smoke", "--op", "max", "--shape", "5x37", "--static", "--schedule", "tile4",
        )  # fmt: skip
        assert done.returncode == code, done.stderr
        assert fix[:12] in done.stdout.splitlines()[0] and "newly broken" in done.stdout


def test_bounds_follow_the_oracles_rows_zeros_and_nans():
    values = np.array([[-0.0, np.nan], [1.0, 0.0]], np.float32)
    columns = replace(exactly(values.T.copy()), view=View(axes=(0,)))
    bounds = accepted_bounds(Tensor((2, 2), DTYPES["f32"]), 0, [columns])
    np.testing.assert_array_equal(bounds.lo, values.reshape(-1))
    assert bounds.nan.tolist() == [False, True, False, False]
    assert bounds.minus_zero.tolist() == [True, False, False, False]
    assert bounds.plus_zero.tolist() == [False, False, False, True]


def tensor_culprit(body, outputs):
    """A function of [1, 2] whose right result is [2, 4], which IREE is said to have got wrong."""
    mlir = f"""func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {{
      %y = {body}
      return %y : tensor<2xf32>
    }}"""
    case = replace(
        kernel_case("sum.addf.f32.2.ax0"), program=Program(mlir, "f"),
        types=(Tensor((2,), DTYPES["f32"]),), accepted=(exactly(np.array([[2.0], [4.0]])),),
    )  # fmt: skip
    case.feed.arguments[0][0] = [1, 2]
    before = printed(custom.parse(mlir))
    return Culprit(case, Verdict(Status.MISMATCH), [np.float32(outputs)], "iree-fuse", before)


@needs_mlir_19
def test_a_fault_is_claimed_only_if_upstream_gives_the_wrong_values_that_iree_gave():
    def answer(op, outputs):
        culprit = tensor_culprit(f"{op} %x, %x : tensor<2xf32>", outputs)
        return reproduce(resolve(None), culprit, 60, resolve(None, mlir=str(LLVM_19)))

    own = answer("arith.addf", [1, 4])
    assert own == NotUpstream(
        "iree-fuse is IREE's own: upstream passes alone get this case right.", True
    )
    assert isinstance(answer("arith.mulf", [1, 4]), Reproducer)
    assert "neither right values nor the wrong ones" in answer("arith.mulf", [7, 4]).summary


def test_what_could_not_be_tried_is_said(wrapped):
    on_flow = tensor_culprit("flow.tensor.clone %x : tensor<2xf32>", [1, 4])
    said = reproduce(resolve(None), on_flow, 60)
    assert not said.tried and "IREE's own" in said.summary and "flow.tensor.clone" in said.summary
    plain = tensor_culprit("arith.addf %x, %x : tensor<2xf32>", [1, 4])
    said = reproduce(resolve(str(wrapped())), plain, 60)
    assert not said.tried and "no iree-opt" in said.summary
    drifted = plain.before.replace('"arith.addf"', '"iree_tensor_ext.dispatch.tensor.load"')
    said = reproduce(resolve(None), replace(plain, before=drifted), 60)
    assert not said.tried and "not understood" in said.summary


@pytest.mark.slow
@needs_mlir_19
def test_an_upstream_pass_that_fails_is_reproduced_without_a_runner(tmp_path):
    mlir = """func.func @f(%x: f32) -> f32 {
      %r = affine.parallel (%i) = (0) to (8) reduce ("assign") -> f32 { affine.yield %x : f32 }
      return %r : f32
    }"""
    toolchain, before = resolve("3.10.0"), printed(custom.parse(mlir))
    case = Case(Program(mlir, "f"))
    with pytest.raises(Fault) as fault:
        toolchain.upstream_passes("host", 60).apply(before, ["lower-affine"], lower_vectors=False)
    culprit = Culprit(case, fault.value.verdict(), [], "lower-affine", before)
    reproduce(toolchain, culprit, 60).write(tmp_path)
    script(tmp_path / "own/mlir-opt", f'exec "{toolchain.compiler.with_name("iree-opt")}" "$@"')
    script(tmp_path / "fixed/mlir-opt", "true")
    assert (repro(tmp_path, tmp_path / "own"), repro(tmp_path, tmp_path / "fixed")) == (1, 0)
    assert reproduce(toolchain, replace(culprit, pass_name="cse"), 60).tried


@pytest.mark.slow
@needs_mlir_19
@pytest.mark.parametrize(
    ("release", "kernel", "pattern"),
    [
        (WRONG, "max.maximumf.bf16.5x37.ax1", "negative"),
        (WRONG, "softmax.maximumf.f32.5x37.ax1.dyn", "far"),  # two dispatches
        ("20240828.999", "max.maximumf.f32.70x9.ax1.dyn", "negative"),  # several workgroups
    ],
)
def test_other_forms_of_the_fault_fail_on_mlir_19(release, kernel, pattern, tmp_path):
    toolchain = resolve(release)
    culprit = culprit_of(toolchain, kernel_case(kernel, pattern), TO_LLVM, 0)
    reproduce(toolchain, culprit, 120).write(tmp_path)
    assert repro(tmp_path, LLVM_19 / "bin") == 1
    assert repro(tmp_path, mlir_with(tmp_path / "fixed", FIX)) == 0


@pytest.mark.slow
@needs_mlir_19
@pytest.mark.parametrize(
    ("kernel", "pass_name", "which"),
    [
        ("argmax.i64.f32.5x37.ax1.dyn", TO_LLVM, -1),
        ("minmax.maximumf.f16.5x37.ax1", TO_LLVM, -1),
        ("and.andi.i1.5x37.ax1", TO_LLVM, -1),
        ("sum.addf.f32.5x37.ax1", "iree-codegen-generic-vectorization", -1),
        ("sum.addf.f32.5x37.ax0.dyn", "canonicalize", 0),
    ],
)
def test_right_code_is_never_claimed_and_wrong_bounds_are_noticed(kernel, pass_name, which):
    toolchain = resolve(RIGHT)
    culprit = culprit_of(toolchain, kernel_case(kernel), pass_name, which)
    assert culprit.verdict.status is Status.PASS
    culprit = replace(culprit, verdict=Verdict(Status.MISMATCH))
    for mlir in (None, resolve(None, mlir=str(LLVM_19))):
        assert reproduce(toolchain, culprit, 120, mlir).tried
    first = culprit.case.accepted[0]
    shifted = Accepted(first.expected, 900, 999, view=first.view)
    misled = replace(culprit, case=replace(culprit.case, accepted=(shifted,)))
    assert isinstance(reproduce(toolchain, misled, 120, mlir), Reproducer)


@pytest.mark.slow
def test_the_fixed_release_passes_the_test_and_mlir_21_fails_it(upstream_bundle, tmp_path):
    case = load_bundle(BUNDLE).case
    test = (upstream_bundle / "upstream/test.mlir").read_text()
    assert resolve(RIGHT).upstream_passes(case.config.target, 120).run_main(test, []) == 0
    if not shutil.which("micromamba"):
        pytest.skip("MLIR 21 is installed with micromamba")
    create = ["micromamba", "create", "-qy", "-p", tmp_path / "21", "-c", "conda-forge"]
    subprocess.run([*create, "mlir=21.1.8"], check=True)
    assert repro(upstream_bundle, tmp_path / "21/bin") == 1
