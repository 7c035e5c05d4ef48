"""The projects to which a fault can belong, and where each takes reports."""

TRACKERS = {
    "IREE": "https://github.com/iree-org/iree/issues",
    "torch-mlir": "https://github.com/llvm/torch-mlir/issues",
    "StableHLO": "https://github.com/openxla/stablehlo/issues",
    "LLVM": "https://github.com/llvm/llvm-project/issues",
}
# How the names of their ops and passes begin. IREE keeps copies and passes of its own for some.
_BEGINNINGS = {
    "IREE": ("iree-", "torch-iree-"),
    "torch-mlir": ("onnx.", "torch", "convert-torch-", "tm-tensor"),
    "StableHLO": ("stablehlo", "chlo", "vhlo"),
}


def project_of(name: str) -> str:
    """Name the project that owns a pass, or that imports a front end's op."""
    return next((own for own, starts in _BEGINNINGS.items() if name.startswith(starts)), "LLVM")
