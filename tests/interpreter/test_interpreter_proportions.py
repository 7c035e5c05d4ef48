"""What the elements of a row have in common survives the ops behind a softmax or a norm."""

from dataclasses import replace

import numpy as np
import pytest
from oracle_helpers import empty, feed_of, first_wrong, function, generic, judged, refused
from row_programs import (
    NORMS,
    Kernel,
    apply,
    given,
    l2_norm,
    layer_norm,
    program_of,
    rms_norm,
    softmax,
    tails,
)

from reducecheck.core.dtypes import DTYPES, as_f64
from reducecheck.oracle import accepted
from reducecheck.oracle.elements import rejected


def check_random_programs(seeds):
    """Returns the share of all elements that were held to their rows."""
    held = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        t, norm = random.choice(["f16", "f16", "bf16", "f32", "f64"]), random.choice(NORMS)
        shape = (6, int(random.choice([2, 3, 7, 37, 64, 300, 768])))
        sizes, means = (
            random.choice([1e-3, 0.03, 1, 1, 1, 20], (6, 1)),
            random.choice([0, 0, 1, 9], (6, 1)),
        )
        x = given((random.normal(size=shape) + means) * sizes, t)
        if norm is not softmax and random.random() < 0.3:
            x = apply("arith.addf", x, given(random.normal(size=shape) * sizes, t))
        y, steps = norm(x, shape[1]), tails(random, shape)
        names = random.choice(list(steps), random.integers(5)).tolist()
        for name in names:
            y = steps[name](y)
        program = program_of(random, y, shape, random.choice([0, 0.5, 1]))
        chunks = list(judged(program.mlir, *program.stacks).accepted())
        held += [np.isfinite(np.nan if c.spread is None else c.spread).mean() for c in chunks]
        for _ in range(3):
            wrong = rejected(chunks, [Kernel(random, shape).run(y)])[0]
            assert not wrong.any(), (seed, t, norm.__name__, shape, names)
    return np.mean(held)


def test_a_correct_kernel_is_accepted_whatever_it_rounds():
    assert check_random_programs(range(30)) > 0.5


@pytest.mark.slow
def test_many_more_correct_kernels_are_accepted():
    assert check_random_programs(range(30, 1000)) > 0.5


def by_intervals(judgement):
    return [replace(chunk, spread=None) for chunk in judgement.accepted()]


def assert_one_fault_shows(judgement, stacks, y, at, factor):
    """`y` is right. With one element off it is still within its intervals, and is refused."""
    assert not refused(judgement, y).any()
    y = y.copy()
    y[(0, *at)] = as_f64(y[(0, *at)]) * factor
    assert not rejected(by_intervals(judgement), [y])[0].any()
    assert [example.index for example in first_wrong(judgement, feed_of(*stacks), y)] == [at]
    return y


@pytest.mark.parametrize("share", [0, 1], ids=["separate", "fused"])
@pytest.mark.parametrize(
    ("norm", "t", "n", "names", "factor"),
    [
        (softmax, "f16", 1178, "mask", 1.01),
        (softmax, "f16", 1178, "dropout scale negate fill inexact", 1.02),
        (softmax, "bf16", 768, "relu scale", 1.1),
        (rms_norm, "f16", 4096, "scale", 1.02),
        (rms_norm, "bf16", 4096, "scale", 1.1),
        (rms_norm, "f32", 16384, "scale", 1.00001),
        (l2_norm, "f16", 768, "", 1.02),
        (layer_norm, "f16", 768, "scale bias", 1.05),
        (layer_norm, "f16", 4096, "scale bias relu", 1.05),
        (layer_norm, "bf16", 768, "scale bias floor", 1.25),
        (layer_norm, "bf16", 4096, "scale bias", 1.2),
    ],
)
def test_one_element_that_is_out_of_proportion_is_refused(
    norm, t, n, names, factor, share, tmp_path
):
    random, shape = np.random.default_rng(0), (2, n)
    x = given(random.normal(size=shape), t)
    root, steps = norm(x, n), tails(random, shape)
    for name in names.split():
        root = steps[name](root)
    program = program_of(random, root, shape, share)
    judgement, y = judged(program.mlir, *program.stacks), Kernel(random, shape).run(root)
    (chunk,) = judgement.accepted()
    ordinary = np.isfinite(chunk.spread[1]) & (as_f64(y[0, 1]) != 0)
    at = 1, int(np.where(ordinary, np.abs(as_f64(x.value[1]) - 1.5), np.inf).argmin())
    faulty = assert_one_fault_shows(judgement, program.stacks, y, at, factor)

    accepted.save(tmp_path / "accepted.npz", [chunk])
    stored = accepted.load(tmp_path / "accepted.npz")
    assert [rejected(stored, [output])[0].sum() for output in (y, faulty)] == [0, 1]


def test_a_group_norm_is_scaled_by_channel_behind_a_reshape_and_a_transpose():
    random, shape = np.random.default_rng(0), (4, 768)
    root = layer_norm(given(random.normal(size=shape), "f16"), 768)
    grouped = program_of(random, root, shape, 0.5)
    scale, bias = (random.normal(middle, 0.3, (1, 12)).astype(np.float16) for middle in (1, 0))
    stacks, type_ = [*grouped.stacks, scale, bias], "tensor<4x3x256xf16>"
    text = f"""{grouped.text}
        %split = tensor.expand_shape {grouped.names[root]} [[0], [1, 2]] output_shape [4, 3, 256]
            : tensor<4x768xf16> into {type_}
        %y = tensor.collapse_shape %split [[0, 1], [2]] : {type_} into tensor<12x256xf16>
        {empty("%e", [256, 12], "f16")}"""
    ins = [("%y", [12, 256], "f16"), ("%x1", [12], "f16"), ("%x2", [12], "f16")]
    body = "%p = arith.mulf %a0, %a1 : f16\n%q = arith.addf %p, %a2 : f16\nlinalg.yield %q : f16"
    text += generic("%r", "cp,c,c->pc", ins, [("%e", [256, 12], "f16")], body)
    judgement = judged(function(stacks, text, "tensor<256x12xf16>"), *stacks)
    y = (Kernel(random, shape).run(root).reshape(12, 256).T * scale + bias)[None]
    at = int(np.abs(y[0, :, 7] - 1.5).argmin()), 7
    assert_one_fault_shows(judgement, stacks, y, at, 1.05)


def test_a_row_whose_sum_is_poison_is_held_to_nothing():
    random, shape = np.random.default_rng(0), (2, 37)
    root = rms_norm(given(random.normal(size=shape), "f32"), 37)
    program = program_of(random, root, shape, 0)
    text = program.mlir.replace("arith.constant dense<0.0> :", "tensor.empty() :")
    assert text != program.mlir
    assert not refused(judged(text, *program.stacks), random.normal(size=(1, *shape))).any()


def test_a_loop_of_scalings_keeps_only_a_few_of_its_steps():
    x = DTYPES["f32"].cast(np.random.default_rng(0).normal(size=(1, 2, 5)))
    type_ = "tensor<2x5xf32>"
    text = f"""%s = linalg.softmax dimension(1) ins(%x0 : {type_}) outs(%x0 : {type_}) -> {type_}
        %from = arith.constant 0 : index
        %to = arith.constant 1001 : index
        %step = arith.constant 1 : index
        %r = scf.for %i = %from to %to step %step iter_args(%y = %s) -> {type_} {{
          %next = arith.negf %y : {type_}
          scf.yield %next : {type_}
        }}"""
    judgement, y = (
        judged(function([x], text, type_), x),
        np.exp(x) / np.exp(x).sum(2, keepdims=True),
    )
    assert (refused(judgement, -y).any(), refused(judgement, y).all()) == (False, True)


def test_a_line_is_found_whenever_one_passes_through_every_box():
    """The reference tries the slope that each pair of elements allows at the least."""
    random, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        x, slack = random.normal(size=(1, 9)), random.uniform(0, 0.5, 9)
        y = x * random.uniform(-0.2, 5) + random.normal(size=9) * 0.12 + 3
        line = accepted.Line(1.0, 0.0, slack, x - 0.01, x + 0.01)
        found = accepted.Accepted(y, -np.inf, np.inf, spread=1.0, line=line).wrong(y).any()
        pairs = ((y - slack).T - (y + slack)) / (line.x_hi.T - line.x_lo)
        slopes = np.append(pairs[pairs > 0], 0)[:, None]
        gaps = (y - slack - slopes * line.x_hi).max(1) - (y + slack - slopes * line.x_lo).min(1)
        verdicts.append((found, gaps.min() > 1e-12))
    assert set(verdicts) == {(True, True), (False, False)}
