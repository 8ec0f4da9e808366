"""Exports on the oldest onnxruntime that the docs name, which lacks some operators in float64."""

import json
import sys
from pathlib import Path

import numpy as np

from tests.environments import run_apart
from tests.shared import unavailable

OLDEST = ["onnxruntime==1.15.0", "numpy==1.26.4"]
JOBS = [
    {"params": {"kernel": "sigmoid", "gamma": 0.1, "probability": True}},
    {"params": {"kernel": "rbf", "multiclass": "ovr", "probability": True}},
    {"params": {"kernel": "laplacian"}, "transforms": {"size": "quantile", "day": "cycles"}},
    {"params": {"kernel": "poly"}, "task": "novelty", "transforms": {"size": "log"}},
    {"params": {"kernel": "linear"}, "task": "regression"},
]


def test_every_kernel_and_kind_of_column_gives_the_services_answers(local, tmp_path):
    if sys.version_info >= (3, 12):
        unavailable(f"{OLDEST[0]} needs Python 3.11")
    rows = [
        {"size": 1 + k % 3 + k / 30, "colour": "rgb"[k % 4 % 3], "day": f"1970-01-{k + 1:02}"}
        for k in range(30)
    ]
    sent = [*rows[:5], rows[5] | {"size": 1e5}, rows[6] | {"size": 0.01}]
    columns = {name: [[row[name]] for row in sent] for name in ("size", "colour")}
    columns["day"] = [[day] for day in range(len(sent))]
    expected = {}
    for number, job in enumerate(JOBS):
        labels = {} if job.get("task") == "novelty" else {"y": [1, 2, 3] * 10}
        model, path = local.train({"X": rows, **labels}, **job), tmp_path / f"{number}.onnx"
        path.write_bytes(local.get(f"{model}/export?format=onnx&input_type=float64").content)
        include = ["scores", "probabilities"][: 1 + job["params"].get("probability", False)]
        expected[path.name] = local.predict(model, sent, *include)
    runner, given = Path(__file__).with_name("onnx_runner.py"), dict.fromkeys(expected, columns)
    found = json.loads(run_apart(tmp_path, OLDEST, runner, json.dumps(given)))
    assert found.keys() == expected.keys()
    for name, outputs in found.items():
        outputs["predictions"] = outputs.pop("prediction")
        for output, values in outputs.items():
            np.testing.assert_allclose(values, expected[name][output], 1e-9, 1e-9, err_msg=name)
