"""Reading and printing MLIR's generic form."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

from reducecheck.core.dtypes import element_type
from reducecheck.errors import BadInput
from reducecheck.ir.affine import parse_map
from reducecheck.ir.attributes import Attribute, DialectAttribute, Symbol
from reducecheck.ir.constants import array_of, constant_of
from reducecheck.ir.custom import parse, pretty
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read
from reducecheck.ir.types import parse_type
from reducecheck.toolchain.find import resolve

SOURCE = Path(__file__).with_name("ops.mlir").read_text()
MAX = Path(__file__).parents[1] / "cases/masked-maximumf/case.mlir"


def test_mlir_reads_back_what_is_printed():
    module = parse(SOURCE)
    assert printed(parse(printed(module))) == printed(parse(pretty(module)))
    assert printed(read(printed(module, True)), True) == printed(module, True)
    assert printed(pickle.loads(pickle.dumps(module))) == printed(module)


@pytest.mark.parametrize("release", [None, pytest.param("20231004.665", marks=pytest.mark.slow)])
def test_the_ir_after_every_pass_is_read(release):
    printing = ("ir-after-all", "ir-after-change", "op-generic", "local-scope")
    command = [resolve(release).compiler, MAX, *(f"--mlir-print-{what}" for what in printing)]
    command += ["--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=x86-64-v3"]
    command += ["--mlir-disable-threading", "-o", "/dev/null"]
    dumps = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split(
        "// -----// IR"
    )[1:]
    assert len(dumps) > 50
    for text in (dump.partition("\n")[2] for dump in dumps):
        ops = list(read(text).walk())
        assert all(
            op.get(name) is not None for op in ops for name in (*op.properties, *op.attributes)
        )
        assert len(ops) - text.count('"(') in (0, 1)  # a function is wrapped in a module


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-3 : si64", -3), ("1.5e-03 : f32", 0.0015), ("false", False), ("", True),
        ("array<i64>", ()),
        ("array<i1: true, false>", (True, False)), ('"a\\22>,\\C3\\A9"', 'a">,é'),
        ('@a::@"b c"', Symbol(("a", "b c"))), ("[[0, 1], [], {k = 2}]", ((0, 1), (), {"k": 2})),
        ("#arith.fastmath<nnan,ninf>", DialectAttribute("arith.fastmath", ("nnan", "ninf"))),
    ],
)  # fmt: skip
def test_attributes_are_decoded(text, value):
    assert Attribute(text).value == value


@pytest.mark.parametrize(
    "text",
    [
        "tensor<?x0x4xindex>",
        "vector<2x[4]xf8E4M3FN>",
        "memref<4xf32, strided<[1], offset: ?>, #a.b<c>>",
        "(i1) -> ((i8) -> ())",
        "tensor<*xf32>",
    ],
)
def test_types_print_as_they_were_read(text):
    assert str(parse_type(text)) == text


def test_affine_maps_follow_mlirs_precedence_and_rounding():
    map_ = parse_map(
        "affine_map<(i, j)[n] -> (-i + j * 3 - 1, (i - n) floordiv 2, i ceildiv 4 mod 3)>"
    )
    assert map_(5, 2, 8) == parse_map(str(map_))(5, 2, 8) == [0, -2, 2]


@pytest.mark.parametrize(
    "name", ["f32", "f16", "bf16", "f64", "f8E5M2", "i1", "i4", "ui8", "i64", "index"]
)
@pytest.mark.parametrize("count", [1, 7, 200])
def test_constants_keep_every_bit_through_mlir(name, count):
    dtype, type_ = element_type(name), parse_type(f"tensor<{count}x{name}>")
    raw = np.random.default_rng(count).integers(0, 256, count * dtype.numpy.itemsize, np.uint8)
    values = dtype.from_storage(raw)
    module = parse(f"module attributes {{a.b = {constant_of(values, type_)}}} {{}}")
    assert array_of(module.attribute("a.b")).tobytes() == values.tobytes()


def test_a_resource_is_read_and_printed_only_while_it_is_used():
    module = parse("""%0 = arith.constant dense_resource<w> : tensor<2xi16>
        %1 = arith.constant 1 : i8
        {-# dialect_resources: { builtin: { w: "0x040000000100FFFF" } } #-}""")
    used, other = module.children()
    assert array_of(used.attribute("value")).tolist() == [1, -1]
    assert "0100FFFF" in pretty(module)
    assert "0100FFFF" not in printed(other)


ALIASES = "#a0 = [0, 0]\n" + "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (read, '"a.b"() ({' * 5000, "nested more than 100"),
        (read, '"a.b"() {x = ' + "[" * 5000, "nested more than 100"),
        (parse, "module {" * 50_000, "nested more than 100"),
        (read, ALIASES + '"a.b"() {x = #a60} : () -> ()', "aliases expand"),
        (read, '"a.b"(%x) : () -> ()', "operands and their types differ on line 1"),
        (read, '\n"a.b"() {x = "never} : () -> ()', "string never ends on line 2"),
        (read, "func.func @f() {}", "expected an operation"),
        (parse, "\nfunc.func @f() { return %x : f32 }", r"<mlir>:2:\d+: not valid MLIR"),
    ],
    ids=range(8),
)
def test_bad_text_is_refused_with_its_cause(reader, text, cause):
    with pytest.raises(BadInput, match=cause):
        reader(text)
