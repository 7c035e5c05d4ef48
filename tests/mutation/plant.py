"""Plants a list of faults in a module at once, each behind its own value of a switch.

One compile then serves all the mutants of a program, and with the switch at 0 the very same code
is their control.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from mutation.code import Code, Function
from mutation.faults import LOUD, Place

SWITCH = "%switch"
COPY = "_one_call"  # in the name of a function that was copied for a site with a `call`
_FUNCTION = re.compile(r"^( *)func\.func .*\{\n(?:.*\n)+?\1\}\n", re.MULTILINE)


@dataclass(frozen=True)
class Site:
    """The ops that get a fault. They are known by their code, so a copy of one is found too."""

    steps: str  # a regular expression for the names of the ops in the body, such as "mulf addf"
    terms: int | None = None  # the reduced extent, if it is static and tells ops apart
    function: str = ""  # a regular expression for the function's name
    call: int | None = None  # only in this call of it, counted from 0

    def is_in(self, first_line):
        return re.search(self.function, first_line) and (self.call is None or COPY in first_line)

    def holds(self, op):
        return re.fullmatch(self.steps, op.summary) and self.terms in (None, op.terms)


@dataclass(frozen=True)
class Fault:
    name: str
    site: Site
    rewrite: Callable[[Place], None]


def _in_function(text, faults, planted):
    """Give the function's first line, and the rest of it with the faults that belong there."""
    function = Function(text)
    conditions = Code(function.names)
    for number, fault in enumerate(faults, 1):
        named = fault.site.is_in(text.partition("\n")[0])
        for op in filter(fault.site.holds, function.ops if named else ()):
            on = conditions(f"arith.cmpi eq, {SWITCH}, {conditions.constant(number, 'i32')} : i32")
            fault.rewrite(Place(function, op, on))
            planted.add(number)
    first, _, rest = str(function).partition("\n")
    return first, conditions.lines, rest


def plant(module, faults, with_switch):
    """Give the module with the faults, and the numbers of those that found a site, from 1.

    Named ops must have been made generic. `with_switch` takes the first line of a function, and
    gives it back with whatever defines `SWITCH`, an i32, and `faults.LOUD` as its first ops.
    """
    planted, maps = set(), dict(re.findall(r"(#map\d*) = (.*)", module))

    def rewritten(match):
        text = re.sub(r"#map\d*", lambda alias: maps[alias[0]], match[0])
        first, conditions, rest = _in_function(text, faults, planted)
        return "\n".join([with_switch(first), *conditions, rest]) if conditions else match[0]

    return _FUNCTION.sub(rewritten, module), planted


def fixed_switch(letter):
    """Give a `with_switch` that is a constant. A is the first fault, and a is that made loud."""
    switch = f"{SWITCH} = arith.constant {ord(letter) % 32} : i32"
    loud = f"{LOUD} = arith.constant {str(letter.islower()).lower()}"
    return lambda first_line: f"{first_line}\n{switch}\n{loud}"
