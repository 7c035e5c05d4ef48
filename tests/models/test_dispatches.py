"""Finding where a model goes wrong, with faults planted at each stage by a wrapper compiler."""

import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import reducecheck
from reducecheck.core.dispatch import Standing

LAYERS, LOOP = (Path(__file__).parent / f"{name}.mlir" for name in ("layers", "loop"))
INPUTS = list(np.random.default_rng(0).normal(size=(2, 9, 9)).astype(np.float32))
LOOP_INPUTS = [INPUTS[0][:3, :5], np.array(3, np.int32)]
RIGHT, WRONG = Standing.RIGHT, Standing.WRONG
MAX_TO_MIN = "s/arith.maximumf/arith.minimumf/"
ONLY_WHOLE_COMPILES = 'case "$*" in *--compile-to=*) exec "$real" "$@";; esac\n'


def in_executables(script):
    """A fault of code generation: it reaches a dispatch in whichever program it is compiled."""
    flag = shlex.quote(f"--iree-hal-preprocess-executables-with=sed {script}")
    return f'set -- "$@" {flag}'


def after_flow(script):
    """A fault of the stages that follow dispatch creation."""
    return ONLY_WHOLE_COMPILES + (
        "to=flow from=--compile-from=flow\n"
        'case "$*" in *--compile-from=*) to=input from= ;; esac\n'
        'flags=$(printf "%s\\n" "$@" | grep -e ^--iree)\n'
        f'"$real" "$source" $flags --compile-to=$to | sed -E {shlex.quote(script)} >"$source.new"\n'
        'mv "$source.new" "$source"; set -- "$@" $from'
    )


def standings(report):
    return [dispatch.standing for dispatch in report.dispatches]


def only_finding(report):
    (finding,) = report.findings
    return finding, "\n".join(finding.evidence)


def test_every_run_of_a_dispatch_in_a_loop_is_judged():
    report = reducecheck.check(LOOP, LOOP_INPUTS)
    assert report.ok
    seen = [(d.standing, d.runs, d.constrained, d.elements) for d in report.dispatches]
    assert seen == [(RIGHT, 3, 45, 45), (RIGHT, 1, 3, 3), (RIGHT, 1, 15, 15)]


def test_a_wrong_dispatch_is_named_with_its_source_and_those_after_it_are_right(wrapped):
    iree = wrapped(in_executables(MAX_TO_MIN))
    report = reducecheck.check(LOOP, LOOP_INPUTS, iree=iree, shrink=False)
    finding, evidence = only_finding(report)
    assert standings(report) == [RIGHT, WRONG, RIGHT]
    assert finding.dispatch == report.dispatches[1].name
    assert "made from linalg.reduce at loop.mlir:15:8" in evidence
    assert "confirmed: the untouched model" in evidence
    assert "between dispatches" not in evidence  # it is wrong alone too


@pytest.mark.thorough
def test_a_change_before_dispatch_creation_is_traced_to_its_dispatch(wrapped):
    iree = wrapped(f'sed -i {MAX_TO_MIN} "$source"')
    report = reducecheck.check(LAYERS, INPUTS, iree=iree, shrink=False)
    finding, evidence = only_finding(report)
    assert "the fault lies before dispatch creation" in evidence
    assert standings(report) == [RIGHT, RIGHT, WRONG]
    assert finding.dispatch.startswith("f_dispatch_2")


@pytest.mark.slow
def test_a_dispatch_that_gets_the_wrong_buffers_is_not_blamed_for_it(wrapped):
    iree = wrapped(after_flow(r"/flow.dispatch @f_dispatch_2/s/\((%\w+), (%\w+)\)/(\2, \1)/"))
    finding, evidence = only_finding(reducecheck.check(LAYERS, INPUTS, iree=iree, shrink=False))
    assert finding.dispatch.startswith("f_dispatch_2")
    assert "the fault may lie between dispatches" in evidence
    assert "its arguments 0 and 1 were swapped" in evidence


@pytest.mark.slow
def test_a_wrong_copy_after_the_last_dispatch_lies_between_dispatches(wrapped):
    tail = "%t = tensor.extract_slice %b[2, 0] [2, 9] [1, 1] : tensor<9x9xf32> to tensor<2x9xf32>"
    mlir = LAYERS.read_text().replace("-> tensor<9xf32> {", "-> (tensor<9xf32>, tensor<2x9xf32>) {")
    mlir = mlir.replace(
        "return %m : tensor<9xf32>", f"{tail}\nreturn %m, %t : tensor<9xf32>, tensor<2x9xf32>"
    )
    iree = wrapped(after_flow(r"/flow.tensor.slice/s/\[%c2, /[%c0, /"))
    report = reducecheck.check(mlir, INPUTS, iree=iree, shrink=False)
    finding, evidence = only_finding(report)
    assert set(standings(report)) == {RIGHT}
    assert "every dispatch is right, so the fault lies between dispatches" in evidence
    assert not finding.dispatch


@pytest.mark.slow
def test_a_fault_that_observing_removes_is_still_found_and_placed(wrapped):
    plant = "s/arith.maximumf %d/arith.minimumf %d/"
    iree = wrapped(f'{ONLY_WHOLE_COMPILES}sed -i "{plant}" "$source"')
    finding, evidence = only_finding(reducecheck.check(LAYERS, INPUTS, iree=iree, shrink=False))
    assert "goes away when the dispatches are observed" in evidence
    assert finding.dispatch.startswith("f_dispatch_2")


@pytest.mark.slow
def test_a_fault_that_only_the_observed_copy_has_is_said_to_be_unconfirmed(wrapped):
    iree = wrapped(f'case "$*" in *--compile-from=flow*) sed -i {MAX_TO_MIN} "$source";; esac')
    _, evidence = only_finding(reducecheck.check(LAYERS, INPUTS, iree=iree, shrink=False))
    assert "the untouched model does not show it" in evidence


@pytest.mark.slow
def test_a_model_that_cannot_be_observed_says_so(wrapped):
    iree = wrapped('case "$*" in *--compile-from=flow*) echo "error: no" >&2; exit 1;; esac')
    report = reducecheck.check(LAYERS, INPUTS, iree=iree)
    assert not report.dispatches
    assert any("the dispatches could not be observed" in note for note in report.notes)


@pytest.mark.slow
def test_an_old_release_judges_what_lies_outside_a_loop():
    report = reducecheck.check(LOOP, [np.abs(LOOP_INPUTS[0]), LOOP_INPUTS[1]], iree="20240621.931")
    assert report.ok
    assert standings(report) == [Standing.NOT_JUDGED, RIGHT, RIGHT]


@pytest.mark.slow
def test_dispatches_are_judged_from_the_file_alone(wrapped):
    report = reducecheck.check(LAYERS)
    assert report.ok
    assert standings(report) == [RIGHT] * 3
    assert report.dispatches[0].runs > 5
    finding, _ = only_finding(reducecheck.check(LAYERS, iree=wrapped(in_executables(MAX_TO_MIN))))
    assert finding.dispatch.startswith("f_dispatch_2")
    assert finding.shrunk


@pytest.mark.slow
def test_an_importer_that_claims_to_be_the_installed_one_is_checked(block, wrapped):
    iree = wrapped()
    script = iree / "iree-compile"  # this plant reaches every file, whatever its name
    edit = "s/applies stablehlo.maximum/applies stablehlo.minimum/"
    plant = f'for a; do grep -qs -e stablehlo -- "$a" && sed -i "{edit}" "$a"; done'
    script.write_text(script.read_text().replace("\nreal=", f"\n{plant}\nreal="))
    inputs = [block / "x.npy", block / "mask.npy"]
    report = reducecheck.check(block / "jax_conf.mlir", inputs, iree=iree, shrink=False)
    assert "before dispatch creation" in only_finding(report)[1]


@pytest.mark.slow
def test_results_with_a_data_tiling_encoding_are_judged_and_taken_out_alone(wrapped):
    flags = ["--iree-opt-data-tiling", "--iree-opt-level=O3"]
    report = reducecheck.check(LAYERS, INPUTS, flags=flags)
    assert report.ok
    assert set(standings(report)) == {RIGHT}
    iree = wrapped(in_executables(MAX_TO_MIN))
    report = reducecheck.check(LAYERS, INPUTS, flags=flags, iree=iree, shrink=False)
    assert "between dispatches" not in only_finding(report)[1]


@pytest.mark.slow
def test_ctrl_c_while_shrinking_keeps_the_case(wrapped, tmp_path, cli):
    iree, out = wrapped(in_executables(MAX_TO_MIN)), tmp_path / "out"
    given = [f"--input=9x9xf32={','.join(map(str, values.flat))}" for values in INPUTS]
    command = [sys.executable, "-m", "reducecheck", "check", LAYERS, *given, "--iree", iree]
    with subprocess.Popen([*command, "--out", out], stderr=subprocess.PIPE, text=True) as child:
        next(line for line in child.stderr if line.startswith("Shrinking"))
        time.sleep(0.2)
        child.send_signal(signal.SIGINT)
        child.communicate()
    assert child.returncode == 130
    (finding,) = json.loads((out / "report.json").read_text())["findings"]
    assert cli("replay", out / finding["bundle"], "--iree", iree).returncode == 1
