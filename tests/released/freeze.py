"""Writes the files that a released reducecheck leaves with its users. See README.md beside this.

Run it with that release importable, as in `PYTHONPATH=CHECKOUT/src python freeze.py FOLDER`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SUITE = """\
pattern = ["normal", "negative", "nan"]

[[grid]]
op = "max"
variant = ["maximumf", "maxnumf"]
dtype = ["f32", "f16"]
shape = ["5x37", "16x4:0"]
target = "x86-64-v3"
"""
KNOWN = """[[known]]
reason = "f16 maxnumf does not link"
kernels = "*.maxnumf.f16.*"
status = "compile-error"
symptoms = ["undefined symbol: fmaxf"]
since = "20240828.999"
"""
MODEL = """func.func @largest(%x: tensor<2x37xf32>) -> tensor<2xf32> {
  %y = arith.negf %x : tensor<2x37xf32>
  %init = arith.constant dense<0xFF800000> : tensor<2xf32>
  %r = linalg.reduce { arith.maximumf } ins(%y : tensor<2x37xf32>)
      outs(%init : tensor<2xf32>) dimensions = [1]
  return %r : tensor<2xf32>
}
"""
COMMANDS = (
    "sweep --suite suite.toml --known known.toml --iree 3.12.0 --out sweep --jobs 1",
    "check model.mlir --input 2x37xf32=1 --expected 2xf32=-1 --iree 3.12.0 --target x86-64-v3"
    " --out check",
    "bisect releases max.maximumf.f32.37.ax0 --from 3.12.0 --to 3.13.0 --out bisect",
)
# Made from the other files, and never read back.
DERIVED = ("compiled", "report.html", "junit.xml", "bisect.md", ".reducecheck-lock")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        for name, text in {"suite.toml": SUITE, "known.toml": KNOWN, "model.mlir": MODEL}.items():
            Path(work, name).write_text(text)
        for command in COMMANDS:
            done = subprocess.run([sys.executable, "-m", "reducecheck", *command.split()], cwd=work)
            assert done.returncode in (0, 1), command
        shutil.copytree(work, sys.argv[1], ignore=shutil.ignore_patterns(*DERIVED))
    # The linker names itself in its diagnostics, by a path in the home folder.
    for file in filter(Path.is_file, Path(sys.argv[1]).rglob("*")):
        file.write_bytes(file.read_bytes().replace(bytes(Path.home()), b"~"))
