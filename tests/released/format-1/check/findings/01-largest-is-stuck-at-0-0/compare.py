"""Judges the outputs in the folder given against accepted.npz. Needs only numpy."""

import json
import sys
from pathlib import Path

import numpy as np
from accepted import load


def read(folder, described):
    path = Path(folder, described["file"])
    if path.suffix == ".npy":
        array = np.load(path)
        return array.view(f"i{array.itemsize}") if array.dtype.kind == "u" else array
    # bf16 is the upper half of an f32.
    return (np.fromfile(path, np.uint16).astype(np.uint32) << 16).view(np.float32)


def main(folder):
    here = Path(__file__).parent
    described = json.loads((here / "bundle.json").read_text())["outputs"]
    try:
        outputs = [read(folder, output) for output in described]
    except (OSError, ValueError, EOFError) as error:
        print(f"cannot read an output: {error}")
        return 125
    for number, (array, output) in enumerate(zip(outputs, described)):
        flat = output["dtype"] == "bf16" and array.size == np.prod(output["shape"])
        if not flat and list(array.shape) != output["shape"]:
            print(f"result {number} has shape {list(array.shape)}, not {output['shape']}")
            return 1
        outputs[number] = array.reshape(1, *output["shape"])
    count, rows = 0, {}
    for chunk in load(here / "accepted.npz"):
        if chunk.view not in rows:
            rows[chunk.view] = chunk.view.rows(outputs[chunk.view.result])
        actual = chunk.select(rows[chunk.view])
        wrong = np.argwhere(chunk.wrong(actual))
        for row, column in wrong[: max(0, 5 - count)]:
            where = f"result {chunk.view.result}, row {chunk.first_row + row}, element {column}"
            print(f"{where}: expected {chunk.expected[row, column]}, got {actual[row, column]}")
        count += len(wrong)
    print(f"{count} wrong" if count else "correct")
    return 1 if count else 0


sys.exit(main(sys.argv[1]))
