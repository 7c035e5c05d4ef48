"""Pretrained models of real size, downloaded from Hugging Face."""

import re
from functools import partial

import pytest
from mutation import faults
from mutation.plant import Fault, Site
from mutation.toolchain import Mutator

import reducecheck
from reducecheck.core.dispatch import Standing

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    import pretrained  # it needs the `frameworks` extra, which `make test` does without

    folder = tmp_path_factory.mktemp("pretrained")
    return {
        "minilm": pretrained.minilm(),
        "minilm-fp16": pretrained.minilm_fp16(folder),
        "resnet": pretrained.resnet(folder),
    }


@pytest.mark.parametrize("answered", [False, True])
@pytest.mark.parametrize("name", ["minilm", "resnet"])
def test_a_right_model_raises_no_false_alarm(models, name, answered):
    model = models[name]
    answer = model.answer if answered else None
    report = reducecheck.check(model.file, model.inputs, answer, strict=True)
    report.assert_ok()
    assert len(report.dispatches) > 20
    assert {own.standing for own in report.dispatches} == {Standing.RIGHT}
    assert all(own.constrained == own.elements for own in report.dispatches)


def test_minilm_in_fp16_raises_no_false_alarm(models):
    model = models["minilm-fp16"]
    report = reducecheck.check(model.file, model.inputs, strict=True)
    report.assert_ok()
    assert {own.standing for own in report.dispatches} == {Standing.RIGHT}


# Each site is in the fourth of the six layers.
SOFTMAX_MAX = Site("max(imum|num)f", function="softmax", call=3)
FEED_FORWARD = Site(".*mulf addf", 1536, function="matmul_like_Dx384x1536", call=3)
NORM_MEAN = Site("addf", 384, function="reduction_Dx384", call=14)
WRONG_MAX = Fault("wrong-max", SOFTMAX_MAX, partial(faults.start_from, value=200))
DROPPED_PRODUCT = Fault("dropped-product", FEED_FORWARD, partial(faults.drop, at=faults.At(1000)))
DROPPED_IN_NORM = Fault("dropped-in-norm", NORM_MEAN, partial(faults.drop, at=faults.At(383)))


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("minilm", WRONG_MAX),
        ("minilm", DROPPED_PRODUCT),
        ("minilm-fp16", DROPPED_PRODUCT),
        ("minilm-fp16", DROPPED_IN_NORM),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_fault_in_one_layer_is_named(models, tmp_path, name, fault):
    model = models[name]
    with Mutator(tmp_path).planting([fault], fault) as iree:
        report = reducecheck.check(model.file, model.inputs, iree=iree, shrink=False, timeout=1200)
    (finding,) = report.findings
    alike = [own for own in report.dispatches if re.search(fault.site.function, own.name)]
    guilty = alike[fault.site.call]
    assert [own for own in report.dispatches if own.standing is Standing.WRONG] == [guilty]
    assert Standing.NOT_JUDGED not in {own.standing for own in report.dispatches}
    assert (finding.status, finding.dispatch) == ("mismatch", guilty.name)
    assert guilty.sources != alike[0].sources
    assert any(line.startswith(f"made from {guilty.sources[0]}") for line in finding.evidence)


@pytest.mark.parametrize("name", ["int8", "decoder"])
def test_real_exports_pass_as_they_come(name, tmp_path):
    from pretrained import distilgpt2, minilm

    model = minilm("model_quantized") if name == "int8" else distilgpt2(tmp_path)
    reducecheck.check(model.file, model.inputs, shrink=False, timeout=600, strict=True).assert_ok()
