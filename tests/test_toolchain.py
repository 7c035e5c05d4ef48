"""Finding, installing and running real toolchains."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.engine.batch import Batcher, run_alone
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.toolchain.cache import ModuleCache
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.machine import HOST_ARCH
from reducecheck.toolchain.releases.versions import release_key
from reducecheck.triage.case import Case

# Between them: every template, type, producer, placement and consumer.
ASSORTED = [
    "max.maximumf.bf16.5x37.ax1.dyn.pre-slice1+reverse1.at-body.post-subtract",
    "min.select.f16.37x5.ax0.init-value.pre-narrow.post-cast",
    "minmax.maxsi+reduce.i1.4x3.ax1.post-concat",
    "minmax.maximumnumf.f32.9.ax0.pre-negate.post-concat-reversed",
    "sum.addf.f32.5x37.ax1.pre-widen-bf16+scale.at-inplace",
    "prod.muli.i8.5x4x5.ax0_2.dyn.pre-pad+transpose.at-body",
    "xor.xori.i64.3x0.ax1",
    "argmin.first.f32.5x37.ax1.pre-widen+abs.at-body",
    "argmax.pair.f32.6x9.ax1.pre-matmul+mask",
    "logsumexp.maxnumf.f32.3x4x5.ax1",
    "log_softmax.maximumf.bf16.5x37.ax1",
    "softmax.linalg.f32.5x37.ax1.pre-mask",
]


@pytest.mark.thorough
def test_both_runners_pass_every_kind_of_kernel(tmp_path):
    fast, kernels = resolve(None), [parse_id(name) for name in ASSORTED]
    assert fast.bindings
    batchers = (
        Batcher(toolchain, Settings(), ModuleCache.temporary(toolchain, tmp_path))
        for toolchain in (fast, replace(fast, bindings=None))
    )
    verdicts = [{r.id: r.verdict for r in batcher(kernels)} for batcher in batchers]
    assert {name: str(verdict) for name, verdict in verdicts[0].items()} == dict.fromkeys(
        ASSORTED, "pass"
    )
    assert verdicts[0] == verdicts[1]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("release", "name", "symptom"),
    [
        ("20231004.665", "min.minimumf.f32.5x37.ax1", "stuck-at-largest"),
        ("3.12.0", "max.maximumf.bf16.5x37.ax1", "stuck-at-minus-zero"),
        (None, "sum.addf.f32.4x8.ax1.init-carried", "input-changed"),
    ],
)
def test_both_runners_fail_alike(release, name, symptom):
    fast = resolve(release)
    one, other = (
        run_alone(t, parse_id(name), Settings()).verdict
        for t in (fast, replace(fast, bindings=None))
    )
    assert one == other and one.shows(one.status, symptom)


def test_both_runners_name_a_negative_extent():
    name = "onnx.maxpool.maxpool.f32.1x3x7x8.dyn-all.opset-19.window-3x2.stride-2.pad-0_1x1_0"
    fast = resolve(None)
    for toolchain in (fast, replace(fast, bindings=None)):
        verdict = run_alone(toolchain, parse_id(name), Settings()).verdict
        assert verdict.symptom == "a result has a negative extent"


def test_an_overwritten_argument_is_named():
    result = run_alone(resolve(None), parse_id("sum.addf.f32.4x8.ax1.init-carried"), Settings())
    assert str(result.verdict.example).startswith("argument 1 after the call [0]: expected 0.0")


@pytest.mark.parametrize("target", ["aarch64-neon", "aarch64-sve"])
def test_arm_code_is_really_run(target):
    result = run_alone(
        resolve(None), parse_id(f"max.maximumf.f32.5x37.ax1.cpu-{target}"), Settings()
    )
    assert str(result.verdict) == "pass" and result.verdict.checks


@pytest.mark.skipif(HOST_ARCH == "aarch64", reason="runs natively")
def test_without_qemu_arm_is_unsupported_and_says_how_to_get_it(cli, tmp_path):
    for tool in ("ldd", "rm"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    done = cli("replay", "max.maximumf.f32.5x37.ax1.cpu-aarch64-neon", env={"PATH": str(tmp_path)})
    assert done.returncode == 3 and "apt-get install qemu-user" in done.stdout


def test_every_form_of_folder(tmp_path):
    real = resolve(None)
    venv = resolve(sys.prefix)
    assert (venv.compiler, venv.release, bool(venv.bindings)) == (real.compiler, real.release, True)
    for place in ("build/tools", "install/bin", "plain"):
        (tmp_path / place).mkdir(parents=True)
        for tool in (real.compiler, real.runner):
            (tmp_path / place / tool.name).symlink_to(tool)
        found = resolve(str(tmp_path / Path(place).parts[0]))
        assert (found.compiler, found.bindings) == (tmp_path / place / "iree-compile", None)
    with pytest.raises(BadInput, match="no iree-compile"):
        resolve(str(tmp_path))


def test_identity_follows_the_library_and_not_the_stub(tmp_path):
    real = resolve(None)
    for file in (real.compiler, real.runner, real.compiler.with_name("libIREECompiler.so")):
        shutil.copy(file, tmp_path)
    before = resolve(str(tmp_path))
    identity = before.identity()
    with (tmp_path / "libIREECompiler.so").open("ab") as library:
        library.write(b"a cherry-pick")
    after = resolve(str(tmp_path))
    assert after.banner == before.banner
    assert identity and after.identity() not in (identity, None)
    (tmp_path / "libIREECompiler.so").unlink()


def test_concurrent_installs_after_an_interrupted_one_leave_one_whole_entry(cli, tmp_path):
    env = {"REDUCECHECK_CACHE": str(tmp_path)}
    (tmp_path / "toolchains/.3.12.0.partial/iree").mkdir(parents=True)
    assert not cli("toolchains", env=env).stdout
    command = [
        sys.executable,
        "-m",
        "reducecheck",
        "replay",
        "max.maxnumf.f32.4.ax0",
        "--iree",
        "3.12.0",
    ]
    children = [subprocess.Popen(command, env={**os.environ, **env}) for _ in range(2)]
    assert [child.wait() for child in children] == [0, 0]
    assert [line.split()[0] for line in cli("toolchains", env=env).stdout.splitlines()] == [
        "3.12.0"
    ]
    assert cli("toolchains", "--remove", "../toolchains", env=env).returncode == 2
    assert cli("toolchains", "--remove", "3.12.0", env=env).returncode == 0
    assert not [entry for entry in (tmp_path / "toolchains").iterdir() if entry.is_dir()]


def test_an_unpublished_release_is_bad_input(cli, tmp_path):
    done = cli("sweep", "--iree", "3.0.77", env={"REDUCECHECK_CACHE": str(tmp_path)})
    assert done.returncode == 2 and "3.0.77 is not published" in done.stderr


def test_releases_order_across_the_change_of_numbering():
    ordered = ["20231004.665", "20241104.1068", "2.9.0", "3.9.0", "3.10.0rc20260101", "3.10.0"]
    assert sorted(set(ordered), key=release_key) == ordered


MISBEHAVING = """
func.func @f(%x: tensor<4xi64>) -> tensor<4xi64> {
  %empty = tensor.empty() : tensor<4xi64>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%x : tensor<4xi64>) outs(%empty : tensor<4xi64>) {
  ^bb0(%a: i64, %unused: i64):
    %n = arith.index_cast %a : i64 to index
    BODY
    linalg.yield %v : i64
  } -> tensor<4xi64>
  return %r : tensor<4xi64>
}
"""
WILD_READ = "%v = tensor.extract %x[%n] : tensor<4xi64>"
LONG_LOOP = """
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %v = scf.for %j = %zero to %n step %one iter_args(%s = %a) -> i64 {
      %square = arith.muli %s, %s : i64
      %next = arith.addi %square, %a : i64
      scf.yield %next : i64
    }
"""


@pytest.mark.thorough
@pytest.mark.parametrize(("body", "status"), [(WILD_READ, "crash"), (LONG_LOOP, "timeout")])
def test_the_worker_outlives_a_kernel_that_crashes_or_hangs(body, status):
    toolchain, program = resolve(None), Program(MISBEHAVING.replace("BODY", body), "f")

    def call(module, value, timeout):
        case = Case(
            program, Feed.single([np.full(4, value)], "test"), (Tensor((4,), DTYPES["i64"]),)
        )
        return Engine(toolchain, timeout).judge(case.job, module).verdict

    with Engine(toolchain, 120).compiled(program) as module:
        stopped = call(module, 2**50, 2 if status == "timeout" else 120)
        assert (stopped.status, stopped.stage) == (status, "run")
        assert call(module, 1, 120).status == "pass"
