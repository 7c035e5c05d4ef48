"""Compiles programs into one module of the LLVM dialect, with a server that calls them."""

import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from reducecheck.core.dtypes import Tensor
from reducecheck.core.program import Program
from reducecheck.core.verdict import Stage, Status
from reducecheck.ir.attributes import Symbol
from reducecheck.ir.model import public_functions
from reducecheck.ir.reader import read
from reducecheck.ir.types import tensor_of
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.interface import Skip
from reducecheck.toolchain.upstream.lowering import TEMPLATES, library_for, lowering_of, pipeline
from reducecheck.toolchain.upstream.tools import DIAGNOSTICS, GENERIC, MlirTools
from reducecheck.toolchain.upstream.transform import Transformer

ENTRY = "reducecheck_serve"
ADDRESS = 0x20_0000_0000  # at which a child maps its inputs; RISC-V has room there too
INPUTS, RESULTS, REPLIES = 3, 4, 5  # the server's file descriptors
_MODULE = re.compile(r'\A\s*"builtin\.module"\(\)[^\n]*\(\{\n(.*)\n\}\)[^\n]*\s*(\{-#.*)?\Z', re.S)
_SUPPLIED = re.compile(r'^ *"llvm\.func"\(\).*sym_name = "memrefCopy".*\n *\}\).*\n?', re.M)
_PRIVATE = re.compile(r'(?<=[@"])__constant_')


@dataclass(frozen=True)
class Compiled:
    """What `compile` writes, as JSON."""

    mlir: str  # in the LLVM dialect
    functions: list[str]  # those that the server can call, in the order of their numbers
    left_out: dict[str, tuple[str, str]]  # the status of each of the others, and the reason

    @staticmethod
    def read(module: Path) -> "Compiled":
        return Compiled(**json.loads(module.read_text(encoding="utf-8")))


@dataclass(frozen=True)
class _Callee:
    """A function as MLIR's default calling convention has it: each memref is a run of words."""

    name: str
    arguments: Sequence[Tensor]
    returned: Sequence[Tensor]

    @property
    def symbol(self) -> Symbol:
        return Symbol((self.name,))

    @property
    def words(self) -> list[str]:
        each = (["!llvm.ptr"] * 2 + ["i64"] * (1 + 2 * len(t.shape)) for t in self.arguments)
        return list(itertools.chain.from_iterable(each))

    @property
    def returns(self) -> str:
        ranks = [len(tensor.shape) for tensor in self.returned]
        each = [f"struct<(ptr, ptr, i64{f', array<{n} x i64>' * 2 * bool(n)})>" for n in ranks]
        return f"!llvm.{each[0]}" if len(each) == 1 else f"!llvm.struct<({', '.join(each)})>"

    @property
    def results(self) -> list[tuple[int, int, int]]:
        """List the first word, the rank and the bytes of an element of each result."""
        ranks = [len(tensor.shape) for tensor in self.returned]
        starts = itertools.accumulate((3 + 2 * rank for rank in ranks), initial=0)
        sizes = (tensor.dtype.numpy.itemsize for tensor in self.returned)
        return list(zip(starts, ranks, sizes, strict=False))


def _callees(mlir: str) -> list[_Callee]:
    """List the public functions that take and return only tensors."""
    found = []
    for name, op in public_functions(read(mlir)).items():
        declared = op.get("function_type")
        sides = [[tensor_of(t) for t in side] for side in (declared.inputs, declared.results)]
        shaped = all(str(t).startswith("tensor<") for t in (*declared.inputs, *declared.results))
        if shaped and sides[1] and all(sides[0] + sides[1]):
            found.append(_Callee(name, *(list(filter(None, side)) for side in sides)))
    return found


def _inside(mlir: str) -> str:
    """Give the ops of a module in generic form, and then its resources."""
    found = _MODULE.match(mlir)
    return f"{found[1]}\n{found[2] or ''}" if found else mlir


def with_lowering(mlir: str) -> tuple[str, list[str]]:
    """Give the ops of a transformed module as the lowering takes them, and its passes."""
    return library_for(mlir) + _inside(mlir), lowering_of(mlir)


def _lowered(tools: MlirTools, texts: Sequence[str], timeout: float) -> str:
    """A pipeline may have given each program a constant of the same name."""
    apart = (_PRIVATE.sub(f"__constant{at or ''}_", _inside(own)) for at, own in enumerate(texts))
    text, passes = with_lowering("\n".join(apart))
    finished = tools.optimise(text, [f"--pass-pipeline={pipeline(passes)}", *GENERIC], timeout)
    left = re.search(r'"(?!llvm\.|builtin\.module)([\w]+\.[\w.]+)"\(', finished.stdout)
    if finished.code == 0 and not left:
        return _SUPPLIED.sub("", _inside(finished.stdout))
    if left:
        raise unsupported(f"the lowering to LLVM has no pass for {left[1]}")
    fault = DIAGNOSTICS.fault_of(finished, Stage.COMPILE)
    if fault.status is Status.COMPILE_ERROR:  # we chose these passes, so they may be the wrong ones
        raise unsupported(f"the lowering to LLVM stops: {fault.gist}", stderr=fault.stderr)
    raise fault


def compile_programs(
    tools: MlirTools, programs: Sequence[Program], module: Path, timeout: float, skip: Skip
) -> None:
    """Write the module, or raise a Fault. Of several programs, unsupported ones are left out."""
    transformer, names = Transformer(tools, timeout), [own.function for own in programs]
    sources = transformer.as_read([own.mlir for own in programs])
    made = transformer.transformed(sources, [own.config for own in programs])
    faults = {name: own for name, own in zip(names, made, strict=True) if isinstance(own, Fault)}
    failed = [name for name, fault in faults.items() if fault.status.failed or not names[1:]]
    if failed and Skip.FAILING_PROGRAMS not in skip:
        faults[failed[0]].functions = tuple(failed)
        raise faults[failed[0]]
    pairs = [(old, new) for old, new in zip(sources, made, strict=True) if isinstance(new, str)]
    callees = [callee for old, _ in pairs for callee in _callees(str(old))]
    server = TEMPLATES.get_template("server.mlir.j2").render(
        functions=callees, address=ADDRESS, inputs=INPUTS, results=RESULTS, replies=REPLIES
    )
    left_out = {name: (fault.status.value, fault.gist) for name, fault in faults.items()}
    compiled = Compiled("", [own.name for own in callees], left_out)
    if pairs:
        compiled = replace(
            compiled, mlir=server + _lowered(tools, [new for _, new in pairs], timeout)
        )
    module.write_text(json.dumps(asdict(compiled)), encoding="utf-8")
