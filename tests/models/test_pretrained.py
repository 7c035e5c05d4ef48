"""Pretrained models of real size, downloaded from Hugging Face."""

import shlex
import sys
from pathlib import Path

import pytest

import reducecheck
from reducecheck.core.dispatch import Standing

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    import pretrained  # it needs the `frameworks` extra, which `make test` does without

    folder = tmp_path_factory.mktemp("pretrained")
    return {"minilm": pretrained.minilm(), "resnet": pretrained.resnet(folder)}


@pytest.mark.parametrize("answered", [False, True])
@pytest.mark.parametrize("name", ["minilm", "resnet"])
def test_a_right_model_raises_no_false_alarm(models, name, answered):
    model = models[name]
    report = reducecheck.check(model.file, model.inputs, model.answer if answered else None)
    report.assert_ok()
    assert len(report.dispatches) > 20
    assert {own.standing for own in report.dispatches} == {Standing.RIGHT}
    assert all(own.constrained == own.elements for own in report.dispatches)


def test_a_wrong_max_in_one_layer_is_named(models, wrapped):
    script = shlex.join([sys.executable, str(Path(__file__).with_name("wrong_max.py"))])
    iree, model = wrapped(f'exec {script} "$real" "$@"'), models["minilm"]
    report = reducecheck.check(model.file, model.inputs, iree=iree, shrink=False)
    (finding,) = report.findings
    softmaxes = [own for own in report.dispatches if "softmax" in own.name]
    assert [own for own in report.dispatches if own.standing is not Standing.RIGHT] == [
        softmaxes[3]
    ]
    assert finding.dispatch == softmaxes[3].name
    assert softmaxes[3].sources != softmaxes[0].sources
    assert f"made from {softmaxes[3].sources[0]}" in finding.evidence
