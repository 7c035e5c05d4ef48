"""Calls compiled functions through `iree.runtime`. Runs under the toolchain's Python, not ours.

It imports the runtime once and forks for each load, so that every kernel starts in a clean
process, and one that crashes or corrupts memory costs a fork. Requests and replies are JSON, a line
each, in lockstep; tensors travel in one file that both sides have open.
"""

from __future__ import annotations

import json
import math
import os
import sys
import traceback
from typing import Any

ELEMENT_TYPES = {
    "f16": "FLOAT_16", "bf16": "BFLOAT_16", "f32": "FLOAT_32", "f64": "FLOAT_64", "i1": "BOOL_8",
    "i8": "INT_8", "i16": "INT_16", "i32": "INT_32", "i64": "INT_64",
}  # fmt: skip
# The top byte of a HAL element type is its kind, and the bottom byte its width.
KINDS = {0x10: "i", 0x11: "i", 0x12: "i", 0x21: "f", 0x22: "bf"}


def receive() -> Any:
    line = b""
    while not line.endswith(b"\n"):
        data = os.read(0, 65536)
        if not data:
            os._exit(0)
        line += data
    return json.loads(line)


def type_name(code: int) -> str:
    return "i1" if code >> 24 == 0x13 else f"{KINDS.get(code >> 24, '?')}{code & 0xFF}"


def providers(rt: Any, instance: Any, archives: Any) -> list[Any]:
    """Make the module that serves weights from files, if there are any."""
    scopes: dict[str, Any] = {}
    for scope, path in archives:
        scopes.setdefault(scope, rt.ParameterIndex()).load(path)
    served = [index.create_provider(scope=scope) for scope, index in scopes.items()]
    return [rt.create_io_parameters_module(instance, *served)] if served else []


def staged(rt: Any, device: Any, view: Any) -> Any:
    """Copy a result out of a GPU's memory, into a buffer that can be mapped."""
    source, done = view.get_buffer(), device.create_semaphore(0)
    buffer = device.allocator.allocate_buffer(
        memory_type=int(rt.MemoryType.HOST_LOCAL | rt.MemoryType.DEVICE_VISIBLE),
        allowed_usage=int(rt.BufferUsage.TRANSFER_TARGET | rt.BufferUsage.MAPPING_SCOPED),
        allocation_size=source.byte_length(),
    )
    fences = [rt.HalFence.create_at(done, value) for value in (0, 1)]
    device.queue_copy(source, buffer, wait_semaphores=fences[0], signal_semaphores=fences[1])
    fences[1].wait()
    return buffer


def serve(rt: Any, np: Any, opened: Any, reply: Any) -> None:
    on_gpu = opened["driver"].startswith("vulkan")
    if on_gpu:  # which takes a module's constants only from whole pages
        config = rt.Config(device=rt.get_device(opened["driver"]))
        module = rt.VmModule.mmap(config.vm_instance, opened["module"])
    else:
        config = rt.Config(opened["driver"].partition(":")[0])
        with open(opened["module"], "rb") as file:  # noqa: PTH123
            module = rt.VmModule.copy_buffer(config.vm_instance, file.read())
    hal = rt.create_hal_module(config.vm_instance, config.device)
    weights = providers(rt, config.vm_instance, opened["archives"])
    context = rt.VmContext(config.vm_instance, [*weights, hal, module])
    functions = {name: module.lookup_function(name) for name in opened["functions"]}
    for name, function in functions.items():
        if function is None:
            raise LookupError(f"the module has no function {name}")
    device, usage = config.device, rt.BufferUsage.DEFAULT | rt.BufferUsage.MAPPING
    allocate, memory = device.allocator.allocate_buffer_copy, rt.MemoryType.DEVICE_LOCAL
    tensors = os.fdopen(int(sys.argv[2]), "r+b", buffering=0)
    reply({"ready": True})

    def invoke(function: Any, arguments: list[Any], call: int, last: bool, echo: bool) -> list[Any]:
        inputs, outputs = rt.VmVariantList(len(arguments)), rt.VmVariantList(1)
        views = [
            allocate(memory_type=memory, allowed_usage=usage, device=device,
                     buffer=stack[call % len(stack), ...], element_type=element)
            for stack, element in arguments
        ]  # fmt: skip
        if last:
            arguments.clear()  # a large tensor need not be held twice
        for view in views:
            inputs.push_ref(view)
        context.invoke(function, inputs, outputs)
        results = [outputs.get_as_object(i, rt.HalBufferView) for i in range(len(outputs))]
        return results + views if echo else results

    def bits_of(view: Any) -> Any:
        storage = np.dtype(f"u{(int(view.element_type) & 0xFF) // 8}")
        shape = view.shape
        if max(shape, default=0) >= 2**63:  # the runtime keeps extents unsigned
            os.write(2, b"error: a result has a negative extent\n")
            os._exit(1)
        if not all(shape):
            return np.empty(shape, storage)
        return (staged(rt, device, view) if on_gpu else view).map().asarray(shape, storage)

    while "arguments" in (request := receive()):
        function, calls, arguments = functions[request["function"]], request["calls"], []
        tensors.seek(0)
        for given in request["arguments"]:
            shape = given["shape"]  # a tensor that all calls share is sent once
            stack = np.fromfile(tensors, given["storage"], math.prod(shape)).reshape(shape)
            arguments.append((stack, getattr(rt.HalElementType, ELEMENT_TYPES[given["type"]])))
            del stack
        for call in range(calls):
            results = invoke(function, arguments, call, call + 1 == calls, request["echo"])
            values = [bits_of(result)[None] for result in results]
            if not call:
                stacks = values if calls == 1 else [np.repeat(v, calls, axis=0) for v in values]
            else:
                for stack, value in zip(stacks, values):  # noqa: B905
                    stack[call] = value.reshape(stack.shape[1:])
        tensors.seek(0)
        for stack in stacks:
            stack.tofile(tensors)
        types = [{"shape": list(r.shape), "type": type_name(int(r.element_type))} for r in results]
        reply({"results": types})


def main() -> None:
    replies = os.dup(1)
    os.dup2(2, 1)  # whatever a kernel prints must not be taken for a reply

    def reply(message: Any) -> None:
        os.write(replies, json.dumps(message).encode() + b"\n")

    sys.path.insert(0, sys.argv[1])
    import iree.runtime as rt
    import numpy as np

    reply({"ready": True})
    while True:
        request = receive()
        if "module" not in request:
            continue  # meant for a child that has died, as we have said already
        if not (child := os.fork()):
            try:
                serve(rt, np, request, reply)
            except BaseException:
                traceback.print_exc(limit=0)
                sys.stderr.flush()
                os._exit(1)
            os._exit(0)
        reply({"exit": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])})


if __name__ == "__main__":
    main()
