"""Runs an upstream test on the MLIR and LLVM that an IREE toolchain was built from.

iree-opt has upstream's passes down to loops, but none of its passes to the LLVM dialect. It does
have upstream's vector patterns, as transform ops, so those convert every vector op. The scalar ops
that remain go through `iree-convert-to-llvm`, which has only upstream's patterns for them. IREE has
no runner for the result, so it is linked into the dispatch of a trivial program, which calls it.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.core.program import Config, Program
from reducecheck.core.verdict import Stage
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.model import Operation, Region, Value
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read
from reducecheck.ir.types import ScalarType
from reducecheck.toolchain import process
from reducecheck.toolchain.compiler import compile_file, flags_for, invoke
from reducecheck.toolchain.fault import fault_of
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.runner import loaded
from reducecheck.triage.upstream.culprit import Inexpressible
from reducecheck.triage.upstream.function import dialect_of
from reducecheck.triage.upstream.lowering import pipeline
from reducecheck.triage.upstream.texts import render

TO_LLVM = "iree-convert-to-llvm"
_GENERIC = ("--mlir-print-op-generic", "--mlir-print-local-scope")
_STAGE = "executable-targets"
_DUMP_HEADER = re.compile(r"^// -----// IR Dump .*\n", re.MULTILINE)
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
_PROPERTIES = {"transfer_to_scf": "<{full_unroll = true}>"}


def _mapped(op: Operation, change: Callable[[Operation], Sequence[Operation]]) -> Operation:
    """Replace each op inside `op`, at any depth, by what `change` makes of it."""
    regions = tuple(
        Region(tuple(
            replace(block, operations=tuple(
                new for old in block.operations for new in change(_mapped(old, change))
            ))
            for block in region.blocks
        ))
        for region in op.regions
    )  # fmt: skip
    return replace(op, regions=regions)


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

    return _mapped(carrier, change)


@dataclass(frozen=True)
class InIree:
    toolchain: Toolchain
    config: Config
    timeout: float

    @property
    def opt(self) -> Path:
        return self.toolchain.compiler.with_name("iree-opt")

    def executable_targets(self, mlir: str, config: Config | None = None) -> Operation:
        """Compile a program until its dispatches are in the LLVM dialect."""
        with process.scratch() as folder:
            source, out = folder / "case.mlir", folder / "targets.mlir"
            source.write_text(mlir, encoding="utf-8")
            flags = [f"--compile-to={_STAGE}", *_GENERIC]
            compile_file(self.toolchain, source, config or self.config, out, self.timeout, flags)
            return read(out.read_text(encoding="utf-8"))

    def first_snapshots(self, mlir: str, pass_name: str) -> dict[str, str]:
        """Map each function to the IR that held it before a pass first ran on it."""
        flags = [*flags_for(self.toolchain, self.config), f"--compile-to={_STAGE}", *_GENERIC]
        flags.append(f"--mlir-print-ir-before={pass_name}")
        with process.scratch() as folder:
            (folder / "case.mlir").write_text(mlir, encoding="utf-8")
            finished = invoke(
                self.toolchain, folder / "case.mlir", flags, folder / "out", self.timeout
            )
        dumps = [dump.partition("\n\n")[0] for dump in _DUMP_HEADER.split(finished.stderr)[1:]]
        return {
            op.get("sym_name"): dump
            for dump in reversed(dumps)
            for op in read(dump).walk()
            if op.name == "func.func"
        }

    def transformed(self, mlir: str, passes: Sequence[str]) -> Operation:
        """Run passes with iree-opt. A failure raises a Fault."""
        with process.scratch() as folder:
            (folder / "test.mlir").write_text(mlir, encoding="utf-8")
            script = render("vector_to_llvm.mlir.j2", groups=_PATTERNS, properties=_PROPERTIES)
            (folder / "vector.mlir").write_text(script, encoding="utf-8")
            command = [str(self.opt), "test.mlir", f"--pass-pipeline={pipeline(passes)}", *_GENERIC]
            env = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
            finished = process.run([*command, "-o", "out.mlir"], self.timeout, folder, env)
            if finished.code != 0:
                raise fault_of(finished, Stage.COMPILE)
            return read((folder / "out.mlir").read_text(encoding="utf-8"))

    def without_vectors(self, mlir: str, passes: Sequence[str]) -> Operation:
        """Run `passes`, and then upstream's conversion of vector ops."""
        library = "transform-preload-library{transform-library-paths=vector.mlir}"
        rest = ["expand-strided-metadata", library, "transform-interpreter", "lower-affine"]
        return self.transformed(mlir, [*passes, *rest, "convert-scf-to-cf"])

    def wrong_elements(self, mlir: str, passes: Sequence[str]) -> int:
        """Run a test, and return what its `main` returns."""
        module = self.without_vectors(mlir, passes)
        if left := next((op.name for op in module.walk() if dialect_of(op) == "vector"), None):
            raise Inexpressible(f"iree-opt has no upstream lowering of {left}; try --mlir")
        test = self.transformed(printed(_mapped(module, _embeddable)), [TO_LLVM])
        config = Config(self.config.target)
        carrier = _calling_main(self.executable_targets(_CARRIER, config), test)
        with process.scratch() as folder:
            source, out = folder / "carrier.mlir", folder / "carrier.vmfb"
            source.write_text(printed(carrier), encoding="utf-8")
            flags = [f"--compile-from={_STAGE}"]
            compile_file(self.toolchain, source, config, out, self.timeout, flags)
            with loaded(self.toolchain, out, Program("", "f", config=config), self.timeout) as call:
                return int(call([np.zeros(1, np.int32)], 1, [Tensor((), DTYPES["i32"])])[0][0])
