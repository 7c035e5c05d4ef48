"""What `check` makes of MLIR and tensor files, without compiling them."""

import codecs
import io
import pickle
from pathlib import Path

import numpy as np
import pytest

from reducecheck.core.dtypes import DTYPES
from reducecheck.core.program import Config
from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput
from reducecheck.load.mlir import load_model
from reducecheck.load.tensors import load_tensor
from reducecheck.load.types import spelled_type
from reducecheck.oracle.interpreter import evaluate
from reducecheck.oracle.tolerance import Reference
from reducecheck.toolchain.find import resolve
from reducecheck.triage.locate.wrong_elements import wrong_elements

CASES = Path(__file__).parent / "cases"
MAXIMUM = (CASES / "masked-maximumf/case.mlir").read_text()
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    toolchain, path = resolve(None), tmp_path_factory.mktemp("mlir") / "model.mlir"

    def run(source, function=None):
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        return load_model(path, function, Config(), Engine(toolchain, 60))

    return run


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
    model = load(source)
    [program] = model.programs
    assert list(map(str, program.arguments + program.results)) == ["?x?xf32", "?xf32"]
    assert evaluate(model.module, program.function, [VALUES])[0].tolist() == [2, 5]


def test_inputs_need_one_of_several_functions_to_be_named(load):
    both = MAXIMUM + MAXIMUM.replace("@f", "@g").replace("maximumf", "minimumf")
    assert [program.function for program in load(both).programs] == ["f", "g"]
    assert load(both, "@g").only_program().function == "g"
    with pytest.raises(BadInput, match="pass --function: f, g"):
        load(both).only_program()
    with pytest.raises(BadInput, match="no public function 'h'; valid: f, g"):
        load(both, "h")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "no public function"),
        (b"ML\xefR\x0d", "not valid MLIR"),
        (b"\x93N\0\xff", "neither"),
        *(
            (f"module attributes {{a.b = {'[' * n}{']' * n}}} {{}}", "nested")
            for n in (1200, 50_000)
        ),
    ],
    ids=["empty", "bytecode", "binary", "nested", "nested past the parser's stack"],
)
def test_a_file_without_mlir_is_refused(load, source, words):
    with pytest.raises(BadInput, match=words if words == "nested" else f"model.mlir.*{words}"):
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
    lines = list(
        wrong_elements(Reference.of("", [expected], None, None).accepted(), [actual[None]])
    )
    assert lines[:2] == [
        "1,494 of 300,000 elements of the result (2x300x500xf32) are wrong, in 4 of 600 rows: "
        "[0, 299, :] to [1, 1, :], [1, 250, :]",
        "at [0, 299, 7]: expected 1.0, got nan",
    ]
    assert len(lines) == 4
