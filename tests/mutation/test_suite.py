"""The suite itself: a mutant is the fault that its name says, and nothing else counts as a kill."""

import subprocess
from functools import partial

import numpy as np
import pytest

import reducecheck
from mutation import faults, programs
from mutation.faults import At
from mutation.plant import Fault, Site
from mutation.score import Fate, fate_of, mutants
from mutation.subjects import TARGET, Subject
from mutation.toolchain import NotPlanted

SUM = Site("addi", 37)
FLAGS = ["--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=generic"]
MLIR, (X,) = programs.fold("i32", 37, "addi")
# Each fault, and what it adds to the sum of each row.
ERRORS = {
    Fault("drop", SUM, partial(faults.drop, at=At(36))): -X[:, 36],
    Fault("double", SUM, partial(faults.double, at=At(0, row=-1))): X[:, 0] * [0, 0, 0, 0, 0, 1],
    Fault("misread", SUM, partial(faults.misread, at=At(16))): X[:, 15] - X[:, 16],
    Fault("negate", SUM, partial(faults.negate, at=At(5))): -2 * X[:, 5],
    Fault("init", SUM, partial(faults.start_from, value=1)): 1,
    Fault("zeros", SUM, faults.zeros): -X.sum(1),
    None: 0,
}


def _sums(iree, folder):
    (folder / "sum.mlir").write_text(MLIR)
    np.save(folder / "x.npy", X)
    run = partial(subprocess.run, cwd=folder, check=True)
    run([iree / "iree-compile", "sum.mlir", *FLAGS, "-o", "sum.vmfb"])
    run([iree / "iree-run-module", "--module=sum.vmfb", "--input=@x.npy", "--output=@y.npy"])
    return np.load(folder / "y.npy")


def test_only_the_chosen_fault_acts_and_it_does_what_it_says(mutator, tmp_path):
    for fault, error in ERRORS.items():
        with mutator.planting(list(filter(None, ERRORS)), fault) as iree:
            np.testing.assert_array_equal(_sums(iree, tmp_path), X.sum(1) + error)


def test_a_fault_that_is_not_planted_is_an_error(mutator, tmp_path):
    astray = Fault("astray", Site("addi", 38), faults.zeros)
    with pytest.raises(NotPlanted, match="no site"), mutator.planting([astray], astray) as iree:
        _sums(iree, tmp_path)
    unfit = Fault("unfit", SUM, partial(faults.drop, at=At(37)))
    with (
        pytest.raises(NotPlanted, match="does not compile"),
        mutator.planting([unfit], unfit) as iree,
        pytest.raises(subprocess.CalledProcessError),
    ):
        _sums(iree, tmp_path)


@pytest.mark.slow
def test_a_fault_that_never_acts_is_an_error_and_no_survivor(tmp_path):
    mlir, inputs = programs.fold("i32", 37, "addi", dynamic="k")
    idle = Fault("idle", Site("addi"), partial(faults.drop, at=At(2**30)))
    unseen = Fault("unseen", Site("addi"), partial(faults.start_from, value=0))
    run = partial(reducecheck.check, mlir, inputs, target=TARGET, shrink=False)
    subject = Subject("sum", run, (idle, unseen))
    assert fate_of(subject, idle, tmp_path)[0] is Fate.ERROR
    assert fate_of(subject, unseen, tmp_path)[0] is Fate.SURVIVED


@pytest.mark.parametrize("command", ["sweep", "check"])
def test_each_command_has_hundreds_of_mutants_with_names_of_their_own(command):
    names = mutants(f"^{command}/")
    assert len(set(names)) == len(names) >= 300
