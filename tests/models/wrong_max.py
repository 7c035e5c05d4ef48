"""An iree-compile in which the max of a model's fourth softmax starts from 200, and not from -inf.

python wrong_max.py IREE_COMPILE SOURCE FLAGS... -o OUT
"""

import re
import subprocess
import sys
from pathlib import Path

LAYER = 3
SOFTMAX = r"(?P<y>%\w+) = linalg\.softmax dimension\(1\) ins\((?P<x>%\w+) .* outs\((?P<to>%\w+) .*"
WRONG = r"""%c0_ = arith.constant 0 : index
%rows = tensor.dim \g<x>, %c0_ : tensor<?x?xf32>
%row = tensor.empty(%rows) : tensor<?xf32>
%start = arith.constant 200.0 : f32
%zero = arith.constant 0.0 : f32
%starts = linalg.fill ins(%start : f32) outs(%row : tensor<?xf32>) -> tensor<?xf32>
%zeros = linalg.fill ins(%zero : f32) outs(%row : tensor<?xf32>) -> tensor<?xf32>
%max = linalg.reduce { arith.maximumf } ins(\g<x> : tensor<?x?xf32>) outs(%starts : tensor<?xf32>)
  dimensions = [1]
%sum = linalg.generic {indexing_maps = [ALL, ROW, ROW], iterator_types = ["parallel", "reduction"]}
  ins(\g<x>, %max : tensor<?x?xf32>, tensor<?xf32>) outs(%zeros : tensor<?xf32>) {
^bb0(%a: f32, %m: f32, %s: f32):
  %d = arith.subf %a, %m : f32
  %e = math.exp %d : f32
  %t = arith.addf %e, %s : f32
  linalg.yield %t : f32
} -> tensor<?xf32>
\g<y> = linalg.generic {indexing_maps = [ALL, ROW, ROW, ALL],
  iterator_types = ["parallel", "parallel"]}
  ins(\g<x>, %max, %sum : tensor<?x?xf32>, tensor<?xf32>, tensor<?xf32>)
  outs(\g<to> : tensor<?x?xf32>) {
^bb0(%a: f32, %m: f32, %s: f32, %unused: f32):
  %d = arith.subf %a, %m : f32
  %e = math.exp %d : f32
  %q = arith.divf %e, %s : f32
  linalg.yield %q : f32
} -> tensor<?x?xf32>""".replace("ALL", "affine_map<(i, j) -> (i, j)>").replace(
    "ROW", "affine_map<(i, j) -> (i)>"
)


def planted(flow):
    """All layers share one executable, so this layer gets a copy."""
    calls = list(re.finditer(r"flow\.dispatch @(\S+)::@\S*softmax", flow))
    if len(calls) <= LAYER:
        return flow
    call, name = calls[LAYER], calls[LAYER][1]
    flow = flow[: call.start()] + call[0].replace(name, f"{name}_copy") + flow[call.end() :]
    start = flow.index(f"  flow.executable private @{name} ")
    original = flow[start : flow.index("\n  }\n", start) + 5]
    copy = re.sub(SOFTMAX, WRONG, original.replace(name, f"{name}_copy"))
    return flow[:start] + copy + flow[start:]


def main(real, source, *flags):
    if any(flag.startswith("--compile-to") for flag in flags):
        return subprocess.call([real, source, *flags])
    flow, ours = Path(f"{flags[-1]}.flow.mlir"), [f for f in flags if f.startswith("--iree")]
    phase = "input" if "--compile-from=flow" in flags else "flow"
    if code := subprocess.call([real, source, *ours, f"--compile-to={phase}", "-o", flow]):
        return code
    flow.write_text(planted(flow.read_text()))
    rest = [flag for flag in flags if flag != "--compile-from=flow"]
    return subprocess.call([real, flow, "--compile-from=flow", *rest])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
