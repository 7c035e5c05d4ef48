"""Lists what IREE's tools print when they lack something, or are not installed properly."""

from reducecheck.toolchain.fault import Diagnostics

DIAGNOSTICS = Diagnostics(
    "iree-compile",
    "iree-run-module",
    lacks={
        r"Unknown command line argument '(?!--iree-llvmcpu-target-cpu=)([^'=]+)": "has no flag {}",
        r"No (?:Unix )?linker tool found": "finds no system linker",
        r"createTargetMachine\(([\w-]+)\) failed": "was built without the architecture of {}",
        r"no driver '([\w-]+)' registered": "has no driver {}",
        r"target backend '(vulkan-spirv|vmvx)' not registered": "has no back end {}",
    },
    broken={
        r"target backend (?:'llvm-cpu' )?not registered"
        r"|line argument '--iree-llvmcpu-target-cpu=": (
            "iree-compile was built without the llvm-cpu back end"
        ),
        # 32256 and 32512 are the shell's 126 and 127, as wait() gives them.
        r"linker tool .* not found|command line returned exit code (?:32256|32512)": (
            "iree-compile cannot start its linker"
        ),
        r"VK_ERROR_(?:DEVICE_LOST|INITIALIZATION_FAILED|INCOMPATIBLE_DRIVER)": (
            "the Vulkan device is lost, or its driver does not start"
        ),
        r"(?:bytecode|Module \w+) version mismatch": "the runtime is not this compiler's",
    },
    causes=(r"\b((?:[A-Z]+_)*[A-Z]{4,}; [^;\n]*)",),  # a status of the runtime
)
