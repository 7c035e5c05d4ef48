"""Faults that shipped in IREE: the nightly's operators find each on a bad release only."""

import pytest

from reducecheck.core.verdict import Status
from reducecheck.engine.batch import Batcher
from reducecheck.engine.job import Settings
from reducecheck.generate.cost import batches
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.suite import Grid
from reducecheck.toolchain.find import resolve

pytestmark = pytest.mark.slow
LIVE = "3.14.0"


def nightly(frontend, op, of_the_kind):
    kernels = plan(Selection("nightly", Grid(frontend=(frontend,), op=(op,)))).kernels
    kernels = [kernel for kernel in kernels if kernel.producer == "none"]
    return [kernel for kernel in kernels if of_the_kind(kernel.step)]


def failing(release, kernels):
    run = Batcher(resolve(release), Settings())
    results = (result for batch in batches(kernels, 1) for result in run(batch))
    return {result.id: result.verdict for result in results if result.status is not Status.PASS}


def dilated_and_padded(a):
    return a.layout and max(a.dilation) > 1 and a.pad == "1" and not (a.countpad or a.ceil)


def unsigned_and_plain(a):
    return a.unsigned != "no" and (a.init, a.dyn) == ("identity", "no")


@pytest.mark.parametrize(
    ("frontend", "op", "of_the_kind", "status", "bad", "good"),
    [
        ("onnx", "avgpool", dilated_and_padded, Status.MISMATCH, "3.12.0", LIVE),
        ("onnx", "max", lambda a: a.dtype == "i1", Status.MISMATCH, "3.12.0", "3.13.0"),
        ("onnx", "prod", lambda a: not a.keep and a.dyn == "no",
         Status.COMPILE_ERROR, "3.11.0", LIVE),
        ("linalg", "conv", unsigned_and_plain,
         Status.MISMATCH, "3.11.0", "3.12.0"),
    ],
    ids=["dilated average", "maximum of booleans", "product without keepdims", "unsigned window"],
)  # fmt: skip
def test_a_fixed_fault_shows_on_its_last_bad_release(frontend, op, of_the_kind, status, bad, good):
    kernels = nightly(frontend, op, of_the_kind)
    found = {name for name, verdict in failing(bad, kernels).items() if verdict.status is status}
    assert found
    assert not failing(good, [kernel for kernel in kernels if kernel.id in found])


def test_a_max_pool_that_adds_its_init_is_found():
    computed = nightly("linalg", "maxpool", lambda a: a.init in ("computed", "broadcast"))[:4]
    assert Status.MISMATCH in {verdict.status for verdict in failing(LIVE, computed).values()}


def test_a_nan_that_breaks_top_k_is_found():
    floats = nightly("torch", "topk", lambda a: a.dtype == "f32" and a.k)
    patterns = {name for v in failing(LIVE, floats).values() for name in v.failed_patterns}
    assert "nan" in patterns and patterns <= {"nan", "nan-needle"}
