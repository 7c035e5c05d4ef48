"""What `check` makes of MLIR and tensor files, without compiling them."""

import codecs
import io
import pickle
from pathlib import Path

import numpy as np
import pytest

from reducecheck.core.dtypes import DTYPES
from reducecheck.core.program import Config
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.generate.source import render_module
from reducecheck.load.mlir import load_program
from reducecheck.load.tensors import load_tensor
from reducecheck.load.types import spelled_type
from reducecheck.oracle.tolerance import Reference
from reducecheck.toolchain.find import resolve
from reducecheck.triage.spread import spread

CASES = Path(__file__).parent / "cases"
MAXIMUM = (CASES / "masked-maximumf/case.mlir").read_text()
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    toolchain, path = resolve(None), tmp_path_factory.mktemp("mlir") / "model.mlir"

    def run(source, function=None):
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        return load_program(path, function, toolchain, 60)

    return run


@pytest.mark.parametrize(
    "name",
    [
        "max.maximumf.f32.5x37.ax1.init-finite",
        "max.maxnumf+reduce+nnan+nsz.f16.5x4x3.ax0_2",
        "max.maxnumf.bf16.9.ax0",
        "min.minnumf.f32.9.ax0.init-0x7F800001",
        "min.minui.i8.3x37.ax1.dyn-many",
        "max.maxsi.i64.4x5.ax0",
        "sum.addf+fast.f64.4x5.ax1.init-0x3FF0000000000001",
        "sum.addf.f32.4x5.ax1.init-0x80000000",
        "and.andi+reduce.i1.4x5.ax1",
        "softmax.linalg.f32.37x3.ax0.dyn-many",
    ],
)
def test_a_kernels_own_text_is_recognised_as_that_kernel(load, name):
    program = load(render_module([parse_id(name)]))
    assert program.reduction.kernel(Config()).id == name


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("(i, j) -> (i, j)>", "(i, j) -> (j, i)>", "indexing maps"),
        ("maximumf %a, %o0", "maximumf %a, %a", "does not combine"),
        ("yield %m", "yield %a", "does not combine"),
        ("maximumf", "subf", "not a combiner"),
        ("%o0 : f32\n", "%o0 fastmath<afn> : f32\n", "fastmath"),
        ("%m = arith.maximumf %a,", "%b = math.absf %a : f32\n%m = arith.maximumf %b,", "single"),
        ("return %r", "return %init", "does not return"),
        ("outs(%init :", "outs(%init_e :", "not a constant"),
        ("constant 0 : index", "constant 1 : index", "extents"),
        ("return %r", "%s = arith.negf %r : tensor<?xf32>\nreturn %s", "arith.negf"),
        ("%x: tensor<?x?xf32>", "%x: tensor<?x?xf32>, %y: tensor<f32>", "one argument"),
    ],
)
def test_anything_more_than_a_plain_reduction_is_not_recognised(load, old, new, why):
    assert load(MAXIMUM).reduction
    program = load(MAXIMUM.replace(old, new))
    assert program.reduction is None
    assert why in program.unrecognised


@pytest.mark.parametrize(
    "source",
    [
        f"module @model {{\n{MAXIMUM}}}",
        codecs.BOM_UTF8 + MAXIMUM.replace("\n", "\r\n").encode(),
        MAXIMUM.encode("utf-16"),
        f"// Ren\xe9's linalg.softmax\n{MAXIMUM}".encode("cp1252"),
        "!t = tensor<?x?xf32>\n#m = affine_map<(a, b) -> (a)>\n"
        + MAXIMUM.replace("tensor<?x?xf32>", "!t").replace("affine_map<(i, j) -> (i)>", "#m"),
        MAXIMUM + MAXIMUM.replace("@f", "private @helper"),
        MAXIMUM.replace("func.func", "util.func public").replace("return", "util.return"),
        MAXIMUM.replace("%a, %o0 :", "%o0, %a :"),
    ],
    ids=["module", "crlf", "utf-16", "cp1252", "aliases", "private", "util", "swapped"],
)
def test_the_spelling_of_a_file_does_not_matter(load, source):
    assert load(source).reduction == load(MAXIMUM).reduction


def test_one_of_several_functions_must_be_named(load):
    both = MAXIMUM + MAXIMUM.replace("@f", "@g").replace("maximumf", "minimumf")
    assert load(both, "@g").reduction.op == "min"
    with pytest.raises(BadInput, match="pass --function: f, g"):
        load(both)
    with pytest.raises(BadInput, match="no public function 'h'; valid: f, g"):
        load(both, "h")


@pytest.mark.parametrize(
    ("source", "words"),
    [("", "no public function"), (b"ML\xefR\x0d", "not valid MLIR"), (b"\x93N\0\xff", "neither")],
)
def test_a_file_without_mlir_is_refused(load, source, words):
    with pytest.raises(BadInput, match=f"model.mlir.*{words}"):
        load(source)


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "text", "wanted"),
    [
        ("x.npy", npy(np.asfortranarray(VALUES)), "{}", "2x3xf32"),
        ("x.npy", npy(VALUES.astype(">f4")), "@{}", "?x?xf32"),
        ("a=b.npy", npy(VALUES), "2x3xf32=@{}", "2x?xf32"),
        ("x.bin", VALUES.tobytes(), "{}", "?x3xf32"),
        ("x.dat", VALUES.tobytes(), "2x3xf32=@{}", "?x?xf32"),
        ("x.npy", npy(DTYPES["bf16"].cast(VALUES)), "{}", "2x3xbf16"),
        ("x.npy", npy(DTYPES["bf16"].cast(VALUES).view(np.uint16)), "{}", "2x3xbf16"),
        ("x.npy", npy(VALUES), "{}", "2x3xbf16"),
        ("x.bin", DTYPES["bf16"].cast(VALUES).tobytes(), "{}", "2x3xbf16"),
        ("x.npy", npy(VALUES.astype(np.uint8)), "{}", "2x3xi8"),
        ("unused", b"", "2x3xf32=[0 1 2][3 4 5]", "2x3xf32"),
        ("unused", b"", "2x3xi64=0,1,2,3,4,5", "?x3xi64"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_every_form_of_a_tensor_gives_the_same_values(tmp_path, name, data, text, wanted):
    (tmp_path / name).write_bytes(data)
    values = load_tensor(text.format(tmp_path / name), spelled_type(wanted), "argument 0")
    assert values.dtype == spelled_type(wanted).dtype.numpy
    assert values.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("x.npy", npy(VALUES)[:-3], "is truncated"),
        ("x.npy", npy(VALUES)[:30], "truncated or damaged"),
        ("x.npy", npy(VALUES) * 2, "more than one array"),
        ("x.npy", b"", "is empty"),
        ("x.npy", npy(VALUES.astype(object)), "pickled"),
        ("x.npy", pickle.dumps(VALUES), "pickled"),
        ("x.npy", npy(VALUES.T), "has shape 3x2, but argument 0 is 2x3xf32"),
        ("x.npy", npy(VALUES.astype(np.float64)), "holds float64"),
        ("x.npy", npy(VALUES.astype(np.int32)), "holds int32"),
        ("x.npy", VALUES.tobytes(), "is not a .npy file"),
        ("x.bin", VALUES.tobytes() * 2, "has 48 bytes"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_bad_tensor_file_is_named_with_the_cause(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(BadInput, match=f"{name}.*{words}"):
        load_tensor(str(tmp_path / name), spelled_type("2x3xf32"), "argument 0")


@pytest.mark.parametrize(
    ("text", "words"),
    [("2xi8=1,2,3", "3 values"), ("2xi8=256", "not a value"), ("2xf32=1", "is f32"),
     ("999999999999xi8=1", "memory limit")],
)  # fmt: skip
def test_bad_inline_values_are_refused(text, words):
    with pytest.raises(BadInput, match=words):
        load_tensor(text, spelled_type("?xi8"), "argument 0")


def wrong(expected, actual, dtype, rtol=None, atol=None):
    reference = Reference.of("", [np.array(expected, dtype)], rtol, atol)
    rows = np.array(actual, dtype).reshape(-1, 1)
    return [bool(w) for chunk in reference.accepted() for w in chunk.wrong(chunk.select(rows))]


def test_no_tolerance_reaches_nans_infinities_or_integers():
    nan, inf, huge = np.nan, np.inf, np.finfo(np.float64).max
    assert not any(wrong([nan, inf, -inf, 0.0], [-nan, inf, -inf, -0.0], np.float64))
    assert all(wrong([nan, 1, inf, inf, huge], [1, nan, huge, -inf, inf], np.float64, 9, huge))
    assert wrong([2**60, 5], [2**60 + 1, 5], np.int64, 1, 9) == [True, False]


def test_default_tolerances_allow_rounding_and_no_more():
    assert wrong([1, 1, 0], [1.00001, 1.001, 1e-6], np.float32) == [False, True, False]
    assert wrong([0.1], [np.float32(0.1)], np.float64) == [True]
    assert all(wrong([1e-6] * 9, [0] * 9, np.float32)), "zeros for a long row of softmax"


def test_errors_are_summarised_by_row_across_chunks():
    expected = np.ones((2, 300, 500), np.float32)
    actual = expected.copy()
    actual[0, 299, 7:], actual[1, :2], actual[1, 250, 3] = np.nan, 0, 2
    lines = list(spread(Reference.of("", [expected], None, None).accepted(), [actual[None]]))
    assert lines[:2] == [
        "1,494 of 300,000 elements of the result (2x300x500xf32) are wrong, in 4 of 600 rows: "
        "[0, 299, :] to [1, 1, :], [1, 250, :]",
        "at [0, 299, 7]: expected 1.0, got nan",
    ]
    assert len(lines) == 4
