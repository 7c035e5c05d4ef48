"""Outputs against what is accepted: how many checks, how many failed, and in what way."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.verdict import Example, Stage, Status, Symptom, Verdict, merged
from reducecheck.oracle.accepted import Accepted, View
from reducecheck.oracle.symptoms import NAMES, classify, number, pair, ulps_apart


@dataclass
class Diff:
    """The verdict on one feed."""

    checked: Array  # per call: some row of it could have failed
    failed: Array
    symptoms: dict[str, Symptom] = field(default_factory=dict)
    first_call: dict[str, int] = field(default_factory=dict)  # where each symptom first shows
    tally: Counter[tuple[str, str]] = field(default_factory=Counter)  # by pattern and symptom

    def add(self, symptom: Symptom, call: int) -> None:
        known = self.symptoms.get(symptom.name)
        self.symptoms[symptom.name] = known.merged(symptom) if known else symptom
        self.first_call.setdefault(symptom.name, call)


def diff(
    feed: Feed, types: Sequence[Tensor], accepted: Iterable[Accepted], outputs: Sequence[Array]
) -> Diff:
    """`types` are those that `outputs` should have, for one call."""
    found = Diff(np.zeros(feed.calls, bool), np.zeros(feed.calls, bool))
    got = [Tensor(output.shape[1:], dtype_of(output)) for output in outputs]
    if got != list(types):
        wanted, actual = (", ".join(map(str, side)) for side in (types, got))
        example = Example(_labels(feed, np.zeros(1, int), 1)[0], feed.shape, 0, (), wanted, actual)
        found.add(Symptom("wrong-shape", 1, (example.pattern,), example), 0)
        found.checked[:] = found.failed[:] = True
        return found
    if not any(tensor.size for tensor in types):
        found.checked[:] = True  # an empty result has its shape to get right, and did
    cut: dict[View, Array] = {}
    for chunk in accepted:
        if chunk.view not in cut:
            cut[chunk.view] = chunk.view.rows(outputs[chunk.view.result])
        actual_rows, per_call = chunk.select(cut[chunk.view]), len(cut[chunk.view]) // feed.calls
        calls = (chunk.first_row + np.arange(len(actual_rows))) // per_call
        if not chunk.view.is_input:
            found.checked[calls[np.broadcast_to(chunk.can_fail, calls.shape)]] = True
        wrong = chunk.wrong(actual_rows)
        if wrong.any():
            found.failed[calls[wrong.any(axis=1)]] = True
            _describe(found, feed, chunk, actual_rows, wrong, types, per_call)
    found.checked |= found.failed
    return found


def verdict_of(diffs: Sequence[Diff]) -> Verdict:
    checks = sum(int(found.checked.sum()) for found in diffs)
    if not checks:
        return Verdict.unjudged("the oracle would accept anything on these inputs")
    symptoms = merged(symptom for found in diffs for symptom in found.symptoms.values())
    if not symptoms:
        return Verdict(Status.PASS, checks)
    # The main symptom describes the bulk. Each pattern votes for its commonest symptom, since by
    # elements the thousands of rows of a needle pattern would decide alone.
    commonest: dict[str, str] = {}
    for (pattern, name), _ in sum((found.tally for found in diffs), Counter()).most_common():
        commonest.setdefault(pattern, name)
    votes = Counter(commonest.values())
    ranked = sorted(
        symptoms.values(), key=lambda s: (-votes[s.name], -len(s.patterns), NAMES.index(s.name))
    )
    failed = sum(int(found.failed.sum()) for found in diffs)
    return Verdict(Status.MISMATCH, checks, failed, tuple(ranked), Stage.RUN)


def _labels(feed: Feed, rows: Array, per_call: int) -> list[str]:
    """The pattern behind each row. Results that are concatenated repeat their rows' patterns."""
    if not feed.labels.size:
        return ["empty"] * len(rows)
    count = feed.labels.shape[1]
    return list(map(str, feed.labels[rows // per_call, 0 if per_call % count else rows % count]))


def _describe(
    found: Diff,
    feed: Feed,
    chunk: Accepted,
    actual: Array,
    wrong: Array,
    types: Sequence[Tensor],
    per_call: int,
) -> None:
    view, type_ = chunk.view, types[chunk.view.result]
    dtype = type_.dtype
    argument = view.result - len(types) + len(feed.arguments) if view.is_input else None
    rows, columns = np.nonzero(wrong)
    expected, got = chunk.expected[rows, columns], actual[rows, columns]
    kinds = np.zeros(len(rows), int) if view.is_input else classify(expected, got, dtype)
    for kind in np.unique(kinds):
        at = np.flatnonzero(kinds == kind)
        first = at[0]
        call, row = divmod(chunk.first_row + int(rows[first]), per_call)
        lo, hi = (
            np.broadcast_to(v, wrong.shape)[rows[first], columns[first]]
            for v in (chunk.lo, chunk.hi)
        )
        interval = f"{lo:.9g} to {hi:.9g}" if lo < hi else ""
        if chunk.spread is not None and lo <= got[first].astype(np.float64) <= hi:
            interval += ", but out of proportion to its row"
        elif chunk.choice_rows is not None and rows[first] in chunk.choice_rows:
            interval = ""
        wrong_rows, counts = np.unique(chunk.first_row + rows[at], return_counts=True)
        patterns = _labels(feed, wrong_rows, per_call)
        example = Example(
            patterns[0], feed.shape, view.result,
            view.index(type_.shape, row, int(columns[first])),
            *pair(np.asarray(expected[first]), np.asarray(got[first]), type_), interval, argument,
        )  # fmt: skip
        for pattern, count in zip(patterns, counts.tolist(), strict=False):
            found.tally[pattern, NAMES[kind]] += count
        near = NAMES[kind] == "off-by-ulps"
        stuck = (got[at] == got[first]).all() and (expected[at] != expected[first]).any()
        symptom = Symptom(
            NAMES[kind], len(at), tuple(dict.fromkeys(patterns)), example,
            int(ulps_apart(expected[at], got[at], dtype).max()) if near else 0,
            number(got[first], dtype) if stuck else "",
        )  # fmt: skip
        found.add(symptom, call)
