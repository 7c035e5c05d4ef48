"""docs/coverage.md accounts for every op of every front end that may make one element of many."""

import importlib.metadata
import re
from pathlib import Path

import onnx
import pytest
from iree.compiler import ir

from reducecheck.generate.ids import parse_id
from reducecheck.generate.selection import Selection, plan
from reducecheck.meanings import is_reduction

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[1] / "docs/coverage.md"
NAME = r"(?:onnx|torch\.aten|stablehlo|chlo|tosa|linalg|iree_linalg_ext)\.[\w.]+"
SUSPECT = re.compile(
    r"reduc|sum|prod|mean|max|min|norm|pool|conv(?!ert)|matmul|mm|dot|gemm|loss|entropy|scatter|"
    r"sort|top_?k|kth|median|scan|attention|var\b|std|\b(all|any)\b|count|bag|fft|det\b|linear|"
    r"contract|matvec|vecmat|arg_|col2im|index_(put|add)|trace|hist|solve|cosine|unique|_backward",
    re.IGNORECASE,
)
# The names of these only look like those of reductions.
ELEMENTWISE = re.compile(
    r"gamma|hamming|random|string|normal_|clamp|(max|min)imum|minus|leading|_shape|precision|"
    r"\.f(max|min)|\.other|\.(bool|int)$|quantizelinear$|stablehlo\.cosine|linalg\.(max|min)$|"
    r"onnx\.(max|min|mean|sum)$|(elu|tanh|sigmoid|dropout|noise|plus|threshold|entropy|mse_loss)_backward",
    re.IGNORECASE,
)


def registered():
    files = importlib.metadata.files("iree-base-compiler")
    [library] = (file for file in files if file.name == "libIREECompiler.so")
    context = ir.Context()
    context.load_all_available_dialects()
    found = {name.decode() for name in re.findall(NAME.encode(), library.locate().read_bytes())}
    of_onnx = {f"onnx.{own.name}" for own in onnx.defs.get_all_schemas() if not own.domain}
    return of_onnx | set(filter(context.is_registered_operation, found))


def suspects():
    return {
        name
        for name in registered()
        if is_reduction(name) or (SUSPECT.search(name) and not ELEMENTWISE.search(name))
    }


def generated():
    kernels = (k for suite in ("operators", "default") for k in plan(Selection(suite)).kernels)
    kinds = {
        (k.frontend, k.op, k.variant, len(k.shape), k.chosen.get("indices")): k for k in kernels
    }
    kinds["named fold"] = parse_id("max.maximumf+reduce.f32.5x37.ax1")  # the nightly has it
    return {name for k in kinds.values() for name in re.findall(NAME, k.program().mlir)}


def listed(text):
    """A cell names a dialect, and then some of its ops."""
    cells = re.findall(r"\*\*([\w.]+)\*\*((?:,? `[\w.]+`)+)", text)
    return {f"{dialect}.{op}" for dialect, ops in cells for op in re.findall(r"`(.+?)`", ops)}


def test_the_page_says_of_each_op_that_it_is_generated_or_why_not():
    covered, uncovered = map(listed, PAGE.read_text().split("## Not generated"))
    ops, made = suspects(), generated()
    assert covered == ops & made
    assert uncovered == ops - made
