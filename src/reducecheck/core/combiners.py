"""The operations that fold the elements of a row into one."""

from enum import Enum, IntEnum, StrEnum, auto


class Side(IntEnum):
    """Which extreme a combiner keeps. The value is the sign of that direction."""

    MIN = -1
    NONE = 0
    MAX = 1


class Rule(Enum):
    """How a combiner compares its operands."""

    PROPAGATE_NAN = auto()  # a NaN wins, and -0 is below +0
    SKIP_QUIET_NAN = auto()  # a quiet NaN loses, and the two zeros are interchangeable
    SKIP_NAN = auto()  # every NaN loses, and -0 is below +0
    SELECT = auto()  # an ordered comparison and a select, so beside a NaN the order decides
    SIGNED = auto()
    UNSIGNED = auto()
    ARITHMETIC = auto()  # it does not compare


class Combiner(StrEnum):
    """The value is the name of the `arith` op, where there is one."""

    rule: Rule
    side: Side
    identity: int  # of an arithmetic combiner

    def __new__(
        cls, name: str, rule: Rule = Rule.ARITHMETIC, side: Side = Side.NONE, identity: int = 0
    ) -> "Combiner":
        member = str.__new__(cls, name)
        member._value_, member.rule, member.side, member.identity = name, rule, side, identity
        return member

    MAXIMUMF = "maximumf", Rule.PROPAGATE_NAN, Side.MAX
    MINIMUMF = "minimumf", Rule.PROPAGATE_NAN, Side.MIN
    MAXNUMF = "maxnumf", Rule.SKIP_QUIET_NAN, Side.MAX
    MINNUMF = "minnumf", Rule.SKIP_QUIET_NAN, Side.MIN
    MAXIMUMNUMF = "maximumnumf", Rule.SKIP_NAN, Side.MAX
    MINIMUMNUMF = "minimumnumf", Rule.SKIP_NAN, Side.MIN
    SELECT_MAX = "select_max", Rule.SELECT, Side.MAX
    SELECT_MIN = "select_min", Rule.SELECT, Side.MIN
    MAXSI = "maxsi", Rule.SIGNED, Side.MAX
    MINSI = "minsi", Rule.SIGNED, Side.MIN
    MAXUI = "maxui", Rule.UNSIGNED, Side.MAX
    MINUI = "minui", Rule.UNSIGNED, Side.MIN
    ADDF = "addf"
    ADDI = "addi"
    MULF = "mulf", Rule.ARITHMETIC, Side.NONE, 1
    MULI = "muli", Rule.ARITHMETIC, Side.NONE, 1
    ANDI = "andi", Rule.ARITHMETIC, Side.NONE, -1
    ORI = "ori"
    XORI = "xori"

    @staticmethod
    def extreme(rule: Rule, side: Side) -> "Combiner":
        return next(member for member in Combiner if (member.rule, member.side) == (rule, side))
