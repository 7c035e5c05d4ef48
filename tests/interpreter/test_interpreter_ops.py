"""Each op against what we did not write: IREE's answers, and MLIR's own definitions."""

from pathlib import Path

import numpy as np
import pytest
from iree.compiler import ir, passmanager
from oracle_helpers import feed_of, first_wrong, tensor

from reducecheck.core.program import Program
from reducecheck.engine.execute import Engine
from reducecheck.ir.custom import parse
from reducecheck.ir.model import public_functions
from reducecheck.ir.reader import read
from reducecheck.ir.types import tensor_of
from reducecheck.oracle.interpreter import evaluate, judge
from reducecheck.oracle.interpreter.ops.named import NAMED, maps_of
from reducecheck.toolchain.find import resolve

SOURCE = Path(__file__).with_name("ops.mlir").read_text()
MODULE = parse(SOURCE)


def random_stack(random, type_):
    shape, dtype = (6, *tensor_of(type_).shape), tensor_of(type_).dtype
    return dtype.cast(random.normal(size=shape) if dtype.is_float else random.integers(0, 4, shape))


@pytest.fixture(scope="module")
def compiled():
    engine = Engine(resolve(None), 300)
    with engine.compiled(Program(SOURCE, "")) as module:
        yield lambda name: engine.loaded(module, Program(SOURCE, name))


@pytest.mark.parametrize("name", public_functions(MODULE))
def test_irees_answer_is_accepted_and_one_near_it_is_not(compiled, name):
    random, arguments = np.random.default_rng(0), MODULE.symbols()[name].body.arguments
    feed = feed_of(*(random_stack(random, value.type) for value in arguments))
    judgement = judge(MODULE, name, feed)
    with compiled(name) as call:
        outputs = call(feed.arguments, feed.calls, judgement.types)

    assert first_wrong(judgement, feed, *outputs) == []
    assert judgement.undefined == {}
    assert judgement.constrained > 0.99 * judgement.elements  # a few results nearly cancel
    for value, output in zip(judgement.values(), outputs, strict=True):
        full = value.full()
        assert (full.hi - full.lo <= (1e-3 if value.dtype.is_float else 0)).all(), output
    for wide in (False, True):
        best = evaluate(MODULE, name, [stack[2] for stack in feed.arguments], wide)
        for got, output in list(zip(best, outputs, strict=True))[
            : 3 if wide and name == "functions" else None
        ]:
            np.testing.assert_allclose(got, output[2], rtol=1e-5, atol=1e-5)


def test_named_ops_index_their_operands_as_mlir_does():
    """Each is evaluated by its name, and as the linalg.generic that MLIR makes of it."""
    random, checked = np.random.default_rng(0), 0
    with ir.Context() as context:
        for name in filter(context.is_registered_operation, NAMED):
            plain = maps_of(name, (), ())
            spatial = sum(map_.picked is None for map_ in plain) and len(plain[0].used) - len(
                plain[0].results
            )
            spatial = 0 if name[-1] == "d" else spatial  # conv_1d and its kin have no strides
            strides, dilations = (2, 1, 3)[:spatial], (3, 2, 1)[:spatial]
            maps = maps_of(name, strides, dilations)
            last = random.integers(1, 3, maps[0].dims)
            shapes = [[int(at) + 1 for at in map_(*last)] for map_ in maps]
            types = [
                tensor(s, "i32") if s or i == len(maps) - 1 else "i32" for i, s in enumerate(shapes)
            ]
            values = [f"%x{i}" for i in range(len(maps))]
            given = (
                f"{k} = dense<{list(v)}> : tensor<{spatial}xi64>"
                for k, v in (("strides", strides), ("dilations", dilations))
            )
            signature = ", ".join(map(": ".join, zip(values, types, strict=True)))
            text = f"""func.func @f({signature}) -> {types[-1]} {{
                %r = {name} {"{" + ", ".join(given) + "}" if spatial else ""}
                    ins({", ".join(values[:-1])} : {", ".join(types[:-1])})
                    outs({values[-1]} : {types[-1]}) -> {types[-1]}
                return %r : {types[-1]}
            }}"""
            module = ir.Module.parse(text)
            passmanager.PassManager.parse("builtin.module(linalg-generalize-named-ops)").run(
                module.operation
            )
            general = read(module.operation.get_asm(print_generic_op_form=True))
            assert name not in {op.name for op in general.walk()}
            arguments = [random.integers(-9, 9, shape).astype(np.int32) for shape in shapes]
            own, theirs = (evaluate(m, "f", arguments)[0] for m in (parse(text), general))
            assert np.array_equal(own, theirs), name
            checked += 1
    assert checked > 55
