"""Refuses an op that has an attribute which nobody has accounted for.

An attribute is accounted for if the op's function declares it, or if it is listed here as a hint.
"""

from collections.abc import Callable
from itertools import chain
from typing import Any

from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.registry import ATTRIBUTES, UnknownOp
from reducecheck.oracle.interpreter.rounding import FASTMATH

# These cannot change what any op computes.
HINTS = frozenset([
    # The grouping of operands, which `Operation.segments` reads, and a cache of the op's own maps.
    "operandSegmentSizes", "operand_segment_sizes", "linalg.memoized_indexing_maps",
    # Names and messages.
    "name", "doc", "message", "key", "mime_type", "library_call", "iree.tensor.trace",
    # How to tile, fuse, inline and schedule.
    "lowering_config", "compilation_info", "translation_info", "mapping", "root_op", "nofold",
    "no_inline", "branch_weights", "loop_annotation", "iree_linalg_ext.split_reduction",
    "iree.encoding", "__root_op__", "__fused_op__", "__internal_linalg_transform__",
    # Which device does the work, and how it is called.
    "affinity", "source_affinity", "target_affinity", "result_affinity", "execution_affinity",
    "arg_attrs", "res_attrs", "hal.interface.bindings", "hal.executable.ref",
    # How memory is accessed.
    "alignment", "nontemporal", "invariant", "invariantGroup", "volatile_", "isVolatile", "tbaa",
    "access_groups", "alias_scopes", "noalias_scopes", "ordering", "syncscope", "is_immutable",
])  # fmt: skip
# The notes that IREE's analyses and the front ends leave on the ops of other dialects.
_HINT_PREFIXES = ("stream.", "iree.opt.", "iree_codegen.", "iree_gpu.", "mhlo.", "sdy.", "jax.")

# Of these attributes, only some values are understood.
_UNDERSTOOD: dict[str, Callable[[Any], bool]] = {
    "fastmath": lambda flags: {*flags.parameters} <= {"none", "fast", *FASTMATH},
    "roundingmode": lambda mode: mode == 0,  # to nearest even
}


def is_hint(name: str) -> bool:
    return name in HINTS or name.startswith(_HINT_PREFIXES)


def refuse_unknown_attributes(op: Operation) -> None:
    declared = ATTRIBUTES.get(op.name, ())
    for name, attribute in chain(op.properties.items(), op.attributes.items()):
        if name not in declared:
            if not is_hint(name):
                raise UnknownOp(op, f"the oracle does not know its attribute {name}")
        elif name in _UNDERSTOOD and not _UNDERSTOOD[name](attribute.value):
            raise UnknownOp(op, f"the oracle does not know its attribute {name} = {attribute}")
