"""Lists the forms of a failing program from which shrinking can start, the most useful first."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.core.verdict import Stage, Verdict
from reducecheck.errors import BadInput, ReducecheckError
from reducecheck.ir import custom
from reducecheck.ir.edit import cuts, portable
from reducecheck.ir.edit.build import Unfit
from reducecheck.ir.edit.inline import graph_of
from reducecheck.ir.model import Operation, public_functions
from reducecheck.ir.reader import read
from reducecheck.ir.types import tensor_of
from reducecheck.oracle.interpreter.machine import Parameters
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.interface import SOURCE_NAME, Phase
from reducecheck.triage.case import Case
from reducecheck.triage.shrink.ir.sample import Sample, capture
from reducecheck.triage.shrink.ir.trials import Style, Trials

_FRONT_ENDS = ("tosa.", "stablehlo.", "chlo.", "torch.")
_LARGE = 2**13  # characters


def places_in(verdict: Verdict) -> list[str]:
    """List the places that a compiler's errors name, as `_module` spells them in locations."""
    found = re.findall(rf"{re.escape(SOURCE_NAME)}(:\d+:\d+): error", verdict.stderr)
    return [f'"{SOURCE_NAME}"{place})' for place in found]


def _module(text: str, locations: bool = False) -> Operation | None:
    """Read with the installed IREE, or else as the generic form of another release."""
    with contextlib.suppress(ReducecheckError):
        return custom.parse(text, SOURCE_NAME, locations)
    with contextlib.suppress(ReducecheckError):
        return read(text)
    return None


def _imported(trials: Trials, case: Case) -> Operation | None:
    with contextlib.suppress(Fault):
        return _module(trials.engine.lowered(case.program, Phase.LINALG))
    return None


def _modules(trials: Trials, case: Case) -> Iterator[Operation | None]:
    """Yield the program in linalg, where the fault is likely to be, before its own dialect.

    A large one whose diagnostic names a place comes first as it is, so that it can be cut there.
    """
    placed = len(case.program.mlir) > _LARGE and bool(places_in(trials.failure))
    own = _module(case.program.mlir, locations=placed)
    foreign = own is None or any(op.name.startswith(_FRONT_ENDS) for op in own.walk())
    if placed or not foreign:
        yield own
    if case.program.reference:
        yield _module(case.program.reference)
    if foreign:
        yield _imported(trials, case)
        yield own


def _ones(function: Operation) -> list[Array] | None:
    """Make inputs for a function that came without any, to see that its parts are well defined."""
    tensors = [tensor_of(value.type) for value in function.body.arguments]
    if not all(tensor and -1 not in tensor.shape for tensor in tensors):
        return None
    return [np.ones(tensor.shape, tensor.dtype.numpy) for tensor in tensors if tensor]


def _samples(
    module: Operation, case: Case, stage: Stage, parameters: Parameters | None
) -> Iterator[Sample]:
    """Yield each function that may be at fault, first with its weights as arguments."""
    functions, called = public_functions(module), case.program.function
    others = [name for name in functions if name != called and stage is Stage.COMPILE]
    for name in [called, *others] if called in functions else others:
        inputs = case.arguments if case.feed and name == called else _ones(functions[name])
        with contextlib.suppress(Unfit):
            graph = graph_of(module, name, inputs)
            light = portable.without_module_attributes(graph)
            if weights := cuts.weights(graph):
                light = cuts.as_arguments(light, weights, capture(graph, parameters))
            if weights or module.attributes or module.properties:
                yield Sample(light, case.config)
            yield Sample(graph, case.config)


def _style(trials: Trials, sample: Sample) -> Style:
    trials.style = Style()
    poison = trials.has_poison(sample)
    style = Style(judged=poison is not None, defined=not poison)
    try:
        trials.job(sample)
    except BadInput:
        return replace(style, generic=True, verified=False)
    return style


def starts(
    trials: Trials, case: Case, parameters: Parameters | None
) -> Iterator[tuple[Sample, Style]]:
    """Yield the starts. A failure at run time needs one that the oracle can read."""
    stage = trials.failure.stage
    for module in filter(None, _modules(trials, case)):
        for sample in _samples(module, case, stage, parameters):
            style = _style(trials, sample)
            if style.judged:
                yield sample, style
            elif stage is Stage.COMPILE:
                yield Sample(replace(sample.graph, inputs=None), sample.config), style
