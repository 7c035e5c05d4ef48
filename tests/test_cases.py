"""Kernels, suites and inputs. Nothing here compiles."""

import hashlib
import itertools
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from goldens.producers import operand_of
from hypothesis import given
from hypothesis import strategies as st

from reducecheck.core.dtypes import as_f64
from reducecheck.errors import BadInput
from reducecheck.generate.cost import shard
from reducecheck.generate.explore import explore
from reducecheck.generate.grids.pairwise import pairwise
from reducecheck.generate.ids import parse_id
from reducecheck.generate.inputs import feeds
from reducecheck.generate.kernel import is_row_kernel
from reducecheck.generate.profiles import PROFILES
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.suite import Grid
from reducecheck.oracle.accepted import View


@cache
def kernels_of(suite):
    return plan(Selection(suite)).kernels


# The nightly takes too long to list for a quick test.
each_suite = pytest.mark.parametrize(
    "suite", ["around", pytest.param("nightly", marks=pytest.mark.slow)]
)


def rows_of(name, *patterns, seed=0):
    kernel = parse_id(name)
    stacks = [operand_of(kernel, feed) for feed in feeds(kernel, seed, patterns)]
    return np.concatenate([View(axes=kernel.axes).rows(stack) for stack in stacks])


@each_suite
def test_an_id_is_safe_and_enough_to_rebuild_its_kernel(suite):
    explored = itertools.chain.from_iterable(itertools.islice(explore(Grid(), (), set(), 1), 20))
    for kernel in (*kernels_of(suite), *explored):
        assert re.fullmatch(r"[a-z][\w.+=,%-]{1,254}", kernel.id)
        assert parse_id(kernel.id) == kernel


@given(st.text(st.characters(exclude_characters="\0\n", codec="utf-8"), max_size=12))
def test_any_flag_survives_in_an_id(value):
    kernel = replace(
        parse_id("max.maximumf.f32.4.ax0"), flags=(f"--iree-x={value}", f"-other={value}")
    )
    assert re.fullmatch(r"[\w.+=,%-]+", kernel.id, re.ASCII)
    assert parse_id(kernel.id) == kernel


@pytest.mark.slow
def test_the_nightly_suite_spans_its_axes():
    nightly = [source for source in kernels_of("nightly") if is_row_kernel(source)]
    assert len(nightly) >= 4000
    assert {k.profile for k in nightly} == set(PROFILES)
    assert {0, 1, 8192, 131072} <= {k.extent for k in nightly}
    assert 0 < sum(k.target.startswith("aarch64") for k in nightly) < len(nightly) / 20
    plain = [k for k in nightly if k.target in ("generic", "x86-64-v2", "x86-64-v3", "x86-64-v4")]
    assert len({(k.target, k.profile) for k in plain}) == 4 * len(PROFILES)
    assert len({(k.dtype, k.profile) for k in plain if k.element.is_float}) == 4 * len(PROFILES)


def test_a_narrowed_nightly_is_covered_afresh():
    kernels = plan(
        Selection("nightly", Grid(op=("max",), variant=("maxnumf",), dtype=("f64",)))
    ).kernels
    plain = [k for k in kernels if k.target.startswith(("generic", "x86")) and not k.dynamic]
    assert len({(k.shape, k.axes, k.profile) for k in plain}) >= 26 * len(PROFILES)


@given(st.lists(st.integers(1, 4), min_size=2, max_size=4), st.integers(2, 5))
def test_pairwise_covers_every_pair_that_can_occur(sizes, modulus):
    def build(picked):
        return picked if sum(picked) % modulus else None

    def pairs(combinations):
        return {pair for c in combinations for pair in itertools.combinations(enumerate(c), 2)}

    axes = [range(size) for size in sizes]
    assert pairs(pairwise(axes, build)) == pairs(filter(build, itertools.product(*axes)))


@each_suite
def test_shards_divide_the_suite_evenly_whatever_its_order(suite):
    kernels = kernels_of(suite)
    shards = [shard(kernels, index, 4) for index in (1, 2, 3, 4)]
    assert sorted(k.id for part in shards for k in part) == sorted(k.id for k in kernels)
    costs = [sum(kernel.cost for kernel in part) for part in shards]
    assert max(costs) < 1.05 * min(costs)
    assert set(shard(kernels[::-1], 2, 4)) == set(shards[1])


def test_options_replace_one_axis_each():
    only = Grid(
        op=("max",), variant=("maximumf",), dtype=("f64",), shape=("2x3x4",), dynamic=(True,)
    )
    assert [k.id for k in plan(Selection("smoke", only)).kernels] == [
        "max.maximumf.f64.2x3x4.ax2.dyn"
    ]


def test_a_suite_saved_on_windows_reads_the_same(tmp_path):
    text = '[[grid]]\r\nop = "sum"\r\nshape = "4x8"\r\naxis = [0, "0,1"]\r\n'
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "s.toml").write_bytes(text.encode(encoding))
        ids = [k.id for k in plan(Selection(str(tmp_path / "s.toml"))).kernels]
        assert ids == ["sum.addf.f32.4x8.ax0", "sum.addf.f32.4x8.ax0_1"]


@pytest.mark.parametrize(
    "text",
    ["", "grid = 3", "include = 's.toml'", "[[grid]]\nop = 'max'\nshape = [[4, 8]]", "[[grid"],
)
def test_a_malformed_suite_names_its_file(tmp_path, text):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(BadInput, match=r"s\.toml"):
        plan(Selection(str(tmp_path / "s.toml")))


def test_inputs_are_the_same_on_every_machine():
    def digest(seed):
        return hashlib.sha256(
            rows_of("softmax.linalg.f32.5x37.ax1", seed=seed).tobytes()
        ).hexdigest()[:12]

    assert digest(0) == "882d3b34b7bf"
    assert digest(1) != digest(0)


@pytest.mark.parametrize("name", ["max.maximumf.f32.7x1178.ax1", "min.minnumf.bf16.3x4x11.ax0_2"])
def test_needles_visit_every_position(name):
    everywhere = set(range(parse_id(name).extent))
    rows = as_f64(rows_of(name, "needle"))
    assert set(rows.argmax(axis=1)) == set(rows.argmin(axis=1)) == everywhere
    assert set(np.isnan(as_f64(rows_of(name, "nan-needle"))).argmax(axis=1)) == everywhere


def test_in_a_long_row_needles_visit_the_edges_of_tiles():
    visited = set(rows_of("max.maximumf.f32.8195.ax0", "needle").argmax(axis=1))
    assert {0, 7, 8, 63, 64, 4095, 4096, 8191, 8192, 8194} <= visited


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_every_16_bit_difference_is_tried(dtype):
    kernel = parse_id(f"softmax.linalg.{dtype}.5x37.ax1")
    rows = rows_of(kernel.id, "differences")
    assert (as_f64(rows).max(axis=1) == 0).all()
    assert set(kernel.element.magnitude_bits(rows).flat) == set(
        range(kernel.element.infinity_bits + 1)
    )


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
def test_signalling_nans_reach_the_kernel_unquieted(dtype):
    t = parse_id(f"max.maxnumf.{dtype}.5x37.ax1").element
    size = t.magnitude_bits(rows_of(f"max.maxnumf.{dtype}.5x37.ax1", "signalling-nan"))
    assert set(size[size > t.infinity_bits]) == {t.infinity_bits | 1}


def test_a_dynamic_kernel_runs_at_many_extents_unless_its_shape_is_given():
    def extents(name):
        return {feed.shape[1] for feed in feeds(parse_id(name), 0, ["normal"])}

    assert extents("max.maximumf.f32.3x37.ax1.dyn-many") >= {*range(1, 71), 1178}
    assert extents("max.maximumf.f32.3x37.ax1.dyn") == {37}
