"""IREE's own softmaxes and norms are in proportion, as a whole function and at the flow stage."""

import itertools

import numpy as np
import pytest
from oracle_helpers import feed_of, first_wrong
from row_programs import (
    NORMS,
    given,
    layer_norm,
    layer_norm_by_moments,
    program_of,
    rms_norm,
    softmax,
    tails,
)

from reducecheck.core.dtypes import as_f64
from reducecheck.core.program import Program
from reducecheck.engine.execute import Engine
from reducecheck.ir.custom import parse
from reducecheck.ir.reader import read
from reducecheck.oracle.interpreter import judge
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.interface import Phase


def out_of_proportion(cases):
    """Each case is a norm, a type, a row's length and the ops behind it.

    IREE's answers must be accepted. Returns, for each case, whether an answer with one element
    a quarter too small is then refused, by the program as written and at the flow stage.
    """
    engine, random = Engine(resolve(None), 300), np.random.default_rng(0)
    programs, feeds, found = [], [], []
    for number, (norm, t, n, names) in enumerate(cases):
        root, steps = norm(given(random.normal(size=(5, n)), t), n), tails(random, (5, n))
        for name in names.split():
            root = steps[name](root)
        written = program_of(random, root, (5, n), number % 2)
        programs.append(Program(written.mlir.replace("@f(", f"@f{number}("), f"f{number}"))
        feeds.append(feed_of(*written.stacks))
    together = Program("".join(program.mlir for program in programs), "")
    flow = read(engine.lowered(together, Phase.DISPATCHES))
    with engine.compiled(*programs) as module:
        for case, program, feed in zip(cases, programs, feeds, strict=True):
            stages = [judge(stage, program.function, feed) for stage in (parse(program.mlir), flow)]
            with engine.loaded(module, program) as call:
                (y,) = call(feed.arguments, feed.calls, stages[0].types)
            assert [first_wrong(stage, feed, y) for stage in stages] == [[], []], case
            y = y.copy()
            y[0, 1, np.abs(as_f64(y[0, 1])).argmax()] *= 0.75
            found.append([bool(first_wrong(stage, feed, y)) for stage in stages])
    return found


def test_irees_answers_are_accepted_and_one_wrong_element_is_not():
    cases = [
        (softmax, "f16", 1178, "mask"),
        (rms_norm, "bf16", 771, "scale"),
        (layer_norm, "f16", 771, "scale bias"),
    ]
    assert out_of_proportion(cases) == [[True, True]] * 3


@pytest.mark.slow
@pytest.mark.parametrize("t", ["f32", "f16", "bf16"])
def test_irees_answers_are_accepted_for_every_norm(t):
    """There is no cast, because IREE does not round one to bf16 that it has fused."""
    behind = itertools.cycle(["scale bias", "dropout", "scale bias relu", "fill scale", "negate"])
    cases = [(norm, t, n, next(behind)) for norm in NORMS for n in (37, 771, 4096)]
    found = out_of_proportion(cases)
    missed = {case[0] for case, (as_written, _) in zip(cases, found, strict=True) if not as_written}
    assert missed <= (set() if t == "f32" else {layer_norm_by_moments})
