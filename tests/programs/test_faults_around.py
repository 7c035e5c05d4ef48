"""The suites `around` and `composed` find real faults."""

import re

import pytest

from reducecheck.engine.job import Settings
from reducecheck.engine.pool import Pool
from reducecheck.engine.run import sweep
from reducecheck.generate.selection import Selection, plan
from reducecheck.toolchain.find import resolve

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("kind", "words", "bad", "good"),
    [
        (r"sum\.addf\..*init-constant", "write affecting operations", "3.14.0", "20240828.999"),
        (r"sum\..*pre-rotate.*(squeeze|index)", "or a rank-reduced version", "3.9.0", "3.14.0"),
    ],
)
def test_the_nightly_finds_a_fault_on_its_last_bad_release_only(kind, words, bad, good):
    kernels = [k for k in plan(Selection("nightly")).kernels if re.match(kind, k.id)]
    before, after = (list(sweep(resolve(r), kernels, Settings(), Pool(1))) for r in (bad, good))
    assert any(words in result.verdict.symptom for result in before if result.status.failed)
    assert {result.status for result in after} == {"pass"}
