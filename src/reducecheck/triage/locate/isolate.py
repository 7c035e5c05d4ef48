"""One run of a dispatch as a case of its own, with the inputs that it really had."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reducecheck.core.dtypes import DTYPES, Array, Tensor
from reducecheck.core.feed import Feed, Witness
from reducecheck.core.program import Config, Program
from reducecheck.engine.expect import Expected
from reducecheck.engine.job import Job
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.constants import constant_of
from reducecheck.ir.custom import readable
from reducecheck.ir.edit.build import function_of
from reducecheck.ir.model import Operation, Value, module_of
from reducecheck.ir.printer import printed_bare
from reducecheck.ir.types import ShapedType, tensor_of
from reducecheck.ir.unbind import unbound
from reducecheck.oracle.interpreter import judge
from reducecheck.oracle.interpreter.ops.flow import dispatched
from reducecheck.triage.case import Case
from reducecheck.triage.locate.replay import DispatchRun


def _constant(result: Value, values: Array) -> Operation:
    return Operation("arith.constant", (), (result,), {"value": constant_of(values, result.type)})


def _as_linalg(flow: Operation, step: DispatchRun) -> tuple[list[Operation], list[Array]]:
    function = dispatched(flow, step.site.op)
    given = dict(zip(function.body.arguments, step.arguments, strict=False))
    plain = unbound(function, "f", lambda value: ([_constant(value, given[value])], []))
    if not given.keys() >= set(plain.reads):
        raise CannotCheck("the dispatch reads a result before it has written it")
    return [plain.function], [given[binding] for binding in plain.reads]


def _as_executable(flow: Operation, step: DispatchRun) -> tuple[list[Operation], list[Array]]:
    """Keep the very executable, for a fault that needs its fusion or its name."""
    op = step.site.op
    given = {value: own.best[0, ...] for value, own in zip(op.operands, step.operands, strict=True)}
    tensors = [value for value in given if isinstance(value.type, ShapedType)]
    ops = [_constant(value, values) for value, values in given.items() if value not in tensors]
    ops.append(
        replace(op, attributes={k: a for k, a in op.attributes.items() if k != "stream.affinity"})
    )
    caller = function_of("f", tensors, ops, op.results)
    return [flow.symbols()[step.site.entry.path[0]], caller], [given[value] for value in tensors]


def _texts(module: Operation) -> Iterator[str]:
    with contextlib.suppress(BadInput):  # the installed IREE need not know an old release's ops
        yield readable(module)
    yield printed_bare(module)


def _types(values: Sequence[Value]) -> tuple[Tensor, ...]:
    plain = (v.type for v in values if isinstance(v.type, ShapedType) and not v.type.extras)
    types = tuple(filter(None, map(tensor_of, plain)))
    if len(types) < len(values) or any(type_.dtype.name not in DTYPES for type_ in types):
        raise CannotCheck("the runtime cannot hand over a tensor of this dispatch")
    return types


def cases_of(flow: Operation, step: DispatchRun, config: Config) -> Iterator[Case]:
    """Yield the spellings of a dispatch alone, the plainest first. None is known to fail yet."""
    for spell in (_as_linalg, _as_executable):
        with contextlib.suppress(CannotCheck):
            ops, arguments = spell(flow, step)
            module = module_of(ops)
            body, feed = ops[-1].body, Feed.single(arguments, "captured")
            takes, gives = _types(body.arguments), _types(body.operations[-1].operands)
            bounds = judge(module, "f", feed, config.flags, target=config.target)
            expected = Expected(tuple(bounds.types), bounds.accepted)
            for text in _texts(module):
                job = Job(Program(text, "f", takes, gives, config), list, lambda _: expected)  # noqa: B023
                yield Case.of(job, Witness(feed, []))
