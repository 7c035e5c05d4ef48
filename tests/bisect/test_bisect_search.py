import itertools
import math

from hypothesis import given
from hypothesis import strategies as st

from reducecheck.bisect.search import line, narrow
from reducecheck.bisect.subsets import partial_sets, smallest


def search(parents, changed, untestable=(), **options):
    asked = []

    def probe(point, left):
        assert left >= 1
        asked.append(point)
        return None if point in untestable else point in changed

    found = narrow(parents, probe, **options)
    assert len(asked) == len(set(asked))
    assert len(parents) - 1 not in asked
    return found, asked


@st.composite
def histories(draw):
    """With merges. The last point descends from all others."""
    size = draw(st.integers(1, 30))
    parents = [
        draw(st.sets(st.integers(0, n - 1), max_size=2)) if n else set() for n in range(size)
    ]
    parents[-1] |= set(range(size - 1)) - set().union(*parents)
    culprit = draw(st.integers(0, size - 1))
    changed = {culprit}
    for point, own in enumerate(parents):
        if own & changed:
            changed.add(point)
    return [sorted(own) for own in parents], culprit, changed


@given(st.integers(1, 600), st.data())
def test_a_line_takes_log2_steps(size, data):
    culprit = data.draw(st.integers(0, size - 1))
    found, asked = search(line(size), range(culprit, size))
    assert found == [culprit]
    assert len(asked) <= math.ceil(math.log2(size))


@given(histories(), st.sets(st.integers(0, 29)))
def test_merges_and_wrong_suspects_do_not_mislead_it(history, suspects):
    parents, culprit, changed = history
    assert search(parents, changed, suspects=suspects)[0] == [culprit]


@given(histories(), st.sets(st.integers(0, 29)), st.integers(0, 30))
def test_the_culprit_is_always_a_candidate(history, untestable, patience):
    parents, culprit, changed = history
    assert culprit in search(parents, changed, untestable, patience=patience)[0]


@given(st.integers(2, 40), st.data())
def test_the_range_is_just_what_untestable_points_hide(size, data):
    culprit = data.draw(st.integers(0, size - 1))
    untestable = data.draw(st.sets(st.integers(0, size - 2)))
    first = last = culprit
    while first - 1 in untestable:
        first -= 1
    while last in untestable:
        last += 1
    found, _ = search(line(size), range(culprit, size), untestable, patience=size)
    assert found == list(range(first, last + 1))


def test_a_long_untestable_stretch_is_stepped_around():
    for culprit in (3, 250, 750, 990):
        found, asked = search(line(1000), range(culprit, 1000), range(300, 700))
        assert found == [culprit]
        assert len(asked) <= 20


def test_a_long_stretch_that_hides_the_answer_is_not_built_whole():
    found, asked = search(line(1000), range(500, 1000), range(300, 700))
    assert found == list(range(300, 701))
    assert len(asked) < 50


def test_suspects_cost_their_own_log2_and_one_step_of_proof():
    suspects = range(10, 1000, 64)
    found, asked = search(line(1000), range(330, 1000), suspects=suspects)
    assert found == [330]
    assert [point for point in asked if point not in suspects] == [329]
    assert len(asked) <= 6


def minimise(size, works, testable=lambda _: True):
    asked = set()

    def probe(subset, _):
        assert list(subset) == sorted(set(subset))
        asked.add(subset)
        return works(set(subset)) if testable(set(subset)) else None

    return set(smallest(tuple(range(size)), probe)), asked


@given(st.lists(st.sets(st.integers(0, 9), min_size=1, max_size=4), min_size=1, max_size=4))
def test_of_several_cures_the_smallest_is_found(cures):
    found, _ = minimise(10, lambda picks: any(cure <= picks for cure in cures))
    assert found in cures
    assert len(found) == min(map(len, cures))


@given(st.sets(st.integers(0, 9), min_size=1, max_size=3), st.data())
def test_a_pick_brings_what_it_needs_and_no_more(cure, data):
    pairs = list(itertools.combinations(range(10), 2))
    needs = data.draw(st.sets(st.sampled_from(pairs), max_size=4))
    expected = set(cure)
    for earlier, later in sorted(needs, key=lambda pair: -pair[1]):
        if later in expected:
            expected.add(earlier)
    found, _ = minimise(
        10,
        lambda picks: cure <= picks,
        lambda picks: all(a in picks for a, b in needs if b in picks),
    )
    assert found == expected


def test_a_pick_that_breaks_the_build_and_its_repair_are_not_blamed():
    for fix in (0, 1, 3, 4, 6):
        found, _ = minimise(7, lambda p, fix=fix: fix in p, lambda p: (2 in p) == (5 in p))
        assert found == {fix}
    assert minimise(3, lambda p: 1 in p, lambda p: (0 in p) == (2 in p))[0] == {1}


def test_the_prefix_before_a_pick_that_changes_a_file_again_is_tried_first():
    files = [frozenset(names) for names in ("a", "b", "c", "bd")]
    assert partial_sets((0, 1, 2, 5), files) == [(0, 1, 2), (0,), (0, 1), (1,), (2,), (5,)]


def test_one_pick_among_64_takes_7_builds():
    for fix in range(64):
        found, asked = minimise(64, lambda picks, fix=fix: fix in picks)
        assert found == {fix}
        assert len(asked - {tuple(range(64))}) <= 7
