"""Limits, stale reports, and files as people keep them."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

import reducecheck
from reducecheck.generate.ids import parse_id
from reducecheck.load.flagfile import read_flagfile
from reducecheck.toolchain.find import resolve

MAXIMUM = "--op max --variant maximumf --dtype f32 --init identity --static --no-shrink --jobs 1"
SUBTRACT = """
func.func @f(%first: tensor<3xf32>, %second: tensor<3xf32>) -> tensor<3xf32> {
  %r = arith.subf %first, %second : tensor<3xf32>
  return %r : tensor<3xf32>
}
"""
A, B = np.float32([5, 7, 9]), np.float32([1, 2, 3])
LOOP = """
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %yes = arith.constant true
  %r = scf.while (%a = %x) : (tensor<4xf32>) -> tensor<4xf32> {
    scf.condition(%yes) %a : tensor<4xf32>
  } do {
  ^bb0(%b: tensor<4xf32>):
    %next = arith.addf %b, %x : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
"""


def kernel(name, function="f"):
    return parse_id(name).program(function).mlir


def streamed(folder):
    with (folder / "both.npy").open("wb") as file:
        np.save(file, A)
        np.save(file, B)
    return folder / "both.npy"


def npz(folder, *arrays, **named):
    np.savez(folder / "all.npz", *arrays, **named)
    return [str(folder / "all.npz")]


def safetensors(folder, **named):
    save_file(named, folder / "all.safetensors")
    return [folder / "all.safetensors"]


def raw(folder):
    np.concatenate([A, B]).tofile(folder / "both.bin")
    return [f"3xf32={mark}{folder / 'both.bin'}" for mark in "@+"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda at: npz(at, A, B),
        lambda at: npz(at, second=B, first=A),
        lambda at: safetensors(at, second=B, first=A),
        lambda at: safetensors(at, input10=B, input9=A),
        lambda at: [f"*{streamed(at)}"],
        lambda at: [f"{mark}{streamed(at)}" for mark in "@+"],
        lambda _: ["3xf32=+5 7 9", "&3xf32=[1,2,3]"],
        raw,
    ],
)
def test_each_way_to_keep_tensors_gives_them_to_the_right_arguments(saved, tmp_path):
    np.testing.assert_array_equal(reducecheck.evaluate(SUBTRACT, saved(tmp_path))[0], A - B)


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (lambda at: safetensors(at, left=A, right=B), "has no order"),
        (lambda at: npz(at, first=A, other=B), "has first, but not second"),
        (lambda at: npz(at, A), "2 arguments"),
    ],
)
def test_tensors_that_could_go_either_way_are_refused(saved, said, tmp_path):
    with pytest.raises(reducecheck.BadInput, match=said):
        reducecheck.evaluate(SUBTRACT, saved(tmp_path))


def test_a_model_in_a_cache_of_links_is_read_with_its_names(tmp_path):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3]) for name in "xy")
    nodes, weights = [helper.make_node("Sub", ["x", "w"], ["y"])], [numpy_helper.from_array(B, "w")]
    graph = helper.make_graph(nodes, "g", [x], [y], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir(), snapshot.mkdir()
    onnx.save(
        model, blobs / "m.onnx", save_as_external_data=True, location="data", size_threshold=0
    )
    for number, name in enumerate(("m.onnx", "data")):
        (snapshot / name).symlink_to((blobs / name).rename(blobs / str(number)))
    both = npz(tmp_path, y=A - B, x=A)
    assert reducecheck.check(snapshot / "m.onnx", both, both, shrink=False).ok


@pytest.mark.thorough
def test_parts_that_repeat_a_name_are_each_checked(tmp_path):
    parts = [f"module {{\n{kernel(f'{op}.f32.2x3.ax1')}}}\n" for op in ("max.maxnumf", "sum.addf")]
    (tmp_path / "lit.mlir").write_text("// -----\n".join(parts))
    report = reducecheck.check(tmp_path / "lit.mlir")
    lines = [1, parts[0].count("\n") + 2]
    assert report.ok and [own.id for own in report.results] == [
        f"@f in lit.mlir:{n}" for n in lines
    ]


def test_a_comment_may_follow_a_flag(tmp_path):
    (tmp_path / "flags").write_text('--a=1  # why\n--b="x # y" // because\n--c=http://d\n')
    assert read_flagfile(tmp_path / "flags") == ("--a=1", "--b=x # y", "--c=http://d")


def test_a_misspelt_value_is_the_users():
    flag = "--iree-llvmcpu-target-cpu=znver44"
    with pytest.raises(reducecheck.BadInput, match="znver44"):
        reducecheck.check(SUBTRACT, flags=flag)
    with pytest.raises(reducecheck.BadInput, match="znver44"):
        reducecheck.sweep("smoke", flag=flag)


def test_a_huge_tensor_is_refused_in_plain_words():
    with pytest.raises(reducecheck.BadInput, match="past the limit"):
        reducecheck.check(SUBTRACT.replace("3xf32", "100000x100000xf32"))


@pytest.mark.thorough
def test_an_endless_loop_is_refused_in_plain_words():
    # The compile has the same limit, and must finish within it on a busy machine.
    with pytest.raises(reducecheck.CannotCheck, match="runs too long"):
        reducecheck.check(LOOP, ["4xf32=1"], timeout=10)


def test_a_compiler_that_runs_out_of_memory_is_no_finding(wrapped):
    starved = wrapped('echo "LLVM ERROR: out of memory" >&2; kill -ABRT $$')
    with pytest.raises(reducecheck.CannotCheck, match="out of memory"):
        reducecheck.check(SUBTRACT, iree=starved)


def says_it_passed(out):
    report = json.loads((out / "report.json").read_text())
    return report["run"]["complete"] or "<error" not in (out / "junit.xml").read_text()


@pytest.mark.thorough
@pytest.mark.parametrize("mistake", [["--input", "missing.npy"], ["--no-such-option"]])
def test_a_refused_check_leaves_no_green_report(cli, tmp_path, mistake):
    (tmp_path / "f.mlir").write_text(SUBTRACT)
    out = tmp_path / "out"
    assert cli("check", tmp_path / "f.mlir", "--out", out).returncode == 0 and says_it_passed(out)
    assert cli("check", tmp_path / "f.mlir", *mistake, "--out", out).returncode == 2
    assert not says_it_passed(out)


@pytest.mark.thorough
def test_a_killed_rerun_keeps_the_bundles_and_its_litter_is_cleared(sweep, wrapped, tmp_path):
    options, out = f"{MAXIMUM} --shape 5x37 --target x86-64-v3", tmp_path / "out"
    [finding] = sweep(f"{options} --iree 3.12.0", out=out).report["findings"]
    hanging, env = wrapped(f"touch {tmp_path}/begun; sleep 60"), {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "reducecheck", "sweep", *options.split(), "--out", out]
    child = subprocess.Popen([*command, "--iree", hanging], env={**os.environ, **env})
    while not (tmp_path / "begun").exists() and child.poll() is None:
        time.sleep(0.05)
    child.send_signal(signal.SIGKILL)
    child.wait()
    assert (out / finding["bundle"] / "repro.sh").exists() and not says_it_passed(out)
    (tmp_path / "reducecheck-dead").mkdir()
    (tmp_path / "reducecheck-dead/.in-use").touch()
    assert subprocess.run(command, env={**os.environ, **env}).returncode == 0
    assert not (out / "findings").exists() and not (tmp_path / "reducecheck-dead").exists()


@pytest.mark.thorough
def test_a_changed_linker_is_not_hidden_by_the_cache(sweep, tmp_path):
    linker, real = tmp_path / "lld", resolve(None).compiler.with_name("iree-lld")
    env = {
        "IREE_LLVM_EMBEDDED_LINKER_PATH": str(linker), "REDUCECHECK_MODULE_CACHE_MB": "100",
        "REDUCECHECK_CACHE": str(tmp_path / "cache"),
    }  # fmt: skip
    codes = []
    for script in (f'exec {real} "$@"', "exit 1"):
        linker.write_text(f"#!/bin/sh\n{script}\n")
        linker.chmod(0o755)
        codes.append(sweep(f"{MAXIMUM} --shape 4 --target generic", env=env).returncode)
    assert codes[0] == 0 != codes[1]
