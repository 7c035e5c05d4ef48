"""Where the wrong elements of one call lie, in a few lines however many there are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.oracle.accepted import Accepted, View
from reducecheck.oracle.symptoms import pair

_EXAMPLES = 3
_RUNS = 5


@dataclass
class _Tally:
    actual: Array  # (rows, width)
    wrong_rows: Array
    elements: int = 0
    examples: list[str] = field(default_factory=list)


def _place(view: View, type_: Tensor, row: int) -> str:
    index = view.index(type_.shape, row, 0)
    return f"[{', '.join(':' if axis in view.axes else str(i) for axis, i in enumerate(index))}]"


def _runs(view: View, type_: Tensor, wrong_rows: Array) -> str:
    edges = np.flatnonzero(np.diff(wrong_rows, prepend=False, append=False)).reshape(-1, 2)
    shown = [
        " to ".join(_place(view, type_, int(row)) for row in dict.fromkeys([start, stop - 1]))
        for start, stop in edges[:_RUNS]
    ]
    rest = int((edges[_RUNS:, 1] - edges[_RUNS:, 0]).sum())
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def wrong_elements(accepted: Iterable[Accepted], outputs: Sequence[Array]) -> Iterator[str]:
    """`outputs` are stacks of one call, and have the shapes that they should."""
    types = [Tensor(output.shape[1:], dtype_of(output)) for output in outputs]
    tallies: dict[View, _Tally] = {}
    for chunk in accepted:
        view, type_ = chunk.view, types[chunk.view.result]
        if view not in tallies:
            rows = view.rows(outputs[view.result])
            tallies[view] = _Tally(rows, np.zeros(len(rows), bool))
        tally = tallies[view]
        wrong = chunk.wrong(actual := chunk.select(tally.actual))
        tally.elements += int(wrong.sum())
        chunk.select(tally.wrong_rows)[...] = wrong.any(axis=1)
        for row in np.flatnonzero(wrong.any(axis=1))[: _EXAMPLES - len(tally.examples)]:
            column = int(wrong[row].argmax())
            index = view.index(type_.shape, chunk.first_row + int(row), column)
            expected, got = pair(
                np.asarray(chunk.expected[row, column]),
                np.asarray(actual[row, column]),
                type_,
            )
            tally.examples.append(f"at {list(index)}: expected {expected}, got {got}")

    for view, tally in tallies.items():
        if not tally.elements:
            continue
        type_, rows = types[view.result], tally.wrong_rows
        result = f"result {view.result}" if len(types) > 1 else "the result"
        line = f"{tally.elements:,} of {type_.size:,} elements of {result} ({type_}) are wrong"
        line += f", in {int(rows.sum()):,} of {len(rows):,} rows" if view.axes else ""
        yield f"{line}: {_runs(view, type_, rows)}" if type_.shape else line
        yield from tally.examples
