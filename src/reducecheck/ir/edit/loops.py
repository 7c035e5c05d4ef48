"""Tells which loop of a structured op runs along each axis of each operand."""

from dataclasses import replace

from reducecheck.ir.affine import AffineMap, dims_in
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.edit.build import integers, listed
from reducecheck.ir.model import Operation
from reducecheck.ir.types import shape_of

MEMOIZED = "linalg.memoized_indexing_maps"  # where MLIR's verifier leaves the maps of a named op
ALONG_A_DIMENSION = ("linalg.softmax", "iree_linalg_ext.scan", "iree_linalg_ext.sort")
_SHAPELY = ("linalg.pack", "linalg.unpack")


def maps_of(op: Operation) -> tuple[AffineMap, ...] | None:
    """Give a map for each operand of a structured op, whose last operands stand for its results."""
    stated = op.get("indexing_maps") or op.get(MEMOIZED)
    if stated:
        return tuple(stated) if len(stated) == len(op.operands) else None
    structured = op.name.startswith("linalg.") and op.name not in _SHAPELY
    if not op.results or not (structured or op.name in ALONG_A_DIMENSION):
        return None
    ranks = [len(shape_of(value.type)) for value in op.operands]
    loops = max(ranks)
    if op.name == "linalg.transpose":
        order = op.get("permutation")
        return AffineMap.of(loops, [*map(order.index, range(loops))]), AffineMap.of(
            loops, range(loops)
        )
    left_out = op.get("dimensions") or (op.get("dimension"),)
    fewer = [loop for loop in range(loops) if loop not in left_out]
    if not set(ranks) <= {0, loops, len(fewer)}:
        return None
    return tuple(AffineMap.of(loops, range(n) if n in (0, loops) else fewer) for n in ranks)


def reduced_loops(op: Operation) -> set[int]:
    maps = maps_of(op)
    if not maps:
        return set()
    return set(range(maps[-1].dims)).difference(*map(dims_in, maps[-1].results))


def reduces(op: Operation) -> bool:
    return bool(reduced_loops(op)) or op.name in ALONG_A_DIMENSION


def iterators(reduced: set[int], loops: int) -> str:
    kinds = ("reduction" if loop in reduced else "parallel" for loop in range(loops))
    return listed(f"#linalg.iterator_type<{kind}>" for kind in kinds)


def as_generic(op: Operation, maps: tuple[AffineMap, ...]) -> Operation:
    """Spell a named op as linalg.generic. In the generic form it already has its body."""
    outs = len(op.results)
    texts = {
        "indexing_maps": listed(maps),
        "iterator_types": iterators(reduced_loops(op), maps[0].dims),
        "operandSegmentSizes": integers([len(op.operands) - outs, outs], "i32"),
    }
    properties = {name: Attribute(text) for name, text in texts.items()}
    return replace(op, name="linalg.generic", properties=properties, attributes={})
