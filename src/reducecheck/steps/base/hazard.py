"""What can go wrong in a reduction, which decides the inputs that are hard for it."""

from enum import Enum, auto


class Hazard(Enum):
    ORDER = auto()  # it compares elements
    EXP = auto()  # it subtracts a maximum and takes exponentials
    ARITHMETIC = auto()  # every element must count exactly once
