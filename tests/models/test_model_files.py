"""What engineers pass around: weights in files, flag files, .onnx files and dumps."""

import json
import subprocess

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import reducecheck
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.load.flagfile import read_flagfile
from reducecheck.toolchain.find import resolve

SCALED = """util.global private @w = #flow.parameter.named<"net"::"w"> : tensor<4xf32>
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = util.global.load @w : tensor<4xf32>
  %y = arith.mulf %x, %w : tensor<4xf32>
  return %y : tensor<4xf32>
}"""
X = np.array([1, 2, 3, 4], np.float32)


@pytest.fixture
def weights(tmp_path):
    path = tmp_path / "lr=0.1 run.safetensors"
    save_file({"w": X + 1}, path)
    return path


def test_weights_reach_the_oracle_and_both_runners(weights, wrapped):
    (result,) = reducecheck.evaluate(SCALED, X, parameters=f"net={weights}")
    assert result.tolist() == [2, 6, 12, 20]
    for iree in (None, wrapped()):
        assert reducecheck.check(SCALED, X, result, parameters=f"net={weights}", iree=iree).ok


def test_weights_that_are_missing_or_unfit_are_named(weights, tmp_path):
    save_file({"w": X[:3]}, short := tmp_path / "short.safetensors")
    (broken := tmp_path / "broken.irpa").write_bytes(b"not an archive" * 20)
    for given, cause in [
        ((), "weights that were not given: net::w; pass --parameters net=FILE"),
        (weights, "under another scope"),
        (f"net={short}", "net::w is 4xf32, but its file has 12 bytes"),
        (f"net={broken}", "cannot read .*broken.irpa"),
        (f"net={tmp_path}/none.irpa", "there is no file"),
    ]:
        with pytest.raises(BadInput, match=cause):
            reducecheck.check(SCALED, X, parameters=given)


@pytest.mark.slow
def test_a_bundle_that_needs_weights_carries_them(weights, wrapped, tmp_path, cli):
    iree = wrapped('sed -i s/arith.mulf/arith.addf/ "$source"')
    out = tmp_path / "out"
    report = reducecheck.check(
        SCALED, X, parameters=f"net={weights}", iree=iree, shrink=False, out=out
    )
    weights.unlink()
    bundle = out / report.findings[0].bundle
    assert cli("replay", bundle, "--iree", iree).returncode == 1
    assert cli("replay", bundle).returncode == 0
    assert subprocess.run([bundle / "repro.sh"], capture_output=True).returncode == 0
    assert "--parameters=net=weights0.safetensors" in (bundle / "issue.md").read_text()


def test_a_flagfile_as_people_save_it(tmp_path):
    text = '\ufeff# mine\r\n\r\n  --iree-opt-level=O2 \r\n--a="b c"\r\n// gone\r\n--plain'
    (path := tmp_path / "flags").write_text(text, newline="")
    assert read_flagfile(path) == ("--iree-opt-level=O2", "--a=b c", "--plain")


@pytest.mark.parametrize("line", ["model.mlir", "--a --b", "--a=1 --b=2", "--a=1 \\"])
def test_a_flagfile_with_something_else_on_a_line(tmp_path, line):
    (path := tmp_path / "flags").write_text(f"--fine\n{line}\n")
    with pytest.raises(BadInput, match="flags:2: expected one flag"):
        read_flagfile(path)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs"])
def test_a_file_that_is_not_onnx(tmp_path, content):
    (path := tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(BadInput, match="is not an ONNX model"):
        reducecheck.check(path)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["20240621.931", "3.14.0"])
@pytest.mark.parametrize("model", ["layers", "loop"])
def test_whatever_a_release_dumps_can_be_checked(release, model, request, tmp_path, cli):
    source, flow = request.path.with_name(f"{model}.mlir"), tmp_path / "flow.mlir"
    command = [resolve(release).compiler, source, "--iree-hal-target-backends=llvm-cpu"]
    dump = [
        f"--iree-hal-dump-executable-{kind}-to={tmp_path}" for kind in ("sources", "benchmarks")
    ]
    subprocess.run([*command, *dump, "-o", tmp_path / "m.vmfb"], check=True)
    subprocess.run([*command, "--compile-to=flow", "-o", flow], check=True)
    given = ["9x9xf32=1", "9x9xf32=-1"] if model == "layers" else ["3x5xf32=1", "i32=2"]
    whole = reducecheck.check(flow, given, iree=release, shrink=False)
    # These inputs hide the old release's wrong max, but a probe shows it.
    assert whole.ok == (release == "3.14.0")
    assert whole.ok or whole.findings
    assert all("is stuck at -0.0" in finding.title for finding in whole.findings)
    dumps = sorted(tmp_path.glob("*dispatch_2*.mlir"))
    assert dumps
    for file in dumps:
        done = cli(
            "check", file, "--iree", release, "--target=generic", "--no-shrink", cwd=tmp_path
        )
        report = json.loads((tmp_path / "reducecheck-out/report.json").read_text())
        assert done.returncode in (0, 1), done.stderr  # the old release has a wrong max
        assert report["kernels"][0]["checks"]
        assert release != "3.14.0" or not report["findings"]


def test_evaluate_takes_types_that_the_runtime_does_not():
    mlir = """func.func @f(%x: tensor<2xf8E4M3FN>) -> tensor<2xi4> {
      %y = arith.fptosi %x : tensor<2xf8E4M3FN> to tensor<2xi4>
      return %y : tensor<2xi4>
    }"""
    values = np.array([-3.5, 7], ml_dtypes.float8_e4m3fn)
    assert reducecheck.evaluate(mlir, values)[0].tolist() == [-3, 7]
    with pytest.raises(CannotCheck, match="argument 0 is tensor<2xf8E4M3FN>"):
        reducecheck.check(mlir, values)
