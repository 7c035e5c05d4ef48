"""Tells that a pass left a front end's program computing the same thing, without running it.

The oracle does not know the ops of the front ends. But they are pure, so a pass is innocent if the
same ops still lead to the results: one that removes dead ops, merges equal ones, or adds torch's
calculations of shapes.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence

from reducecheck.errors import BadInput
from reducecheck.ir.model import Block, Operation
from reducecheck.ir.reader import read

_PURE = ("torch", "torch_c", "tosa", "stablehlo", "chlo", "arith", "math", "tensor", "linalg")
_CALCULATIONS = ("torch.shape.calculate", "torch.dtype.calculate")  # the op is in the first region
_REFINED = re.compile(r"(?<=!torch\.vtensor)<.*")  # passes work these out from the ops
_CHECKS = ("torch.runtime.assert", "cf.assert", "torch.bind_symbolic_shape")


class _Impure(Exception):
    pass


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _yielded(block: Block, outer: Mapping[str, str], depth: int) -> Sequence[str]:
    """Give a digest of all that each value which a block yields is computed from."""
    known = {**outer, **{a.name: _digest(depth, i, a.type) for i, a in enumerate(block.arguments)}}
    *ops, last = block.operations
    for op in ops:
        if op.name not in _CHECKS:
            known.update(zip((r.name for r in op.results), _results(op, known, depth), strict=True))
    return [known[operand.name] for operand in last.operands]


def _results(op: Operation, known: Mapping[str, str], depth: int) -> Sequence[str]:
    if op.name in _CALCULATIONS:
        return _yielded(op.body, known, depth)
    if op.name == "torch.tensor_static_info_cast":
        return [known[op.operands[0].name]]
    mutable = any(str(value.type).startswith("!torch.tensor") for value in op.operands)
    branches = any(len(region.blocks) != 1 for region in op.regions)
    if op.dialect not in _PURE or not op.results or mutable or branches:
        raise _Impure
    attributes = sorted((k, own.text) for k, own in {**op.properties, **op.attributes}.items())
    regions = [_yielded(region.blocks[0], known, depth + 1) for region in op.regions]
    whole = _digest(op.name, attributes, [known[value.name] for value in op.operands], regions)
    types = (_REFINED.sub("", str(result.type)) for result in op.results)
    return [_digest(whole, at, type_) for at, type_ in enumerate(types)]


def dataflow(mlir: str, function: str) -> Sequence[str] | None:
    """Digest a function, or give None. Functions with equal digests compute the same results."""
    try:
        [block] = read(mlir).symbols()[function].regions[0].blocks
        return _yielded(block, {}, 0)
    except (_Impure, BadInput, KeyError, ValueError):
        return None
