"""Pretrained models of real size as .onnx files, each with inputs and ONNX Runtime's answer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel
from safetensors.numpy import load_file


@dataclass(frozen=True)
class Pretrained:
    file: Path
    inputs: list
    answer: np.ndarray


def _answered(file, inputs):
    session = onnxruntime.InferenceSession(file)
    names = [argument.name for argument in session.get_inputs()]
    answer, *_ = session.run(None, dict(zip(names, inputs, strict=True)))
    return Pretrained(Path(file), inputs, answer)


def minilm(name="model"):
    """all-MiniLM-L6-v2, on 37 tokens of which the last 7 are padding."""
    tokens = np.random.default_rng(0).integers(1000, 20000, (1, 37))
    mask = (np.arange(37) < 30).astype(np.int64)[None]
    file = hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx")
    return _answered(file, [tokens * mask, mask, np.zeros_like(tokens)])


def minilm_fp16(folder):
    """The same model in fp16, by ONNX Runtime's converter. Its result is cast back to f32."""
    whole = minilm()
    halved = convert_float_to_float16(onnx.load(whole.file), keep_io_types=True)
    OnnxModel(halved).save_model_to_file(str(file := Path(folder, "minilm_fp16.onnx")))  # sorts it
    return _answered(file, whole.inputs)


def _resnet_nodes(weights):
    nodes = []

    def op(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def conv(x, name, norm, stride=1):
        pads = [weights[f"{name}.weight"].shape[-1] // 2] * 4
        x = op("Conv", x, f"{name}.weight", strides=[stride] * 2, pads=pads)
        parts = ("weight", "bias", "running_mean", "running_var")
        return op("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    x = op("Relu", conv("image", "conv1", "bn1", 2))
    x = op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for at in (f"layer{layer}.{block}" for layer in range(1, 5) for block in range(2)):
        halves = f"{at}.downsample.0.weight" in weights
        y = op("Relu", conv(x, f"{at}.conv1", f"{at}.bn1", 1 + halves))
        y = conv(y, f"{at}.conv2", f"{at}.bn2")
        skip = conv(x, f"{at}.downsample.0", f"{at}.downsample.1", 2) if halves else x
        x = op("Relu", op("Add", y, skip))
    op("Gemm", op("Flatten", op("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)
    return nodes


def resnet(folder):
    """timm's ResNet-18, which is published as weights alone, on one 224x224 image."""
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    image = np.random.default_rng(0).normal(size=(1, 3, 224, 224)).astype(np.float32)
    nodes = _resnet_nodes(weights)
    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, image.shape)],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, (1, 1000))],
        [numpy_helper.from_array(w, name) for name, w in weights.items() if name in used],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, file := Path(folder, "resnet18.onnx"))
    return _answered(file, [image])


def distilgpt2(folder, dynamo=True):
    """One step of DistilGPT-2 on 2 tokens, with the keys and values of 5, as PyTorch exports it."""
    import torch
    import transformers

    class Step(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")

        def forward(self, tokens, mask, *past):
            cache = transformers.DynamicCache()
            for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
                cache.update(keys, values, layer)
            logits = self.model(tokens, past_key_values=cache, attention_mask=mask).logits
            return logits, *(own for layer in cache.layers for own in (layer.keys, layer.values))

    random = np.random.default_rng(0)
    inputs = [random.integers(0, 50000, (1, 2)), np.ones((1, 7), np.int64)]
    inputs += [random.normal(size=(1, 12, 5, 64)).astype(np.float32) for _ in range(12)]
    file = Path(folder, "distilgpt2.onnx")
    torch.onnx.export(Step().eval(), tuple(map(torch.tensor, inputs)), file, dynamo=dynamo)
    return _answered(file, inputs)
