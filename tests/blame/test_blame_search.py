"""The parts of blame that need no compiler."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reducecheck.toolchain.iree.layouts import with_one_layout
from reducecheck.toolchain.snapshots import Moment, Snapshot, parse_snapshots, states_in
from reducecheck.triage.blame.difference import difference
from reducecheck.triage.blame.failed_compile import stopping_pass
from reducecheck.triage.blame.search import boundary

MODULE = '"builtin.module"() ({\n  "a.b"() : () -> ()\n}) : () -> ()\n'


@given(st.integers(0, 60), st.integers(0, 60), st.sets(st.integers(0, 120)))
def test_the_search_gives_the_narrowest_honest_range(right, wrong, unjudged):
    count, asked = right + wrong, []

    def is_wrong(at):
        asked.append(at)
        return None if at in unjudged else at >= right

    judged = [at for at in range(count) if at not in unjudged]
    assert boundary(-1, count, is_wrong) == (
        max([at for at in judged if at < right], default=-1),
        min([at for at in judged if at >= right], default=count),
    )
    assert len(asked) == len(set(asked))
    assert unjudged or len(asked) <= count.bit_length()


@pytest.mark.parametrize(
    ("title", "name", "moment", "symbol"),
    [
        ("After CSE (cse) ('func.func' operation: @f)", "cse", Moment.AFTER, "f"),
        ("After (anonymous namespace)::B (b-c) ('x.y' operation)", "b-c", Moment.AFTER, ""),
        ("Before In: in{run=a(c: d)} ('x.y' operation: @m$a)", "in", Moment.BEFORE, "m$a"),
        ("After Tile Failed (iree-tile) ('x.y' operation: @f)", "iree-tile", Moment.FAILED, "f"),
        ("After Tile Failed: iree-tile{size=4}", "iree-tile", Moment.FAILED, ""),
        ("After mlir::Nameless ()", "mlir::Nameless", Moment.AFTER, ""),
    ],
)  # fmt: skip
def test_headers_of_old_and_new_releases_are_read(title, name, moment, symbol):
    log = f"a warning\n// -----// IR Dump {title} //----- //\n{MODULE}\n\ncase.mlir:1:1: error: x\n"
    assert parse_snapshots(log) == [Snapshot(name, moment, symbol, MODULE)]


def test_a_snapshot_that_was_cut_short_has_no_ir():
    [snapshot] = parse_snapshots(f"// -----// IR Dump After A (a) //----- //\n{MODULE[:30]}")
    assert snapshot.mlir == ""


def after(name, mlir=""):
    return Snapshot(name, Moment.AFTER, "", mlir)


def before(name, mlir=""):
    return Snapshot(name, Moment.BEFORE, "", mlir)


def test_the_pipeline_around_a_pass_is_no_state():
    snapshots = [after("inner", "1"), after("pipeline", "1"), after("next", "2")]
    assert [state.name for state in states_in(snapshots)] == ["inner", "next"]


def test_a_crash_is_in_the_innermost_pass_that_has_not_ended():
    inner = [before("outer"), before("tile"), after("tile"), before("tile")]
    assert stopping_pass(inner) == (before("tile"), 1)
    assert stopping_pass([*inner, after("tile")]) == (before("outer"), 0)
    assert stopping_pass([*inner, after("tile"), after("outer")]) is None


def test_no_state_mixes_the_layouts_of_two_dispatches():
    encoded, packed = "tensor<4xf32, #iree_encoding.layout<[]>>", "tensor<2x2xf32>"

    def module(*codes):
        parts = (f'\n  "hal.executable"() ({{\n    {code}\n  }}) : () -> ()' for code in codes)
        return f"top{''.join(parts)}\nhost"

    states = [
        module(f"a0 {encoded}", f"b0 {encoded}"), module(f"a1 {packed}", f"b0 {encoded}"),
        module(f"a2 {packed}", f"b0 {encoded}"), module(f"a2 {packed}", f"b1 {encoded}"),
        module(f"a2 {packed}", f"b2 {packed}"), module(f"a2 {packed}", f"b3 {packed}"),
    ]  # fmt: skip
    leading_to = {}
    for at, text in with_one_layout(states):
        leading_to.setdefault(text, at)
    assert list(leading_to.items()) == [
        (states[0], 0), (module(f"a0 {encoded}", f"b1 {encoded}"), 3),
        (module(f"a1 {packed}", f"b2 {packed}"), 1), (states[4], 2), (states[5], 5),
    ]  # fmt: skip


def test_renumbered_values_are_no_change_in_a_diff():
    old, new = "%0 = a\n%1 = b %0\n%2 = c %1", "%0 = a\n%1 = new\n%2 = b %0\n%3 = c %2"
    assert [line for line in difference(old, new).splitlines() if line[0] in "+-"] == ["+%1 = new"]
    assert difference("%2 = c %0", "%2 = c %1").splitlines()[1:] == ["-%2 = c %0", "+%2 = c %1"]
