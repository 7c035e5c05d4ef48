"""Programs as users have them. Each takes an element type `t` and a reduced extent `k`."""

import itertools

from mutation.builder import Model, Tensor, identity

# The first of equal elements wins, as in JAX.
_ARGMAX = """\
%loop = linalg.index 1 : index
%at = arith.index_cast %loop : index to i32
%best = arith.maximumf %a, %b : {t}
%greater = arith.cmpf ogt, %a, %b : {t}
%equal = arith.cmpf oeq, %a, %b : {t}
%earlier = arith.cmpi slt, %at, %c : i32
%tie = arith.andi %equal, %earlier : i1
%wins = arith.ori %greater, %tie : i1
%index = arith.select %wins, %at, %c : i32
linalg.yield %best, %index : {t}, i32"""
# IREE drops a batch of 1 and later puts it back, without renumbering the loops that `linalg.index`
# names. A fault would then act at another term, or never.
_BATCH = 2
_UNIT_STEPS = "{dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}"


def _mean(m, x, axis="k"):
    return m.each("arith.divf", m.fold("addf", x, axis), m.extents[axis])


def _centred(m, x, axis="k"):
    return m.each("arith.subf", x, _mean(m, x, axis))


def _rms_normed(m, x, axis="k"):
    square = m.each("arith.addf", _mean(m, m.each("arith.mulf", x, x), axis), 1e-5)
    unit = m.each("arith.mulf", x, m.each("math.rsqrt", square))
    return m.each("arith.mulf", unit, m.weights(axis, x.element))


def _layer_normed(m, x, axis="k"):
    scaled = _rms_normed(m, _centred(m, x, axis), axis)
    return m.each("arith.addf", scaled, m.weights(axis, x.element))


def _shifted(m, x):
    largest = m.fold("maximumf", x)
    return largest, m.each("arith.subf", x, largest)


def _softmax(m, x):
    """With subf and exp in two ops, IREE makes it a linalg.softmax, which does not link in f16."""
    t = x.element
    body = f"%d = arith.subf %a, %b : {t}\n%e = math.exp %d : {t}\nlinalg.yield %e : {t}"
    powers = m.generic([x, m.fold("maximumf", x)], [m.empty(x.axes, t)], body)
    return m.each("arith.divf", powers, m.fold("addf", powers))


def _product(m, x, y, element=None):
    return m.named(
        "linalg.matmul", [x, y], m.filled(x.axes[0] + y.axes[1], element or x.element, 0)
    )


def _linear(m, x, axis):
    weights = m.weights(x.axes[1] + axis, x.element, m.extents[x.axes[1]] ** -0.5)
    return m.each("arith.addf", _product(m, x, weights), m.weights(axis, x.element, 0.1))


def _relu(m, x):
    return m.each("arith.maximumf", x, 0)


def _gelu(m, x):
    erf = m.each("math.erf", m.each("arith.mulf", x, 0.5**0.5))
    return m.each("arith.mulf", m.each("arith.mulf", x, 0.5), m.each("arith.addf", erf, 1))


def fold(t, k, combiner, axes="mk", dynamic=""):
    m = Model(dynamic, m=6, k=k)
    return m.returning(m.fold(combiner, m.input(axes, t)))


def widened_sum(t, k):
    m = Model(m=6, k=k)
    return m.returning(m.fold("addi", m.cast("extsi", m.input("mk", t), "i32")))


def distance(t, k):
    """The L1 distance of two rows, summed in f32."""
    m = Model(m=6, k=k)
    gaps = m.each("math.absf", m.each("arith.subf", m.input("mk", t), m.input("mk", t)))
    return m.returning(m.fold("addf", m.cast("extf", gaps, "f32")))


def _argmax(m, x):
    inits = [m.filled("m", x.element, identity("maximumf", x.element)), m.filled("m", "i32", 0)]
    return m.generic([x], inits, _ARGMAX.format(t=x.element))


def argmax(t, k):
    m = Model(m=6, k=k)
    return m.returning(_argmax(m, m.input("mk", t)))


def classifier(t, k):
    m = Model(m=4, d=24, k=k)
    return m.returning(_argmax(m, _linear(m, m.input("md", t), "k")))


def mean(t, k):
    m = Model(m=6, k=k)
    return m.returning(_mean(m, m.input("mk", t)))


def variance(t, k):
    m = Model(m=6, k=k)
    centred = _centred(m, m.input("mk", t))
    return m.returning(_mean(m, m.each("arith.mulf", centred, centred)))


def softmax(t, k):
    m = Model(m=4, k=k)
    return m.returning(m.named("linalg.softmax dimension(1)", [m.input("mk", t)], m.empty("mk", t)))


def masked_softmax(t, k):
    m = Model(m=4, k=k)
    weights = _softmax(m, m.input("mk", t))
    return m.returning(m.each("arith.select", m.input("mk", "i1"), weights, 0))


def log_softmax(t, k):
    m = Model(m=4, k=k)
    _, shifted = _shifted(m, m.input("mk", t))
    total = m.fold("addf", m.each("math.exp", shifted))
    return m.returning(m.each("arith.subf", shifted, m.each("math.log", total)))


def _sum_where(m, x, predicate):
    """Sum the terms whose position stands in this relation to an integer of their row."""
    t, chosen = x.element, m.input("m", "i32")
    m.inputs[-1] %= m.extents["k"] // 2
    body = (
        "%loop = linalg.index 1 : index\n%at = arith.index_cast %loop : index to i32\n"
        f"%live = arith.cmpi {predicate}, %at, %b : i32\n"
        f"%r = arith.select %live, %a, {m.scalar(0, t)} : {t}\nlinalg.yield %r : {t}"
    )
    return m.fold("addf", m.generic([x, chosen], [m.empty(x.axes, t)], body))


def labelled(t, k):
    """A label picks one term of each row, as in a cross-entropy in JAX."""
    m = Model(m=6, k=k)
    return m.returning(_sum_where(m, m.input("mk", t), "eq"))


def padded_sequences(t, k):
    """Each row has a length, past which its terms do not count."""
    m = Model(m=6, k=k)
    return m.returning(_sum_where(m, m.input("mk", t), "slt"))


def _tested(m, x, test, constant):
    """Give 1 where an element passes a test against a constant, and 0 elsewhere."""
    compare = f"arith.{test}, %a, {m.scalar(constant, x.element)} : {x.element}"
    body = f"%c = {compare}\n%r = arith.extui %c : i1 to i32\nlinalg.yield %r : i32"
    return m.generic([x], [m.empty(x.axes, "i32")], body)


def rare(t, k, combiner, test, constant):
    """Count or search for something that ordinary inputs do not have."""
    m = Model(m=6, k=k)
    return m.returning(m.fold(combiner, _tested(m, m.input("mk", t), test, constant)))


def largest_difference(t, k):
    m = Model(m=6, k=k)
    difference = m.each("arith.subf", m.input("mk", t), m.input("mk", t))
    return m.returning(m.fold("maximumf", m.each("math.absf", difference)))


def embedding_bag(t, k):
    """Take the maximum of the rows that each bag's indices gather from a table."""
    m = Model(m=4, k=k, d=3, v=50)
    table, indices = m.input("vd", t), m.input("mk", "i32")
    m.inputs[-1] %= m.extents["v"]
    body = (
        "%row = arith.index_cast %a : i32 to index\n%column = linalg.index 1 : index\n"
        f"%r = tensor.extract {table.name}[%row, %column] : {m.type(table)}\nlinalg.yield %r : {t}"
    )
    return m.returning(m.fold("maximumf", m.generic([indices], [m.empty("mdk", t)], body)))


def compounded(t, k):
    """A product whose factors are all near 1."""
    m = Model(m=6, k=k)
    rates = m.each("arith.mulf", m.input("mk", t), 0.001)
    return m.returning(m.fold("mulf", m.each("arith.addf", rates, 1.0)))


def saturated_count(t, k):
    """A sum of bytes that is nearly always too large for the tanh behind it."""
    m = Model(m=6, k=k)
    total = m.fold("addi", m.cast("extsi", m.input("mk", "i8"), t))
    return m.returning(m.each("math.tanh", m.cast("sitofp", total, "f16")))


def masked_count(t, k):
    """Its mask is true where a term does not count, as in torch's masked_fill."""
    m = Model(m=6, k=k)
    x, mask = m.input("mk", t), m.input("mk", "i1")
    body = f"%r = arith.select %b, {m.scalar(0, t)}, %a : {t}\nlinalg.yield %r : {t}"
    return m.returning(m.fold("addi", m.generic([x, mask], [m.empty("mk", t)], body)))


def logsumexp(t, k):
    m = Model(m=4, k=k)
    largest, shifted = _shifted(m, m.input("mk", t))
    total = m.fold("addf", m.each("math.exp", shifted))
    return m.returning(m.each("arith.addf", m.each("math.log", total), largest))


def layer_norm(t, k):
    m = Model(m=4, k=k)
    return m.returning(_layer_normed(m, m.input("mk", t)))


def rms_norm(t, k):
    """It follows a residual sum, which is fused into it."""
    m = Model(m=4, k=k)
    return m.returning(_rms_normed(m, m.each("arith.addf", m.input("mk", t), m.input("mk", t))))


def l2_norm(t, k):
    m = Model(m=6, k=k)
    x = m.input("mk", t)
    return m.returning(m.each("math.sqrt", m.fold("addf", m.each("arith.mulf", x, x))))


def layer(t, k, gelu=False):
    m = Model(m=4, k=k, n=12)
    return m.returning((_gelu if gelu else _relu)(m, _linear(m, m.input("mk", t), "n")))


def matmul(t, k, wide):
    m = Model(m=5, k=k, n=7)
    return m.returning(_product(m, m.input("mk", t), m.input("kn", t), wide))


def quantised_layer(t, k):
    m = Model(m=4, k=k, n=12)
    sums = _product(m, m.input("mk", t), m.weights("kn", t), "i32")
    return m.returning(m.each("arith.maxsi", m.each("arith.addi", sums, m.weights("n", "i32")), 0))


def dequantised_layer(t, k):
    """Its weights are bytes that the caller passes, with a scale for each column."""
    m = Model(m=4, k=k, n=12)
    x, stored = m.input("mk", t), m.cast("sitofp", m.input("kn", "i8"), t)
    return m.returning(_product(m, x, m.each("arith.mulf", stored, m.weights("n", t, 0.01))))


def conv(t, k):
    m = Model(b=_BATCH, h=7, w=8, c=k // 9, r=3, s=3, f=8, y=5, x=6)
    operands = [m.input("bhwc", t), m.weights("rscf", t, k**-0.5)]
    y = m.named(f"linalg.conv_2d_nhwc_hwcf {_UNIT_STEPS}", operands, m.filled("byxf", t, 0))
    return m.returning(_relu(m, m.each("arith.addf", y, m.weights("f", t, 0.1))))


def pool(t, k, kind):
    side = round(k**0.5)
    m = Model(b=_BATCH, h=side + 3, w=side + 4, c=8, r=side, s=side, y=4, x=5)
    init = m.filled("byxc", t, identity("maximumf" if kind == "max" else "addf", t))
    operands = [m.input("bhwc", t), m.empty("rs", t)]
    y = m.named(f"linalg.pooling_nhwc_{kind} {_UNIT_STEPS}", operands, init)
    return m.returning(y if kind == "max" else m.each("arith.divf", y, k))


def _of_iree(m, op, x, outputs, step, yields):
    name = m.emit(
        f"iree_linalg_ext.{op} ins({m.typed(x)}) outs({m.typed(*outputs)}) {{\n"
        f"^bb0(%a: {x.element}, %b: {x.element}):\n%r = arith.{step} %a, %b : {x.element}\n"
        f"iree_linalg_ext.yield %r : {yields}\n}} -> {', '.join(map(m.type, outputs))}",
        results=2,
    )
    return [Tensor(f"{name}#{n}", own.axes, own.element) for n, own in enumerate(outputs)]


def cumsum(t, k):
    m, step = Model(m=3, k=k), "addi" if t[0] == "i" else "addf"
    x, outputs = m.input("mk", t), [m.empty("mk", t), m.filled("m", t, 0)]
    return m.returning(_of_iree(m, "scan dimension(1) inclusive(true)", x, outputs, step, t)[0])


def segment_sum(t, k):
    m, step = Model(k=k, d=3, s=5, o=1), "addi" if t[0] == "i" else "addf"
    x, index, sums = m.input("kd", t), m.input("ko", "i32"), m.filled("sd", t, 0)
    m.inputs[-1] %= m.extents["s"]
    name = m.emit(
        "iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) "
        f"ins({m.typed(x, index)}) outs({m.typed(sums)}) {{\n^bb0(%a: {t}, %b: {t}):\n"
        f"%r = arith.{step} %b, %a : {t}\niree_linalg_ext.yield %r : {t}\n}} -> {m.type(sums)}"
    )
    return m.returning(Tensor(name, sums.axes, t))


def topk(t, k):
    m = Model(m=3, k=k, n=5)
    outputs = [m.filled("mn", t, identity("maximumf", t)), m.filled("mn", "i32", 0)]
    x = m.input("mk", t)
    return m.returning(*_of_iree(m, "topk dimension(1)", x, outputs, "cmpf ogt,", "i1"))


def attention(t, k):
    m = Model(m=4, d=24, k=k, n=8)
    scores = m.each("arith.mulf", _product(m, m.input("md", t), m.input("dk", t)), 24**-0.5)
    return m.returning(_product(m, _softmax(m, scores), m.input("kn", t)))


def mlp(t, k):
    """Three layers, of which only the second has `k` terms."""
    m = Model(m=4, d=24, k=k, e=16, n=8)
    hidden = _relu(m, _linear(m, _relu(m, _linear(m, m.input("md", t), "k")), "e"))
    return m.returning(_linear(m, hidden, "n"))


def normed_mlp(t, k):
    """A layer norm of `k` terms between two layers."""
    m = Model(m=4, d=24, k=k, n=8)
    return m.returning(_linear(m, _layer_normed(m, _linear(m, m.input("md", t), "k")), "n"))


def stack(t, k, layers):
    """So many layers, each with a layer norm behind it."""
    m = Model(m=4, k=k, n=k)
    x = m.input("mk", t)
    for axis in itertools.islice(itertools.cycle("nk"), layers):
        x = _layer_normed(m, _linear(m, x, axis), axis)
    return m.returning(x)
