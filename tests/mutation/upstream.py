"""Plants the chosen fault in what mlir-opt reads for a compile.

python -m mutation.upstream MLIR_OPT FOLDER SOURCE FLAGS...
"""

import pickle
import subprocess
import sys
from pathlib import Path

from mutation.plant import fixed_switch, plant


def main(real, folder, letter, source, *flags):
    faults = pickle.loads(Path(folder, "faults").read_bytes())
    command = [real, source, "--linalg-generalize-named-ops"]
    generic = subprocess.run(command, capture_output=True, text=True)
    if generic.returncode == 0:
        mutated, planted = plant(generic.stdout, faults, fixed_switch(letter))
        Path(source).write_text(mutated)
        with Path(folder, "planted").open("a") as log:
            log.writelines(f"{number}\n" for number in planted)
    sys.exit(subprocess.run([real, source, *flags]).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
