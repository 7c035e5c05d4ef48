"""The grammar of ids: a head, and then a part for each attribute that is not at its default.

[frontend.]op.variant.dtype.shape[.axAXES][.name[-value]]...[.by-X][.cpu-X][.with-X][.iree-X]...
program.seed.index[.cpu-X][.with-X][.iree-X]...
"""

import itertools
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from reducecheck.core.dtypes import DTYPES, Shape
from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.profiles import PROFILES, Compiled
from reducecheck.generate.schedules.named import Schedule
from reducecheck.generate.spelling import usual_spelling
from reducecheck.steps.base.checks import MAX_RANK
from reducecheck.steps.base.reduction import INITS
from reducecheck.steps.catalogue import CONSUMERS, PRODUCERS

PLACEMENTS = ("separate", "body", "inplace", "fused")
_IREE = "--iree-"
# The order of the parts. A family's own attributes stand at the star, in the order of its fields.
_ORDER = (
    "axes", "dyn", "opset", "layout", "keep", "implicit", "unsigned", "wide", "order", "indices",
    "*", "constant", "init", "pre", "at", "pre2", "pre3", "post", "nan", "combiner", "narrow",
    "statistics", "method",
)  # fmt: skip


def place_of(name: str) -> int:
    return _ORDER.index(name if name in _ORDER else "*")


def value_text(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return ("_" if name == "axes" else "x").join(map(str, value))
    return str(value)


def _escaped(text: str) -> str:
    return quote(text, safe="+=,").replace(".", "%2E").replace("~", "%7E")


def _part(name: str, value: object) -> str:
    if name == "axes":
        return f"ax{value_text(name, value)}"
    return name if value is True else f"{name}-{_escaped(value_text(name, value))}"


def id_of(head: Iterable[object], attributes: Mapping[str, object], how: Compiled) -> str:
    parts = [*map(str, head), *itertools.starmap(_part, attributes.items())]
    parts += [_part("by", how.schedule)] * bool(how.schedule)
    parts += [_part("cpu", how.target)] * (how.target != Compiled.target)
    parts += [_part("with", how.profile)] * (how.profile != Compiled.profile)
    for flag in how.flags:
        parts.append(_part("iree" if flag.startswith(_IREE) else "flag", flag.removeprefix(_IREE)))
    return ".".join(parts)


def parse_parts(parts: Iterable[str], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Read the parts after the head. `defaults` has the attributes that they may name."""
    values: dict[str, Any] = {"flags": ()}
    for part in parts:
        if "axes" in defaults and re.match(r"ax-?[0-9]", part):
            part = f"axes-{part[2:]}"
        name, _, escaped = part.partition("-")
        require_one_of("part", name, [*defaults, "by", "cpu", "with", "iree", "flag"])
        text = unquote(escaped)
        if name in ("iree", "flag"):
            values["flags"] += (_IREE * (name == "iree") + text,)
        elif name == "by":
            values["schedule"] = text
        elif name in ("cpu", "with"):
            field = "target" if name == "cpu" else "profile"
            values[field] = usual_spelling(field, text)
        elif isinstance(defaults[name], bool):
            require_one_of("part", part, [name])
            values[name] = True
        else:
            values[name] = parse_value(name, usual_spelling(name, text), defaults[name])
    return values


def parse_value(name: str, text: str | int | bool, default: object) -> Any:
    """Read a value from a table or from an id, as the type that its default has."""
    if isinstance(default, bool) or type(text) is type(default):
        return text
    if isinstance(default, str):
        return str(text)
    one = r"-?[0-9]{1,9}" if name == "axes" else r"[0-9]{1,9}"
    many = isinstance(default, tuple)
    if not re.fullmatch(f"{one}([x_,]{one})*" if many else one, str(text)):
        raise BadInput(f"bad {name} {text!r}; valid: whole numbers{' joined by x' * many}")
    numbers = tuple(map(int, re.split("[x_,]", str(text))))
    return numbers if many else numbers[0]


def parse_shape(text: str) -> Shape:
    if not re.fullmatch(r"[0-9]{1,18}(x[0-9]{1,18})*", text):
        raise BadInput(f"bad shape {text!r}; valid: whole numbers joined by x, such as 5x37")
    shape = tuple(map(int, text.split("x")))
    if len(shape) > MAX_RANK:
        raise BadInput(f"shape {text!r} has rank {len(shape)}; valid: ranks 1 to {MAX_RANK}")
    return shape


def parse_axes(text: str) -> Shape:
    """Negative axes count from the end, and stay negative until a shape is known."""
    if not re.fullmatch(r"-?[0-9]{1,9}(,-?[0-9]{1,9})*", text):
        raise BadInput(f"bad axis {text!r}; valid: numbers joined by commas, such as 1 or 1,2")
    return tuple(map(int, text.split(",")))


@lru_cache(maxsize=2**10)
def check_name(field: str, value: str) -> None:
    """Refuse a value that is wrong for `field` whatever the rest of the kernel is."""
    closed: dict[str, Iterable[str]] = {
        "dtype": DTYPES, "placement": PLACEMENTS, "consumer": ("none", *CONSUMERS),
        "profile": PROFILES,
    }  # fmt: skip
    if field in closed:
        require_one_of(field, value, closed[field])
    elif field == "init" and not re.fullmatch(r"0x[0-9A-F]{1,16}", value):
        require_one_of(field, value, INITS)
    elif field == "producer" and value != "none":
        for name in value.split("+"):
            require_one_of(field, name, PRODUCERS)
    elif field == "target" and not re.fullmatch(r"(vulkan:)?[A-Za-z0-9][\w.+-]*", value, re.ASCII):
        raise BadInput(f"bad target {value!r}; valid: host, or an LLVM CPU such as x86-64-v3")
    elif field == "flag" and not re.fullmatch(r"--?[A-Za-z][^\0\n]*", value):
        raise BadInput(f"bad flag {value!r}; valid: a compiler option, such as --iree-opt-level=O2")


def check_compiled(how: Compiled) -> None:
    check_name("target", how.target)
    check_name("profile", how.profile)
    Schedule.named(how.schedule)
    for flag in how.flags:
        check_name("flag", flag)
