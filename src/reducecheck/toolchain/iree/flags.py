"""Asks iree-compile which flags it has. Releases add, rename and drop them."""

import re
from functools import cache

from reducecheck.toolchain import process
from reducecheck.toolchain.iree.installation import Installation

QUESTION_SECONDS = 120
# Two ways to ask for the CPU. The first is marked for removal, and old releases lack the second.
BACKEND_SPELLINGS = (
    ("--iree-hal-target-backends=llvm-cpu",),
    ("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"),
)


@cache
def known_flags(iree: Installation) -> frozenset[str]:
    listing = process.run([iree.compiler, "--help-hidden"], QUESTION_SECONDS).stdout
    return frozenset(re.findall(r"^\s+--?([\w.-]+)", listing, re.MULTILINE))


def flag_name(flag: str) -> str:
    return flag.lstrip("-").partition("=")[0]


def lacks(iree: Installation, flag: str) -> bool:
    known = known_flags(iree)  # empty if a wrapper does not pass the question on
    return bool(known) and flag_name(flag) not in known


def backend_flags(iree: Installation) -> tuple[str, ...]:
    old, new = BACKEND_SPELLINGS
    return new if lacks(iree, old[0]) else old
