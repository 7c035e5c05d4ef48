"""One compile with faults: stop IREE at executable-sources, rewrite the dispatches, and go on.

python -m mutation.compile IREE_COMPILE FAULTS LETTER SOURCE OUT FLAGS...

With an empty LETTER, the switch can be set in the compiled module.
"""

import functools
import pickle
import re
import subprocess
import sys
from pathlib import Path

from mutation.faults import LOUD
from mutation.plant import COPY, SWITCH, fixed_switch, plant

# The switch is the last byte of this word in the module, where iree-compile.sh sets it to a letter.
# A is the first fault, and a is that fault made loud. A volatile load hides it from the compiler.
_WORD = int.from_bytes(b"mutant=@", "little")
_WITH_SWITCH = f"""\
llvm.mlir.global internal @mutant({_WORD} : i64) : i64
FUNCTION
%switch_address = llvm.mlir.addressof @mutant : !llvm.ptr
%switch_word = llvm.load volatile %switch_address : !llvm.ptr -> i64
%switch_shift = arith.constant 56 : i64
%switch_byte = arith.shrui %switch_word, %switch_shift : i64
%switch_letter = arith.trunci %switch_byte : i64 to i32
%switch_mask = arith.constant 31 : i32
%switch_lower_case = arith.constant {ord("a")} : i32
{SWITCH} = arith.andi %switch_letter, %switch_mask : i32
{LOUD} = arith.cmpi uge, %switch_letter, %switch_lower_case : i32"""
_TO_GENERICS = (
    "--pass-pipeline=builtin.module(hal.executable(hal.executable.variant(builtin.module("
    "func.func(iree-codegen-decompose-softmax,linalg-generalize-named-ops)))))"
)
_TO_FLOW, _FROM_FLOW = "--compile-to=flow", "--compile-from=flow"
# The copy in front of a scan or a top-k lives on the stack.
_ROOMY = "--iree-llvmcpu-stack-allocation-limit=1048576"


def _run(*command, text=None):
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def _with_copy(flow, site):
    """The layers of a model share their executables, so the call that gets a fault needs a copy."""
    calls = list(re.finditer(rf"flow\.dispatch @(\S+)::@\S*{site.function}", flow))
    if len(calls) <= site.call:
        return flow
    call, name = calls[site.call], calls[site.call][1]
    flow = flow[: call.start()] + call[0].replace(name, name + COPY) + flow[call.end() :]
    start = flow.index(f"  flow.executable private @{name} ")
    original = flow[start : flow.index("\n  }\n", start) + 5]
    return flow[:start] + original.replace(name, name + COPY) + flow[start:]


def _volatile_switch(first_line):
    return _WITH_SWITCH.replace("FUNCTION", first_line)


def main(real, plan, letter, source, out, *flags):
    faults, opt = pickle.loads(Path(plan).read_bytes()), Path(real).with_name("iree-opt")
    later, text = [flag for flag in flags if flag != _FROM_FLOW], None
    if sites := {fault.site for fault in faults if fault.site.call is not None}:
        to_flow = [opt, source] if _FROM_FLOW in flags else [real, source, *flags, _TO_FLOW]
        text = functools.reduce(_with_copy, sites, _run(*to_flow))
        source, flags = "-", [*later, _FROM_FLOW]
    sources = _run(real, source, *flags, _ROOMY, "--compile-to=executable-sources", text=text)
    generic = _run(opt, _TO_GENERICS, text=sources)
    mutated, planted = plant(generic, faults, fixed_switch(letter) if letter else _volatile_switch)
    _run(real, "-", *later, "--compile-from=executable-sources", "-o", out, text=mutated)
    Path(f"{out}.planted").write_text("".join(f"{number}\n" for number in planted))


if __name__ == "__main__":
    main(*sys.argv[1:])
