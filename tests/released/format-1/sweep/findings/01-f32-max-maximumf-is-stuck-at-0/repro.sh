#!/bin/sh
# Takes iree-compile, iree-run-module and a python3 with numpy from PATH.
# Exits 0 if the fault is gone, 1 if it shows, and 125 if some other step fails.
here=$(cd -- "$(dirname -- "$0")" && pwd) && cd "$here" || exit 125
for tool in iree-compile iree-run-module; do
  command -v "$tool" >/dev/null || { echo "$tool is not on PATH" >&2; exit 125; }
done
out=$(mktemp -d) || exit 125
trap 'rm -rf "$out"' EXIT

set -- --iree-hal-target-backends=llvm-cpu \
  --iree-llvmcpu-target-cpu=x86-64-v3
iree-compile case.mlir "$@" -o "$out/case.vmfb" || exit 125
[ -s "$out/case.vmfb" ] || exit 125

iree-run-module --device=local-sync --module="$out/case.vmfb" \
  --function=f \
  --input=@input0.npy \
  --output=@"$out/output0.npy" \
  || exit 125
python3 -B -c "import numpy" || exit 125
python3 -B compare.py "$out"
