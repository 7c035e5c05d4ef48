"""Cuts a misimported op out of its function, and confirms the fault on the compiled code."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reducecheck.core.feed import Feed
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine, Outcome
from reducecheck.engine.expect import Expected
from reducecheck.engine.job import Job
from reducecheck.errors import BadInput
from reducecheck.ir.custom import readable
from reducecheck.ir.edit.graph import Graph
from reducecheck.ir.model import Operation
from reducecheck.ir.printer import printed
from reducecheck.meanings.source import signless
from reducecheck.triage.imports.examine import Imports, Misimport
from reducecheck.triage.imports.taps import tensor_type

_DEPTHS = (0, 1, 2, 4, 8)  # how far back the ops go that are kept in front of it


def _cuts(imports: Imports, found: Misimport) -> Iterator[Graph]:
    """Yield the op alone, then with more and more ops that an importer may fuse with it."""
    graph, sizes = imports.taps.graph, set[int]()
    results = [found.op.results[at] for at in found.allowed.positions]
    known = [op for op in imports.ops if all(v.name in found.values for v in op.results)]
    passable = {op for op in known if all(map(tensor_type, op.results))}
    near = {found.op}
    for depth in range(max(_DEPTHS) + 1):
        if depth in _DEPTHS:
            cut = graph.cut(results, is_given=[*(passable - near), *imports.taps.heavy])
            if len(cut.ops) not in sizes:
                sizes.add(len(cut.ops))
                yield cut
        made = (graph.makers.get(value.name) for op in near for value in op.operands)
        near |= set(filter(None, made))
    yield graph.cut(results, graph.effects, imports.taps.heavy)


def _texts(module: Operation) -> Iterator[str]:
    """The custom syntax is the one that people read, but another release may not."""
    with contextlib.suppress(BadInput):
        yield readable(module)
    yield printed(module)


def isolated(engine: Engine, imports: Imports, found: Misimport) -> tuple[Job, Outcome, int] | None:
    """Give the smallest job that really fails, with its outcome and the number of its ops."""
    program, allowed = imports.taps.program, found.allowed
    label, wanted = found.verdict.failed_patterns[0], Expected(allowed.types, allowed.accepted)
    for cut in itertools.islice(_cuts(imports, found), 1 if found.probed else None):
        arguments = [signless(np.require(found.values[v.name], None, "C")) for v in cut.arguments]
        takes, gives = (
            tuple(filter(None, map(tensor_type, s))) for s in (cut.arguments, cut.results)
        )
        feeds = [Feed.single(arguments, label)]
        for text in _texts(cut.module(program.function)):
            own = replace(program, mlir=text, arguments=takes, results=gives, reference="")
            job = Job(own, feeds.copy, lambda _: wanted)
            outcome = engine.run(job)
            if outcome.verdict.status is Status.MISMATCH:
                return job, outcome, len(set(cut.ops) & set(imports.ops))
            if outcome.verdict.status is not Status.UNSUPPORTED:
                break
    return None
