"""The toolchain interface: what callers can rely on, and that none of them goes around it."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import reducecheck
from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.core.program import Program
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.find import resolve

PAIR = (Tensor((2,), DTYPES["i32"]),)
PROGRAMS = [
    Program(
        f"func.func @{op}(%x: tensor<2xi32>) -> tensor<2xi32> {{\n"
        f"  %y = arith.{op} %x, %x : tensor<2xi32>\n  return %y : tensor<2xi32>\n}}\n",
        op, PAIR, PAIR,
    )
    for op in ("addi", "muli")
]  # fmt: skip
X = np.array([[3, 4], [5, 6]], np.int32)


@pytest.fixture(scope="module")
def module():
    with Engine(resolve(None), 120).compiled(*PROGRAMS) as compiled:
        yield compiled


@pytest.mark.parametrize("standalone", [False, True])
def test_the_functions_of_one_loaded_module_can_be_called_in_turn(module, standalone):
    toolchain = resolve(None).standalone() if standalone else resolve(None)
    with toolchain.load(module, PROGRAMS, 120) as (double, square):
        for x in (X, -X, np.broadcast_to(X[1], X.shape)):
            assert np.array_equal(double([x], 2, PAIR)[0], x + x)
            assert np.array_equal(square([x], 2, PAIR)[0], x * x)


def test_a_module_stays_loaded_while_another_is_loaded_and_closed(module):
    engine = Engine(resolve(None), 120)
    with engine.loaded(module, PROGRAMS[0]) as double:
        with engine.loaded(module, PROGRAMS[1]) as square:
            assert np.array_equal(square([X], 2, PAIR)[0], X * X)
        assert np.array_equal(double([X], 2, PAIR)[0], X + X)


def test_no_caller_names_a_flag_or_a_tool_of_iree():
    """Kernel ids spell flags, and the help shows some."""
    package = Path(reducecheck.__file__).parent
    allowed = ("toolchain/", "generate/grammar.py", "cli/")
    named = re.compile(r"--(iree|mlir|compile)-\w|\biree-(compile|opt|run-module)\b")
    offenders = []
    for file in package.rglob("*.py"):
        if not str(file.relative_to(package)).startswith(allowed):
            nodes = list(ast.walk(ast.parse(file.read_text())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
            offenders += [(file.name, text) for text in texts if named.search(str(text))]
    assert not offenders
