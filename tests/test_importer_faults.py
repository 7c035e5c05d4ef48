"""`check` finds an importer's fault in the middle of a model, from the file and its inputs alone."""

import itertools
from dataclasses import replace

import pytest

import reducecheck
from reducecheck.engine.batch import run_alone
from reducecheck.engine.job import Settings
from reducecheck.generate.ids import parse_id
from reducecheck.generate.parameters import possible
from reducecheck.toolchain.find import resolve
from reducecheck.triage.name.catalogue import catalogue

QUICK = "onnx-logsumexp-overflow"
WRONG_IMPORTS = [
    pytest.param(name, marks=[pytest.mark.slow] * (name != QUICK))
    for name, fault in catalogue().items()
    if fault.witness[0].startswith(("onnx.", "torch.", "stablehlo.", "tosa."))
    and fault.sign[0].status == "mismatch"
]


def in_the_middle(kernel):
    """Give the kernel with a step on each side of its op, or on as many sides as can have one."""
    producers = [kernel.producer] if kernel.producers else ["negate", "transpose", "none"]
    consumers = [kernel.consumer] if kernel.consumer != "none" else ["concat", "cast", "none"]
    pairs = itertools.product(producers, consumers)
    return next(filter(None, (possible(replace(kernel, producer=p, consumer=c)) for p, c in pairs)))


@pytest.mark.parametrize("name", WRONG_IMPORTS)
def test_a_catalogued_wrong_import_is_found_between_other_ops(name):
    fault = catalogue()[name]
    kernel, release = (
        in_the_middle(parse_id(fault.witness[0])),
        fault.releases("IREE", fault.bad)[-1],
    )
    seen = run_alone(resolve(release), kernel, Settings()).witness
    inputs = [stack[0, ...] for stack in seen.feed.arguments]
    report = reducecheck.check(kernel.program().mlir, inputs, iree=release, shrink=False)
    assert [finding.status for finding in report.findings] == ["mismatch"], report.notes
    assert "the model's own" not in " ".join(report.notes)
