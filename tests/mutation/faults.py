"""The faults, each as a rewrite of linalg code. They know nothing of any compiler's tools.

A rewrite takes the `Place` where it is planted. It changes nothing while `place.on` is false.
"""

import re
from dataclasses import dataclass
from functools import partial

from mutation.code import DoesNotApply, Function, Op

LOUD = "%loud"  # an i1: the fault that is on puts a glaring value wherever it would act
_INFINITY = {"f16": 0x7C00, "bf16": 0x7F80, "f32": 0x7F800000, "f64": 0x7FF0000000000000}


@dataclass(frozen=True)
class Place:
    function: Function
    op: Op
    on: str  # an i1 that is true while this fault is switched on


@dataclass(frozen=True)
class At:
    """Which terms are wrong. A negative row or column counts from the end."""

    term: int | None = None  # counted through all the reduced loops
    row: int | None = None  # along the first loop that is not reduced
    column: int | None = None  # along the last

    def __str__(self):
        return "".join(f"-{name}{n}" for name, n in vars(self).items() if n is not None)


EVERYWHERE = At()


def _bits(element):
    return int(re.search(r"\d+", element)[0])


def _float_bits(element, negative, below_infinity=0):
    return hex(_INFINITY[element] - below_infinity + (negative << _bits(element) - 1))


def _identity(op):
    if op.combiner.startswith(("add", "mul", "or")):
        return int(op.combiner.startswith("mul"))
    is_max, half = op.combiner.startswith("max"), 2 ** (_bits(op.element) - 1)
    if op.element in _INFINITY:
        return _float_bits(op.element, negative=is_max)
    return -half if is_max else half - 1


def _indices(op, term):
    """Give the index of each reduced loop at a term."""
    if op.terms and term >= op.terms:
        raise DoesNotApply(f"no term {term} among {op.terms}")
    indices = {}
    for loop in reversed(op.reduced[1:]):
        term, indices[loop] = divmod(term, op.extent(loop))
    return {op.reduced[0]: term, **indices}


def _hit(code, op, on, at):
    wanted = {} if at.term is None else _indices(op, at.term)
    kept = [loop for loop in op.loops if loop not in op.reduced]
    for side, index in ((0, at.row), (-1, at.column)):
        if index is not None and kept:  # triage may have shrunk the kernel to a single row
            extent = op.extent(kept[side])
            wanted[kept[side]] = index % extent if extent else index
    for loop, index in wanted.items():
        here = code(f"linalg.index {loop} : index")
        same = code(f"arith.cmpi eq, {here}, {code.constant(index, 'index')} : index")
        on = code(f"arith.andi {on}, {same} : i1")
    return on


def _glaring(code, op, value, element):
    """A value that wins a max or a min, and spoils a sum or a product."""
    is_min = (op.combiner or "").startswith("min")
    if element in _INFINITY:
        return code.constant(_float_bits(element, negative=is_min), element)
    if element == "i1":
        return code(f"arith.xori {value}, {code.constant(1, element)} : i1")
    half = 2 ** (_bits(element) - 1)
    return code.constant(-half if is_min else half - 1, element)


def _replace(op, value, element, wrong, on, at=EVERYWHERE):
    def change(code):
        new = code.select(LOUD, _glaring(code, op, value, element), wrong(code, value), element)
        return code.select(_hit(code, op, on, at), new, value, element)

    op.intercept(value, change)


def _replace_term(place, wrong, at=EVERYWHERE):
    op = place.op.reduction()
    _replace(op, op.term, op.element, lambda code, term: wrong(code, op, term), place.on, at)


def _combined(code, op, left, right):
    return code(f"arith.{op.combiner} {left}, {right} : {op.element}")


def _times(code, value, factor, element):
    return code(f"arith.mulf {value}, {code.constant(factor, element)} : {element}")


def _through(code, value, element, narrow):
    if (element, narrow) == ("f32", "bf16"):  # IREE drops casts to bf16 and back, so mask the bits
        bits = code(f"arith.bitcast {value} : f32 to i32")
        kept = code(f"arith.andi {bits}, {code.constant(-65536, 'i32')} : i32")
        return code(f"arith.bitcast {kept} : i32 to f32")
    down, up = ("truncf", "extf") if element in _INFINITY else ("trunci", "extsi")
    cut = code(f"arith.{down} {value} : {element} to {narrow}")
    if element not in _INFINITY:
        return code(f"arith.{up} {cut} : {narrow} to {element}")
    # Without this step, a compiler may fold the two casts away.
    signed = code(f"math.copysign {cut}, {cut} : {narrow}")
    return code(f"arith.{up} {signed} : {narrow} to {element}")


def drop(place, at):
    _replace_term(place, lambda code, op, _: code.constant(_identity(op), op.element), at)


def double(place, at):
    _replace_term(place, lambda code, op, term: _combined(code, op, term, term), at)


def negate(place, at):
    def negated(code, op, term):
        if op.element in _INFINITY:
            return code(f"arith.negf {term} : {op.element}")
        return code(f"arith.subi {code.constant(0, op.element)}, {term} : {op.element}")

    _replace_term(place, negated, at)


def misread(place, at, operand=0):
    """One operand of a term is read from the term before it, or for the first term, after it."""
    op = place.op.reduction()
    along = {f"d{loop}" for loop in op.reduced}
    varying = [n for n in range(len(op.inputs)) if along & set(" ".join(op.maps[n]).split())]
    number, source = varying[operand], _indices(op, abs(at.term - 1))
    (tensor, type_), (argument, element) = op.inputs[number], op.arguments[number]

    def neighbour(code, _):
        loops = ", ".join(
            code.constant(source[loop], "index")
            if loop in source
            else code(f"linalg.index {loop} : index")
            for loop in op.loops
        )
        names = ", ".join(f"d{loop}" for loop in op.loops)
        maps = (f"affine_map<({names}) -> ({result})>" for result in op.maps[number])
        indices = ", ".join(code(f"affine.apply {map_}({loops})") for map_ in maps)
        return code(f"tensor.extract {tensor}[{indices}] : {type_}")

    _replace(op, argument, element, neighbour, place.on, at)


def start_from(place, value):
    """The init is wrong. That is the same as combining the first term with it."""

    def combined(code, op, term):
        finite = value == "finite" and _float_bits(op.element, op.combiner.startswith("max"), 1)
        return _combined(code, op, term, code.constant(finite or value, op.element))

    _replace_term(place, combined, At(0))


def drop_nans(place):
    def unless_nan(code, op, term):
        is_nan = code(f"arith.cmpf uno, {term}, {term} : {op.element}")
        return code.select(is_nan, code.constant(_identity(op), op.element), term, op.element)

    _replace_term(place, unless_nan)


def lose_sign_of_zero(place):
    def plus_zero(code, op, term):
        return code(f"arith.addf {term}, {code.constant(0, op.element)} : {op.element}")

    _replace_term(place, plus_zero)


def clear_last_bit(place):
    def even(code, op, term):
        integer = f"i{_bits(op.element)}"
        bits = code(f"arith.bitcast {term} : {op.element} to {integer}")
        cleared = code(f"arith.andi {bits}, {code.constant(-2, integer)} : {integer}")
        return code(f"arith.bitcast {cleared} : {integer} to {op.element}")

    _replace_term(place, even)


def narrow_terms(place, to):
    _replace_term(place, lambda code, op, term: _through(code, term, op.element, to))


def narrow_accumulator(place, to):
    op = place.op.reduction()
    _replace(op, op.total, op.element, partial(_through, element=op.element, narrow=to), place.on)


def swap_combiner(place, to):
    op = place.op
    if op.name in ("scan", "scatter"):
        return swap(place, op.summary.split()[1], to)
    line = op.lines[op.definition(op.reduction().total)].partition(" = ")[2]
    wrong = line.replace(op.combiner, to)
    return _replace(op, op.total, op.element, lambda code, _: code(wrong), place.on)


def _steps(place, pattern):
    """Find the scalar ops of the whole function that match, but for those of other faults."""
    found = [
        (op, step)
        for op in place.function.ops
        for line in op.lines
        if (step := re.fullmatch(rf"(%(?!planted)\w+) = (\w+\.{pattern}.*?(\w+))", line))
    ]
    if not found:
        raise DoesNotApply(f"no {pattern} in the function")
    return found


def swap(place, old, new):
    """Every scalar op `old` becomes `new`, such as `extui` for `extsi`."""
    for op, step in _steps(place, old):
        wrong, element = step[2].replace(old, new), "i1" if old.startswith("cmp") else step[3]
        _replace(op, step[1], element, lambda code, _, wrong=wrong: code(wrong), place.on)


def skip(place, step):
    """Every scalar op of one operand with this name, such as `absf`, is left out."""
    for op, found in _steps(place, f"{step} "):
        operand = re.search(r"%\w+", found[2])[0]
        _replace(op, found[1], found[3], lambda *_, operand=operand: operand, place.on)


def bend(place, function, factor=1.03, where=None):
    """A function is off by a factor, everywhere or `where` its argument is, say, ("olt", -1)."""
    for op, step in _steps(place, f"{function} "):
        argument, element = re.search(r"%\w+", step[2])[0], step[3]

        def bent(code, right, argument=argument, element=element):
            wrong = _times(code, right, factor, element)
            if not where:
                return wrong
            limit = code.constant(where[1], element)
            inside = code(f"arith.cmpf {where[0]}, {argument}, {limit} : {element}")
            return code.select(inside, wrong, right, element)

        _replace(op, step[1], element, bent, place.on)


def _replace_result(place, wrong, at=EVERYWHERE):
    """Change what the function's last op gives. If that is a reduction, change its terms."""
    last = place.function.ops[-1]
    if last.reduced or last.name != "generic":
        last = last.reduction()
        at = At(0, at.row, at.column) if last.combiner == "mulf" else at
    element = last.element
    _replace(
        last, last.term, element, lambda code, right: wrong(code, right, element), place.on, at
    )


def scale(place, factor=1.03):
    _replace_result(place, lambda code, right, element: _times(code, right, factor, element))


def zeros(place):
    _replace_result(place, lambda code, _, element: code.constant(0, element))
