"""Has IREE print the results of each dispatch, to six digits, without any edit of the program."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.core.program import Program
from reducecheck.toolchain import process
from reducecheck.toolchain.interface import SOURCE_NAME
from reducecheck.toolchain.iree.compiler import compile_file
from reducecheck.toolchain.iree.installation import Installation
from reducecheck.toolchain.iree.runner import run_module

_TRACE = "--iree-flow-trace-dispatch-tensors"
_HEADER = re.compile(rb"=== .*?([^:\s]+) (inputs|outputs) ===")
_TENSOR = re.compile(rb"[\dx]*[a-z]+\d+=")


def _outputs(lines: Iterable[bytes]) -> Iterator[tuple[str, list[Array]]]:
    """Yield the name and the printed results of each dispatch that ran."""
    name, tensors = "", list[Array]()
    for line in (*lines, b"=== end inputs ==="):
        if header := _HEADER.match(line):
            if name:
                yield name, tensors
            name, tensors = header[1].decode() if header[2] == b"outputs" else "", []
        elif name and (start := _TENSOR.match(line)):
            tensors.append(np.array(re.findall(rb"[^][\s]+", line[start.end() :]), np.float64))


def trace(
    iree: Installation, program: Program, arguments: Sequence[Array], timeout: float
) -> Iterator[tuple[str, list[Array]]]:
    with process.scratch() as folder:
        source, module = folder / SOURCE_NAME, folder / "case.vmfb"
        source.write_text(program.mlir, encoding="utf-8")
        compile_file(iree, source, program.config, module, timeout, [_TRACE])
        yield from _outputs(run_module(iree, module, program, timeout).printed(arguments))
