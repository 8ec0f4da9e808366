"""False alarms on held-out rows of the shared tables, wrong units found, and the check's cost."""

import gzip
import statistics
import time
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Table, job_for, service
from benchmarks.serving import load
from benchmarks.workloads import KERNEL
from solver.threads import ALONE
from widemargin.model.artifact import from_bytes
from widemargin.model.loaded import Loaded
from widemargin.prediction.answer import predict
from widemargin.prediction.reading import Reader
from widemargin.tables import Limits

_TABLES = {
    "penguins.csv": {"target": "species"},
    "titanic_train.csv": {"target": "Survived", "drop": ["PassengerId"]},
    "german.data": {"target": "x21"},
    "Raisin_Dataset.xlsx": {"target": "Class"},
    "winequality-red.csv": {"target": "quality"},
    "bank-additional.csv.gz": {"target": "y"},
    "adult.data.gz": {"target": "x15"},
    "cal_housing.data.gz": {"target": "x9", "task": "regression"},
    "flights.csv.gz": {},
    "mnist_test.csv.gz": {"target": "x1"},
}
_MOST_ROWS, _MOST_COLUMNS = 20_000, 20


def _table(api: Any, name: str, job: dict[str, Any]) -> dict[str, str]:
    whole = api.upload(f"tables/{name}")["id"]
    frame = pl.read_parquet(api.get(f"/v1/datasets/{whole}/file?format=parquet").content)
    frame = frame.sample(min(frame.height, _MOST_ROWS), shuffle=True, seed=0)
    training, fresh = frame[: frame.height * 3 // 4], frame[frame.height * 3 // 4 :]
    job = {"target": frame.columns[-1]} | job
    model = api.train(api.upload(training.write_csv().encode())["id"], **job)

    def flagged(rows: pl.DataFrame) -> list[list[str]]:
        content = gzip.compress(rows.write_csv().encode(), 1)
        return api.ok("POST", f"{model}/predict?include=unfamiliar", content=content)["unfamiliar"]

    inputs = api.read(f"{model}/inputs", limit=1000)["items"]
    numbers = [each["name"] for each in inputs if each["type"] == "number"]
    found: dict[float, list[bool]] = {100: [], 0.01: []}
    for column in numbers[:: 1 + len(numbers) // _MOST_COLUMNS]:
        for factor, named in found.items():
            if (rows := fresh[:500].filter(pl.col(column) != 0)).height:
                wrong = rows.with_columns(pl.col(column) * factor)
                named += [column in each for each in flagged(wrong)]
    dataset = api.upload(fresh.write_csv().encode())["id"]
    drift = api.ok("POST", f"{model}/drift", json={"dataset": dataset})["items"]
    return {
        "Table": name.partition(".")[0],
        "Held-out rows": f"{fresh.height:,}",
        "Called unfamiliar": f"{np.mean([*map(bool, flagged(fresh))]):.2%}",
        "Columns called drifted": str(sum(each["drifted"] for each in drift)),
        "Named at × 100": f"{np.mean(found[100]):.1%}",
        "Named at / 100": f"{np.mean(found[0.01]):.1%}",
    }


def _cost(deployment: Any) -> Table:
    """Too small to resolve over HTTP, so it is timed in this process, and set against a request."""
    api, row = deployment.client, KERNEL[1].load()[0][:1].tolist()
    path = api.train(**job_for(deployment, KERNEL[1]))
    artifact = from_bytes(api.get(f"{path}/export?format=native").content)
    batch = Reader(artifact.recipe, Limits()).rows(row)

    def each(model: Loaded) -> float:
        began = time.perf_counter()
        for _ in range(2000):
            predict(model, batch, ALONE)
        return (time.perf_counter() - began) / 2000

    pair = [Loaded("m", own) for own in (artifact, replace(artifact, profile=None))]
    check = statistics.median(each(pair[0]) - each(pair[1]) for _ in range(9))
    url, body = f"{deployment.url}{path}/predict", f'{{"X": {row}}}'
    request = 1 / statistics.median(load(url, body, deployment.folder)[0] for _ in range(3))
    return [
        {
            "A one-row request": f"{request * 1e6:.0f} µs",
            "The check": f"{check * 1e6:.1f} µs",
            "Share": f"{check / request:.1%}",
        }
    ]


def unfamiliar() -> dict[str, Table]:
    with service() as deployment:
        tables = [_table(deployment.client, name, job) for name, job in _TABLES.items()]
        return {"unfamiliar": tables, "unfamiliar-cost": _cost(deployment)}
