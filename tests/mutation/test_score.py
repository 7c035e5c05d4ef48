"""How many of the mutants `sweep` and `check` reject."""

import pytest

from mutation.score import Compiler, Fate, Score, mutants, run


def _score(names, folder, jobs=1, naming=False):
    score = Score(list(run(names, folder, jobs, Compiler(naming=naming))))
    print(*score.having(Fate.SURVIVED), score, sep="\n")
    assert not score.having(Fate.ERROR)
    return score


@pytest.mark.parametrize("program", ["sweep/matmul.matmul.f16", "check/layer.f16"])
def test_a_sample_of_faults_in_a_layer_of_768_halves_is_rejected(program, tmp_path):
    assert not _score(mutants(program, sample=5), tmp_path).having(Fate.SURVIVED)


@pytest.mark.slow
def test_no_mutant_is_taken_for_a_catalogued_fault(tmp_path):
    assert len(_score(mutants(sample=20), tmp_path, jobs=2, naming=True).outcomes) == 40


@pytest.mark.slow
@pytest.mark.parametrize("command", ["sweep", "check"])
def test_99_of_100_mutants_are_rejected(command, tmp_path):
    assert _score(mutants(f"^{command}/"), tmp_path, jobs=2).share >= 0.99


@pytest.mark.slow
def test_faults_in_upstream_mlir_are_rejected_too(tmp_path):
    """It has no dispatches, so an inner op is probed only through the function's arguments."""
    score = Score(list(run(mutants(sample=40), tmp_path, jobs=2, compiler=Compiler(mlir="22"))))
    assert len(score.outcomes) > 50 and score.share >= 0.9


@pytest.mark.slow
def test_faults_on_vulkan_are_rejected_too(tmp_path):
    names = mutants(r"\.[fi]32\.", sample=20)
    score = Score(list(run(names, tmp_path, jobs=2, compiler=Compiler(target="vulkan"))))
    assert len(score.outcomes) > 30 and score.share >= 0.9 and not score.having(Fate.ERROR)
