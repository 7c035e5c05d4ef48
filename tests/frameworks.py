"""Runs a front end's MLIR in the framework that it comes from, so that IREE plays no part."""

import re

import ml_dtypes
import numpy as np

from reducecheck.core.dtypes import element_type
from reducecheck.ir.constants import array_of
from reducecheck.ir.custom import parse
from reducecheck.ir.model import public_functions
from reducecheck.ir.types import shape_of


class NotImplementedThere(Exception):
    """The framework has no kernel for these types or attributes."""


def _numpy_type(value):
    name = re.search(r"[,x<](\w+?\d+)>$", str(value.type).replace("x", ","))[1]
    held = element_type(name)
    return held.unsigned if name.startswith("u") else held.numpy


def _body(program):
    (function,) = public_functions(parse(program.mlir, "case.mlir")).values()
    return function, function.body


def _typed(block, arguments):
    return [a.view(_numpy_type(v)) for v, a in zip(block.arguments, arguments, strict=True)]


def onnx_reference(model, block):
    """It stands in for ONNX Runtime on an opset that the runtime does not have yet."""
    from onnx.reference import ReferenceEvaluator

    evaluator, names = ReferenceEvaluator(model), [v.name for v in block.arguments]

    def run(arguments):
        with np.errstate(all="ignore"):
            return evaluator.run(None, dict(zip(names, _typed(block, arguments), strict=True)))

    return run


def onnx_runtime(program):
    import onnx
    import onnxruntime
    from onnx import helper, numpy_helper

    function, block = _body(program)
    *operations, end = block.operations

    def attributes(op):
        for key in op.attributes:
            name = key.removeprefix("torch.onnx.")
            if name == "value":
                values = array_of(op.attribute(key)).view(_numpy_type(op.results[0]))
                yield name, numpy_helper.from_array(values)
            else:
                value = op.get(key)
                yield name, list(value) if isinstance(value, tuple) else value

    def declared(values):
        kinds = (helper.np_dtype_to_tensor_dtype(_numpy_type(v)) for v in values)
        return [
            helper.make_tensor_value_info(v.name, kind, None)
            for v, kind in zip(values, kinds, strict=True)
        ]

    nodes = [
        helper.make_node(
            op.get("name").removeprefix("onnx."),
            [v.name for v in op.operands],
            [v.name for v in op.results],
            **dict(attributes(op)),
        )
        for op in operations
    ]
    graph = helper.make_graph(nodes, "f", declared(block.arguments), declared(end.operands))
    opset = helper.make_opsetid("", function.get("torch.onnx_meta.opset_version"))
    model = onnx.helper.make_model(graph, opset_imports=[opset], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Its optimiser writes invalid graphs for some pools between quantising ops.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except errors.NotImplemented as error:
        raise NotImplementedThere(str(error)) from None
    except errors.Fail as error:
        if "ValidateOpsetForDomain" not in str(error):
            raise
        return onnx_reference(model, block)
    names = [v.name for v in block.arguments]

    def run(arguments):
        try:
            return session.run(None, dict(zip(names, _typed(block, arguments), strict=True)))
        except errors.RuntimeException as error:
            if "not supported" in str(error):  # a scatter of f16
                raise NotImplementedThere(str(error)) from None
            raise

    return run


def pytorch(program):
    import torch

    torch.set_num_threads(1)
    # oneDNN multiplies by the zeros between a transposed convolution's inputs, so inf becomes NaN.
    torch.backends.mkldnn.enabled = False
    _, block = _body(program)
    *operations, end = block.operations
    dtypes = {
        1: torch.int8, 2: torch.int16, 3: torch.int32, 4: torch.int64, 5: torch.float16,
        6: torch.float32, 7: torch.float64, 12: torch.qint8, 13: torch.quint8, 15: torch.bfloat16,
    }  # fmt: skip

    def tensor(values):
        if values.dtype == ml_dtypes.bfloat16:
            return torch.tensor(values.view(np.int16)).view(torch.bfloat16)
        return torch.tensor(values)

    def array(values):
        if values.dtype == torch.bfloat16:
            return values.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
        return values.numpy()

    def apply(op, operands):
        if op.name == "torch.vtensor.literal":
            return tensor(array_of(op.attribute("value")))
        if op.name == "torch.prim.ListConstruct":
            return operands
        if op.name == "torch.constant.float":
            return float(array_of(op.attribute("value")))
        if op.name.startswith("torch.constant"):
            return op.get("value")
        name, _, overload = op.name.removeprefix("torch.aten.").partition(".")
        function = getattr(getattr(torch.ops.aten, name), overload or "default")
        names = [argument.name for argument in function._schema.arguments]
        given = dict(zip(names, operands, strict=True))
        given |= {n: dtypes[code] for n, code in given.items() if n.endswith("dtype") and code}
        positional = [given.pop(a.name) for a in function._schema.arguments if not a.kwarg_only]
        positional = [a.contiguous() if torch.is_tensor(a) else a for a in positional]
        try:
            return function(*positional, **given)
        except NotImplementedError as error:
            raise NotImplementedThere(str(error)) from None

    def run(arguments):
        given = map(tensor, _typed(block, arguments))
        values = dict(zip((v.name for v in block.arguments), given, strict=True))
        for op in operations:
            made = apply(op, [values[v.name] for v in op.operands])
            made = made if len(op.results) > 1 else [made]
            values |= zip((v.name for v in op.results), made, strict=True)
        return [array(values[v.name]) for v in end.operands]

    return run


def _with_sorts_counted_from_the_front(text, block):
    """StableHLO lets a sort's dimension be -2, but XLA then often leaves the input unsorted."""
    for op in block.operations:
        if op.name == "stablehlo.sort" and (dimension := op.get("dimension")) < -1:
            axis = dimension + len(shape_of(op.operands[0].type))
            text = text.replace(f"<{{dimension = {dimension} ", f"<{{dimension = {axis} ")
    return text


def jax_runtime(program):
    """XLA, through JAX, compiles the StableHLO text itself."""
    import jax
    from jax._src.compiler import get_compile_options
    from jax.extend.backend import get_backend

    jax.config.update("jax_enable_x64", True)
    _, block = _body(program)
    backend = get_backend("cpu")
    text = program.mlir.replace(f"@{program.function}(", "@main(")
    text = _with_sorts_counted_from_the_front(text, block)
    options = get_compile_options(1, 1)
    executable = backend.compile_and_load(text, backend.devices()[:1], options)
    return lambda arguments: [
        np.asarray(result)
        for result in executable.execute(list(map(jax.device_put, _typed(block, arguments))))
    ]


FRAMEWORKS = {"onnx": onnx_runtime, "torch": pytorch, "stablehlo": jax_runtime}
