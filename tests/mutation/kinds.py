"""Which faults each kind of reduction gets, and at which terms."""

import itertools
import random
from functools import partial

from mutation import faults
from mutation.faults import At
from mutation.plant import Fault, Site

_OPPOSITE = {"maximumf": "minimumf", "minimumf": "maximumf", "maxsi": "maxui", "minsi": "minui"}


def _edges(terms):
    """The first and last terms, one in the middle, and either side of a vector and of a tile."""
    tile = max((size for size in (32, 64, 256, 4096) if size < terms), default=1)
    tail = (terms - 1) // 16 * 16
    spots = (0, terms - 1, terms * 5 // 11, 15, 16, tile - 1, tile, tail)
    return sorted({spot for spot in spots if spot < terms})


class Faults:
    """Collects the faults of one program. Their terms are drawn in turn from a seeded shuffle."""

    def __init__(self, seed, element, terms, static=True):
        self.element, self.terms, self.static, self.all = element, terms, static, []
        self._random = random.Random(seed)
        edges = _edges(terms)
        self._edges = itertools.cycle(self._random.sample(edges, len(edges)))

    @property
    def is_float(self):
        return self.element[0] != "i"

    def on(self, steps, part="", sized=True):
        """Plant the faults that follow in the ops whose body has these steps."""
        self._site = Site(steps, self.terms if self.static and sized else None)
        self._part = f"{part}-" if part else ""
        return self

    def add(self, rewrite, **options):
        words = (str(v).strip("-") if name == "at" else str(v) for name, v in options.items())
        words = [word.split()[-1] for word in words if not word.startswith("(")]
        name = self._part + "-".join([rewrite.__name__.replace("_", "-"), *words])
        self.all.append(Fault(name, self._site, partial(rewrite, **options)))
        return self

    def anywhere(self, *rewrites):
        for rewrite in rewrites:
            self.add(rewrite, at=At(next(self._edges)))
        return self

    def in_one_row(self, rewrite):
        row = self._random.choice((0, 1, -1)) if self.static else 1
        return self.add(rewrite, at=At(next(self._edges), row=row))

    def in_one_column(self, rewrite):
        return self.add(rewrite, at=At(next(self._edges), column=self._random.choice((0, 1, -1))))

    def gross(self):
        """What a check with any power at all must find."""
        return (self.add(faults.scale) if self.is_float else self).add(faults.zeros)


def total(f, steps=".*add[fi]", narrower=None):
    f.on(steps).anywhere(faults.drop, faults.double, faults.misread, faults.negate)
    f.in_one_row(faults.drop).add(faults.start_from, value=1).gross()
    f.add(faults.swap_combiner, to="subf" if f.is_float else "ori")
    narrower = narrower or {"f32": "f16", "i32": "i16"}.get(f.element)
    return f.add(faults.narrow_terms, to=narrower) if narrower else f


def total_of_halves(f):
    """Its terms are widened from f16, so passing them through f16 again would change nothing."""
    return total(f, narrower="bf16").add(faults.narrow_accumulator, to="f16")


def contraction(f):
    total(f, ".*mul[fi] add[fi]").in_one_column(faults.double)
    return f.add(faults.misread, at=At(f.terms - 1, column=-1), operand=1)


def product(f):
    f.on("mul[fi]").anywhere(faults.drop, faults.double, faults.misread, faults.negate)
    f.in_one_row(faults.drop).add(faults.start_from, value=2).gross()
    return f.add(faults.swap_combiner, to="addf" if f.is_float else "addi")


def extreme(f, combiner):
    f.on(combiner).anywhere(faults.drop, faults.drop, faults.misread, faults.negate)
    f.in_one_row(faults.drop).add(faults.start_from, value=0).gross()
    f.add(faults.swap_combiner, to=_OPPOSITE[combiner])
    return f.add(faults.start_from, value="finite").add(faults.drop_nans) if f.is_float else f


def hidden_terms(f, combiner, also):
    """Only the terms, of a fold whose neighbours hide most of them on ordinary inputs."""
    return f.on(f".*{combiner}").anywhere(faults.drop, also).in_one_row(faults.drop)


def argmax(f, orders_ties=True):
    f.on(".*maximumf.*select").anywhere(faults.drop, faults.drop, faults.misread, faults.negate)
    f.in_one_row(faults.drop).add(faults.start_from, value=0).add(faults.zeros)
    f.add(faults.swap, old="cmpf ogt", new="cmpf olt")
    return f.add(faults.swap, old="cmpi slt", new="cmpi sgt") if orders_ties else f


def exponentials(f, logarithm=False):
    """Softmax and its kin. A wrong max shows only where exp then overflows or underflows."""
    f.on("max(imum|num)f", "max").anywhere(faults.drop).add(faults.start_from, value=0)
    f.on("(.*exp )?addf", "sum").anywhere(faults.drop, faults.double, faults.negate)
    f.in_one_row(faults.drop).add(faults.start_from, value=1)
    f.on(".*exp.*", sized=False).add(faults.bend, function="exp", where=("olt", -1))
    f.on(".*log.*" if logarithm else ".*divf.*", sized=False).gross()
    return f.add(faults.bend, function="log") if logarithm else f


def cross_entropy(f):
    """Its softmax is planted as any other, and the picked logarithm is one term of a sum."""
    f.on("(.*exp )?addf", "sum").anywhere(faults.drop, faults.double, faults.negate)
    f.add(faults.start_from, value=1)
    return f.on(".*select.*addf", "label").anywhere(faults.drop, faults.double).gross()


def to_a_scalar(f, steps):
    """A sum that has one result, and so no row of its own to spoil."""
    f.on(steps).anywhere(faults.drop, faults.double, faults.misread)
    return f.add(faults.start_from, value=1).gross()


def squares(f, centred=False, root=None):
    """Variances and norms. With `centred`, a mean is taken first."""
    if centred:
        f.on("addf", "mean").anywhere(faults.drop, faults.double).in_one_row(faults.negate)
    f.on(".*mulf addf", "squares").anywhere(faults.drop, faults.double, faults.misread)
    f.in_one_row(faults.drop).add(faults.start_from, value=1)
    if not root:
        return f.gross()
    return f.on(f".*{root}.*", sized=False).gross().add(faults.bend, function=root)


def scan(f):
    f.on("scan.*").anywhere(faults.drop, faults.double, faults.misread, faults.negate)
    f.in_one_row(faults.drop).add(faults.start_from, value=1).gross()
    return f.add(faults.swap_combiner, to="subf" if f.is_float else "ori")


def scatter(f):
    f.on("scatter.*").anywhere(faults.drop, faults.double, faults.misread, faults.negate)
    f.in_one_row(faults.drop).gross()
    return f.add(faults.swap_combiner, to="subf" if f.is_float else "ori")


def gradient_of_max(f):
    """Each window gives its gradient to the element that holds its maximum."""
    f.on(".*cmpf.*addf").anywhere(faults.drop, faults.double, faults.negate)
    f.in_one_row(faults.drop).add(faults.start_from, value=1).gross()
    return f.add(faults.swap, old="cmpf ueq", new="cmpf ule")


def topk(f):
    f.on("topk.*").anywhere(faults.drop, faults.drop, faults.misread, faults.negate)
    f.in_one_row(faults.drop).gross()
    kind, greater, less = ("cmpf", "ogt", "olt") if f.is_float else ("cmpi", "sgt", "ugt")
    return f.add(faults.swap, old=f"{kind} {greater}", new=f"{kind} {less}")


def fused_attention(f):
    f.on("attention", "values").anywhere(faults.drop, faults.double, faults.misread, faults.negate)
    return f.in_one_row(faults.drop).in_one_column(faults.double).gross()


def attention(f, depth):
    f.on("mulf addf", "values").anywhere(faults.drop, faults.double).in_one_column(faults.drop)
    f.gross().on("(.*exp )?addf", "sum").anywhere(faults.drop).in_one_row(faults.double)
    f.on(".*exp.*", sized=False).add(faults.bend, function="exp", where=("olt", -1))
    scores = Faults(f.terms, f.element, depth).on("mulf addf", "scores")
    f.all += scores.anywhere(faults.drop, faults.misread).in_one_column(faults.double).all
    return f
