"""The structured ops of a function, read from MLIR's custom form so that they can be rewritten.

This is separate from reducecheck's own reader on purpose: the judge shares no code with the judged.
"""

import itertools
import math
import re

_OP = re.compile(
    r"^(?P<indent> *)%\S+ = (?P<name>linalg\.generic|iree_linalg_ext\.\w+) (?P<head>.*)\n"
    r" *\^bb0\((?P<arguments>.*)\):\n(?P<body>(?:.*\n)+?)(?P<end>(?P=indent)\}.*\n)",
    re.MULTILINE,
)
_COMBINER = re.compile(r"(%\w+) = arith\.((?:add|mul|max|min|or)\w+) (%\w+), (%\w+)")
_COPY = """\
{copy}_empty = tensor.empty() : {type}
{copy} = linalg.generic {{indexing_maps = [{map}, {map}], iterator_types = [{iterators}]}} \
ins({source} : {type}) outs({copy}_empty : {type}) {{
^bb0({copy}_in: {element}, {copy}_out: {element}):
  linalg.yield {copy}_in : {element}
}} -> {type}
"""


class DoesNotApply(Exception):
    """A fault was asked for where the code has no place for it."""


def _extents(tensor_type):
    return [None if n == "?" else int(n) for n in re.findall(r"(?<=[<x])(\d+|\?)x", tensor_type)]


def _renamed(line, old, new):
    return re.sub(rf"{re.escape(old)}(?![\w#])", new, line)


class Code:
    """Lines to be inserted. Calling it adds an op, and gives the name of its result."""

    def __init__(self, names):
        self.lines, self._names = [], names

    def __call__(self, op):
        name = next(self._names)
        self.lines.append(f"{name} = {op}")
        return name

    def constant(self, value, element):
        if element[0] == "i" or isinstance(value, str):
            return self(f"arith.constant {value} : {element}")
        return self(f"arith.constant {value:.17e} : {element}")

    def select(self, condition, chosen, otherwise, element):
        return self(f"arith.select {condition}, {chosen}, {otherwise} : {element}")


class Op:
    """A `linalg.generic`, or a scan, scatter, top-k, sort or attention of IREE's."""

    def __init__(self, match, names):
        self._match, self._names = match, names
        self.name, self.head = match["name"].partition(".")[2], match["head"]
        self.arguments = re.findall(r"(%\w+): (\w+)", match["arguments"])
        self.lines = [line.strip() for line in match["body"].splitlines()]
        steps = re.findall(r"= (?:arith|math)\.(\w+)", match["body"])
        self.summary = " ".join([self.name] * (self.name != "generic") + steps)
        self.inputs, self.outputs = self._operands("ins"), self._operands("outs")
        self.maps = [
            results.split(", ") for results in re.findall(r"-> \((.*?)\)>", self.head)
        ]  # fmt: skip
        iterators = re.findall(r'"(parallel|reduction)"', self.head)
        self.loops = range(len(iterators))
        self.reduced = [loop for loop in self.loops if iterators[loop] == "reduction"]
        self.combiner = self.total = self._copy = None
        if self.reduced:
            self._find_combiner()

    def _operands(self, group):
        found = re.search(rf"\b{group}\((.*?) : (.*?)\)", self.head)
        return list(zip(found[1].split(", "), found[2].split(", "), strict=True)) if found else []

    def _find_combiner(self):
        self._accumulator = self.arguments[len(self.inputs)][0]
        for step in filter(None, map(_COMBINER.match, self.lines)):
            if self._accumulator in step.groups():
                self.total, self.combiner = step[1], step[2]
                return

    def extent(self, loop):
        """The length of a loop, or None if it is dynamic."""
        for results, (_, type_) in zip(self.maps, self.inputs + self.outputs, strict=True):
            if f"d{loop}" in results:
                return _extents(type_)[results.index(f"d{loop}")]
        return None

    @property
    def terms(self):
        """How many terms make one result, or None if that is dynamic."""
        if self.name != "generic":
            return _extents(self.inputs[self._fed[0]][1])[self._fed[1]]
        extents = [self.extent(loop) for loop in self.reduced]
        return None if None in extents else math.prod(extents)

    @property
    def _fed(self):
        """The operand that holds the terms of one of IREE's ops, and its reduced axis."""
        if self.name == "attention":
            return 2, len(_extents(self.inputs[2][1])) - 2
        if self.name == "scatter":
            return 0, 0
        return 0, int(re.search(r"dimension\((\d+)\)", self.head)[1])

    @property
    def element(self):
        return self.arguments[len(self.inputs)][1]

    @property
    def yielded(self):
        return re.search(r"%\w+", self.lines[-1])[0]

    @property
    def term(self):
        """The value that the combiner takes in, as the rewrites so far have left it."""
        if not self.total:
            return self.yielded
        step = _COMBINER.match(self.lines[self.definition(self.total)])
        return step[4] if step[3] == self._accumulator else step[3]

    def reduction(self):
        """The generic in whose body the terms can be changed.

        The bodies of IREE's own ops cannot tell their position, so those get a copy in front.
        """
        if self.name != "generic":
            self._copy = self._copy or self._copy_in_front()
            return self._copy
        if not self.combiner:
            raise DoesNotApply(f"no combiner in: {self.summary}")
        return self

    def _copy_in_front(self):
        (source, type_), copy = self.inputs[self._fed[0]], next(self._names)
        loops = [f"d{loop}" for loop in range(len(_extents(type_)))]
        text = _COPY.format(
            copy=copy, source=source, type=type_, element=re.search(r"x([^x]+)>", type_)[1],
            map=f"affine_map<({', '.join(loops)}) -> ({', '.join(loops)})>",
            iterators=", ".join(['"parallel"'] * len(loops)),
        )  # fmt: skip
        self.head = _renamed(self.head, source, copy)
        self._before, op = text.splitlines()[0], Op(_OP.search(text), self._names)
        op.reduced = [self._fed[1]]
        if self.name in ("scan", "scatter"):
            op.combiner = self.summary.split()[1]
        elif self.name == "attention":
            op.combiner = "addf"
        else:
            op.combiner = "maxsi" if op.element[0] == "i" else "maximumf"
        return op

    def definition(self, value):
        """The number of the line that defines a value, or -1 for an argument."""
        return next((n for n, line in enumerate(self.lines) if line.startswith(f"{value} =")), -1)

    def intercept(self, value, change):
        """Make the body use `change(code)` wherever it used `value`."""
        code, at = Code(self._names), self.definition(value) + 1
        new = change(code)
        self.lines[at:] = [*code.lines, *(_renamed(line, value, new) for line in self.lines[at:])]

    def __str__(self):
        match = self._match
        start = match.string[match.start() : match.start("head")]
        lines = [self._before, str(self._copy)] if self._copy else []
        lines += [start + self.head, f"^bb0({match['arguments']}):", *self.lines, match["end"]]
        return "\n".join(lines)


class Function:
    """The text of one function, with its structured ops."""

    def __init__(self, text):
        self._text, self.names = text, (f"%planted{number}" for number in itertools.count())
        self.ops = [Op(match, self.names) for match in _OP.finditer(text)]

    def __str__(self):
        ops = iter(self.ops)
        return _OP.sub(lambda _: str(next(ops)), self._text)
