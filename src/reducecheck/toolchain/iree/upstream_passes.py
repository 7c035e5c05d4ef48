"""Runs an upstream test on the MLIR and LLVM that an IREE toolchain was built from.

iree-opt has upstream's passes down to loops, but none of its passes to the LLVM dialect. It does
have upstream's vector patterns, as transform ops, so those convert every vector op. The scalar ops
that remain go through `iree-convert-to-llvm`, which has only upstream's patterns for them. IREE has
no runner for the result, so it is linked into the dispatch of a trivial program, which calls it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.core.program import Config, Program
from reducecheck.core.verdict import Stage
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.edit.build import with_ops
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read
from reducecheck.ir.types import ScalarType
from reducecheck.resources import templates_in
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import unsupported
from reducecheck.toolchain.interface import SOURCE_NAME, Phase, UpstreamPasses
from reducecheck.toolchain.iree.compiler import STAGES, compile_file, lowered, starting_at
from reducecheck.toolchain.iree.diagnostics import DIAGNOSTICS
from reducecheck.toolchain.iree.inspector import TO_LLVM
from reducecheck.toolchain.iree.installation import Installation
from reducecheck.toolchain.iree.runner import loaded

_GENERIC = ("--mlir-print-op-generic", "--mlir-print-local-scope")
_TEMPLATES = templates_in(Path(__file__).parent / "templates")
_CARRIER = """func.func @f(%x: tensor<i32>) -> tensor<i32> {
  %y = arith.muli %x, %x : tensor<i32>
  return %y : tensor<i32>
}
"""
_PATTERNS = (
    ("lower_masked_transfers",),
    ("transfer_permutation_patterns", "transfer_to_scf"),
    (
        "lower_broadcast", "lower_contraction", "lower_masks", "materialize_masks", "lower_gather",
        "lower_shape_cast", "lower_interleave", "lower_transpose", "lower_transfer",
        "lower_bitcast",
    ),
)  # fmt: skip
_LOWER_VECTORS = (
    "expand-strided-metadata",
    "transform-preload-library{transform-library-paths=vector.mlir}",
    "transform-interpreter",
    "lower-affine",
    "convert-scf-to-cf",
)
_PROPERTIES = {"transfer_to_scf": "<{full_unroll = true}>"}


def _embeddable(op: Operation) -> list[Operation]:
    """Fit an op for a dispatch, which has one public function and no allocator.

    Buffers can go on the stack, because a function that returned one has been inlined.
    """
    if op.name == "func.func":
        private = {**op.properties, "sym_visibility": Attribute('"private"')}
        return [replace(op, properties=private)]
    if op.name == "memref.alloc":
        return [replace(op, name="memref.alloca")]
    return [] if op.name == "memref.dealloc" else [op]


def _calling_main(carrier: Operation, test: Operation) -> Operation:
    """Make the carrier's dispatch store what the test's `main` returns."""
    count = Value("%count", ScalarType("i32"))
    call = Operation("llvm.call", (), (count,), {
        "callee": Attribute("@main"), "operandSegmentSizes": Attribute("array<i32: 0, 0>"),
        "op_bundle_sizes": Attribute("array<i32>"),
    })  # fmt: skip

    def change(op: Operation) -> list[Operation]:
        if op.name == "llvm.store":
            return [call, replace(op, operands=(count, *op.operands[1:]))]
        is_dispatch = op.name == "llvm.func" and op.regions[0].blocks
        return [op, *test.children()] if is_dispatch else [op]

    return with_ops(carrier, change)


@dataclass(frozen=True)
class IreeUpstreamPasses(UpstreamPasses):
    iree: Installation
    config: Config
    timeout: float

    def _transformed(self, mlir: str, passes: Sequence[str]) -> Operation:
        if not self.iree.opt.is_file():
            raise unsupported(f"there is no iree-opt beside {self.iree.compiler.name} to run it")
        patterns = _TEMPLATES.get_template("vector_to_llvm.mlir.j2")
        with process.scratch() as folder:
            (folder / "test.mlir").write_text(mlir, encoding="utf-8")
            script = patterns.render(groups=_PATTERNS, properties=_PROPERTIES)
            (folder / "vector.mlir").write_text(script, encoding="utf-8")
            pipeline = f"--pass-pipeline=builtin.module({','.join(passes)})"
            command = [str(self.iree.opt), "test.mlir", pipeline, *_GENERIC, "-o", "out.mlir"]
            env = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
            finished = process.run(command, self.timeout, folder, env)
            if finished.code != 0:
                raise DIAGNOSTICS.fault_of(finished, Stage.COMPILE)
            return read((folder / "out.mlir").read_text(encoding="utf-8"))

    def apply(self, mlir: str, passes: Sequence[str], lower_vectors: bool) -> None:
        self._transformed(mlir, [*passes, *_LOWER_VECTORS] if lower_vectors else passes)

    def run_main(self, mlir: str, passes: Sequence[str]) -> int:
        iree, config, timeout = self.iree, self.config, self.timeout
        module = self._transformed(mlir, [*passes, *_LOWER_VECTORS])
        if left := next((op.name for op in module.walk() if op.dialect == "vector"), None):
            raise unsupported(f"iree-opt has no upstream lowering of {left}; try --mlir")
        test = self._transformed(printed(with_ops(module, _embeddable)), [TO_LLVM])
        flags = [f"--compile-to={STAGES[Phase.LLVM]}", *_GENERIC]
        carrier = read(lowered(iree, _CARRIER, SOURCE_NAME, config, flags, timeout))
        with process.scratch() as folder:
            source, out = folder / "carrier.mlir", folder / "carrier.vmfb"
            source.write_text(printed(_calling_main(carrier, test)), encoding="utf-8")
            compile_file(iree, source, starting_at(config, Phase.LLVM), out, timeout)
            with loaded(iree, out, [Program("", "f", config=config)], timeout) as [call]:
                return int(call([np.zeros(1, np.int32)], 1, [Tensor((), DTYPES["i32"])])[0][0])
