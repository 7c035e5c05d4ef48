"""A wrapper iree-compile edits the MLIR before the real compiler sees it."""

import pytest

MAX = r"%new0 = arith.maximumf %a, %acc0 : f32"
RIGHT = "%right = arith.maximumf %a, %acc0 : f32\\n"
ONE_MAX = "--op max --variant maximumf --dtype f32 --static --init identity --no-shrink"


def edit(old, new):
    return f"sed -i 's/{old}/{new}/' \"$source\""


def skipping(position):
    return edit(
        MAX,
        f"{RIGHT}%j = linalg.index 1 : index\\n%c = arith.constant {position} : index\\n"
        "%hit = arith.cmpi eq, %j, %c : index\\n%new0 = arith.select %hit, %acc0, %right : f32",
    )


def bad_exp(dtype, condition, threshold, factor):
    return edit(
        f"%e = math.exp %d : {dtype}",
        f"%true = math.exp %d : {dtype}\\n%limit = arith.constant {threshold} : {dtype}\\n"
        f"%factor = arith.constant {factor} : {dtype}\\n"
        f"%off = arith.mulf %true, %factor : {dtype}\\n"
        f"%hit = arith.cmpf {condition}, %d, %limit : {dtype}\\n"
        f"%e = arith.select %hit, %off, %true : {dtype}",
    )


ONE_SOFTMAX = "--op softmax --variant maximumf --static --init identity --no-shrink --shape 5x37"
PLANTED = {
    "nan-dropped": (
        edit("arith.maximumf", "arith.maxnumf"),
        f"{ONE_MAX} --shape 5x37",
        "nan-dropped",
    ),
    "sign-of-zero-lost": (
        edit(MAX, f"{RIGHT}%z = arith.constant 0.0 : f32\\n%new0 = arith.addf %right, %z : f32"),
        f"{ONE_MAX} --shape 5x37",
        "zero-sign",
    ),
    "one-element-skipped": (skipping(611), f"{ONE_MAX} --shape 32x1178", "wrong-value"),
    "one-bit-off": (
        edit(
            MAX,
            f"{RIGHT}%i = arith.bitcast %right : f32 to i32\\n%m = arith.constant -2 : i32\\n"
            "%even = arith.andi %i, %m : i32\\n%new0 = arith.bitcast %even : i32 to f32",
        ),
        f"{ONE_MAX} --shape 5x37",
        "off-by-ulps",
    ),
    "small-exp-wrong-by-a-thousandth": (
        bad_exp("f32", "olt", "-40.0", "1.001"),
        f"{ONE_SOFTMAX} --dtype f32",
        "wrong-value",
    ),
    "one-f16-exp-wrong": (
        bad_exp("f16", "oeq", "-1.3330078125", "1.05"),
        f"{ONE_SOFTMAX} --dtype f16",
        "off-by-ulps",
    ),
    "f64-computed-in-f32": (
        edit(
            "%new0 = arith.maximumf %a, %acc0 : f64",
            "%n = arith.truncf %a : f64 to f32\\n%w = arith.extf %n : f32 to f64\\n"
            "%new0 = arith.maximumf %w, %acc0 : f64",
        ),
        ONE_MAX.replace("f32", "f64") + " --shape 5x37",
        "wrong-value",
    ),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_fault_is_a_mismatch(sweep, wrapped, name):
    plant, selection, symptom = PLANTED[name]
    done = sweep(selection, "--jobs", 1, "--iree", wrapped(plant))
    [kernel] = done.report["kernels"]
    assert (done.returncode, kernel["status"]) == (1, "mismatch")
    assert symptom in [s["name"] for s in kernel["symptoms"]]


def test_different_faults_are_different_findings(sweep, wrapped):
    plant = edit("arith.maximumf", "arith.maxnumf") + "\n" + edit("arith.minimumf", "arith.minnumf")
    done = sweep(
        "--op max --op min --dtype f32 --shape 4x8 --static --init identity --no-shrink --iree",
        wrapped(plant),
    )
    assert [f["kernels"] for f in done.report["findings"]] == [
        ["max.maximumf.f32.4x8.ax1"],
        ["min.minimumf.f32.4x8.ax1"],
    ]
