"""Runs where another onnxruntime is installed. Prints each graph's outputs, as JSON."""

import json
import sys

import numpy as np
import onnxruntime

outputs = {}
for path, columns in json.loads(sys.argv[1]).items():
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    inputs = {
        each.name: np.array(columns[each.name], object if "string" in each.type else float)
        for each in session.get_inputs()
    }
    names = [each.name for each in session.get_outputs()]
    outputs[path] = {n: v.tolist() for n, v in zip(names, session.run(None, inputs), strict=True)}
print(json.dumps(outputs))
