"""Short ways to write a function, judge it, and test outputs against the judgement."""

import numpy as np

from reducecheck.core.dtypes import dtype_of
from reducecheck.core.feed import Feed
from reducecheck.ir.custom import parse
from reducecheck.oracle.diff import diff
from reducecheck.oracle.elements import rejected
from reducecheck.oracle.interpreter import judge


def tensor(shape, dtype):
    return f"tensor<{''.join(f'{n}x' for n in shape)}{dtype}>"


def type_of(stack):
    return tensor(stack.shape[1:], dtype_of(stack))


def generic(name, spec, ins, outs, body):
    """A linalg.generic. `spec` is as for einsum, and each operand is (name, shape, type).

    The body sees the elements as %a0, %a1... and %o0, %o1..., and ends in its own yield.
    """
    operands = spec.replace("->", ",").split(",")
    loops = list(dict.fromkeys("".join(operands)))
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(o)})>" for o in operands)
    kinds = ", ".join('"parallel"' if loop in operands[-1] else '"reduction"' for loop in loops)
    arguments = [
        f"%{p}{i}: {v[2]}" for p, side in (("a", ins), ("o", outs)) for i, v in enumerate(side)
    ]
    names, types = (
        [", ".join(map(f, side)) for side in (ins, outs)]
        for f in (lambda v: v[0], lambda v: tensor(*v[1:]))
    )
    return f"""{name} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
        ins({names[0]} : {types[0]}) outs({names[1]} : {types[1]}) {{
        ^bb0({", ".join(arguments)}):
        {body}
    }} -> ({types[1]})
    """


def empty(name, shape, dtype):
    return f"{name} = tensor.empty() : {tensor(shape, dtype)}\n"


def filled(name, shape, dtype, value):
    return f"{name} = arith.constant dense<{value}> : {tensor(shape, dtype)}\n"


def function(stacks, body, result, returned="%r"):
    """@f takes %x0, %x1... of the types of one call."""
    arguments = ", ".join(f"%x{i}: {type_of(stack)}" for i, stack in enumerate(stacks))
    return f"func.func @f({arguments}) -> ({result}) {{\n{body}\nreturn {returned} : {result}\n}}"


def feed_of(*stacks):
    return Feed(stacks[0].shape[1:], list(stacks), np.full((len(stacks[0]), 1), "test", object))


def judged(mlir, *stacks, **options):
    return judge(parse(mlir), "f", feed_of(*stacks), **options)


def refused(judgement, *outputs):
    """Which elements of the first output are not accepted."""
    outputs = [t.dtype.cast(o) for t, o in zip(judgement.types, outputs, strict=True)]
    return rejected(judgement.accepted(), outputs)[0]


def first_wrong(judgement, feed, *outputs):
    found = diff(feed, judgement.types, judgement.accepted(), outputs)
    return [symptom.example for symptom in found.symptoms.values()]
