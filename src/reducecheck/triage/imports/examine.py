"""Judges each op of a front end's function on the operands that it really got."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from reducecheck.core.dtypes import Array, as_f64
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.core.verdict import Verdict
from reducecheck.engine.execute import Engine
from reducecheck.errors import CannotCheck
from reducecheck.ir.edit.build import Unfit
from reducecheck.ir.edit.inline import graph_of
from reducecheck.ir.model import Operation
from reducecheck.load.mlir import FRONT_ENDS
from reducecheck.load.parameters import Weights
from reducecheck.meanings import Allowed, SourceOp, Unread, allowed_for, is_reduction, name_of
from reducecheck.meanings.plain import is_elementwise
from reducecheck.meanings.source import given, signless
from reducecheck.oracle.diff import diff, verdict_of
from reducecheck.steps.base import Draw
from reducecheck.triage.imports.taps import Taps, tensor_type

_VAGUE = "its meaning allows anything on these operands"
_LIVE = 16  # about so many elements of a row are left in a probe
_OPSET = "torch.onnx_meta.opset_version"


@dataclass(frozen=True)
class Misimport:
    """An op whose imported form gives what the front end does not allow."""

    op: Operation
    allowed: Allowed
    verdict: Verdict
    values: Mapping[str, Any]  # of the whole function, in the call that shows it
    probed: bool = False  # its first operand is a probe, and not what the ops before it gave


def _picks_among_equals(source: SourceOp, allowed: Allowed) -> bool:
    """Whether an op gives the position of an extreme, and its operand has a tie or a NaN."""
    step, x = allowed.step, source.operands[0]
    if not step or step.combiner not in ("max", "min") or not isinstance(x, np.ndarray):
        return False
    gives_positions = step.op in ("argmax", "argmin", "topk") or len(allowed.types) > 1
    return gives_positions and bool((x != x).any() or np.unique(as_f64(x)).size < x.size)


@dataclass
class Imports:
    """The ops of one function, and how each has fared in the calls so far."""

    taps: Taps
    arguments: Sequence[str]  # the names of the function's own, of which some may be unused
    right: set[Operation] = field(default_factory=set)
    reasons: dict[Operation, str] = field(default_factory=dict)  # why an op was not judged
    _elementwise: set[Operation] = field(default_factory=set)  # though their names are reductions'
    _right_on_probe: set[object] = field(default_factory=set)  # layers repeat their ops
    _has_choice: bool = False  # in the call that was judged last

    @classmethod
    def of(cls, engine: Engine, source: Operation, program: Program, weights: Weights) -> Self:
        try:
            whole = graph_of(source, program.function, None)
        except Unfit:
            raise CannotCheck("the function has several blocks") from None
        graph = whole.cut(whole.results, whole.effects)
        return cls(Taps(engine, graph, program, weights), [v.name for v in whole.arguments])

    @property
    def ops(self) -> list[Operation]:
        """The ops of the front end that make tensors, apart from constants and conversions."""
        return [
            op
            for op in self.taps.graph.ops
            if op.dialect in FRONT_ENDS - {"torch_c"} and op.operands
            and any("tensor" in str(value.type).partition("<")[0] for value in op.results)
        ]  # fmt: skip

    def reduces(self, op: Operation) -> bool:
        """Whether an op is a reduction, or has one inside it as a loop may."""
        own = (inner for inner in op.walk() if inner not in self._elementwise)
        return any(is_reduction(name_of(inner)) for inner in own)

    @property
    def unjudged(self) -> dict[Operation, str]:
        """Map each op that no call could judge to the reason. A loop counts as one op."""
        loops = (op for op in self.taps.graph.ops if op.regions and self.reduces(op))
        ops = (op for op in (*self.ops, *loops) if op not in self.right)
        return {op: self.reasons.get(op, "it is inside a loop or a branch") for op in ops}

    def source_op(self, op: Operation, values: Mapping[str, Any]) -> SourceOp:
        given(all(v.name in values for v in op.operands), "the value of an operand is not known")
        opset = self.taps.graph.attributes.get(_OPSET)
        return SourceOp(
            op, [values[v.name] for v in op.operands], list(map(tensor_type, op.results)),
            self.taps.used(op), opset.value if opset else 0,
        )  # fmt: skip

    def _on_probe(
        self, op: Operation, allowed: Allowed, values: Mapping[str, Any]
    ) -> Misimport | None:
        """Judge an op alone with most of its first operand zeroed, so that its sums are short."""
        given(allowed.step and allowed.step.combiner == "sum", _VAGUE)
        assert allowed.step
        kind = (allowed.step, *(str(value.type) for value in op.operands))
        if kind in self._right_on_probe:
            return None
        x, others = values[op.operands[0].name], set(self.ops) - {op}
        live = Draw().uniform(*x.shape) * allowed.step.blueprint.extent < _LIVE
        probe = {**values, op.operands[0].name: np.where(live, x, x.dtype.type(0))}
        results = [op.results[at] for at in allowed.positions]
        alone = self.taps.graph.cut(results, is_given=[*others, *self.taps.heavy])
        given(all(value.name in probe for value in alone.arguments), _VAGUE)
        inputs = {value.name: probe[value.name] for value in alone.arguments}
        probe |= replace(self.taps, graph=alone).values(inputs, by_running=False)
        if wrong := self._judged(op, probe, "probe", may_probe=False):
            return replace(wrong, probed=True)
        self._right_on_probe.add(kind)
        return None

    def _judged(
        self, op: Operation, values: Mapping[str, Any], label: str, may_probe: bool = True
    ) -> Misimport | None:
        source = self.source_op(op, values)
        given(source.used, "its result is no ranked tensor")
        if is_elementwise(source):
            self._elementwise.add(op)
        allowed = allowed_for(source)
        self._has_choice |= _picks_among_equals(source, allowed)
        outputs = [signless(values[op.results[at].name])[None] for at in allowed.positions]
        shown = [own for own in source.operands[:1] if isinstance(own, np.ndarray)]
        try:
            found = diff(Feed.single(shown, label), allowed.types, allowed.accepted(), outputs)
        except CannotCheck as error:
            raise Unread(f"its meaning cannot be worked out: {error}") from None
        if not found.checked.any():
            given(may_probe and op not in self.right, _VAGUE)
            return self._on_probe(op, allowed, values)
        return Misimport(op, allowed, verdict_of([found]), values) if found.symptoms else None

    def first_wrong(
        self, arguments: Sequence[Array], label: str, by_running: bool = False
    ) -> Misimport | None:
        """Judge the ops in one call. Raises CannotCheck if their values cannot be had.

        An importer may leave open a tie that its front end decides. The interpreter can then choose
        rightly by luck, so such a call is judged again on what the compiled code gives.
        """
        self._has_choice = False
        values = self.taps.values(dict(zip(self.arguments, arguments, strict=True)), by_running)
        for op in self.ops:
            try:
                if found := self._judged(op, values, label):
                    return found
                self.right.add(op)
            except Unread as why:
                self.reasons.setdefault(op, str(why))
        again = self._has_choice and not by_running
        return self.first_wrong(arguments, label, by_running=True) if again else None
