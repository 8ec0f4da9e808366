"""Many rows: cells beside an exact fit and gradient boosting, two workers, and a search that
races."""

import contextlib
import tempfile
import time
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.harness import Table, as_parquet, megabytes, peak_memory, seconds, service
from tests.service import Deployment, Postgres, until
from tests.shared import shared

WAVES = {"scaling": "none", "params": {"C": 10, "gamma": 0.5}}
Rows = tuple[Any, np.ndarray]


def waves(rows: int, seed: int = 0) -> Rows:
    """An intricate boundary in six dimensions, with 3% of the labels flipped."""
    random = np.random.default_rng(seed)
    x = (X := random.normal(size=(rows, 6))).T
    height = (
        np.sin(2.5 * x[0]) * np.sin(2.5 * x[1]) + np.sin(2 * x[2] + x[3]) / 2 + 0.3 * x[4] * x[5]
    )
    return X, ((height > 0) ^ (random.random(rows) < 0.03)).astype(np.int8)


def flights(start: int, stop: int | None) -> Rows:
    frame = pl.read_csv(shared("data/tables/flights.csv.gz")).sample(
        fraction=1, shuffle=True, seed=0
    )
    return frame[start:stop].drop("late"), frame["late"][start:stop].to_numpy()


def _upload(deployment: Deployment, X: Any, y: np.ndarray) -> str:
    content = (
        as_parquet(X, y) if isinstance(X, np.ndarray) else X.with_columns(y=y).write_csv().encode()
    )
    return deployment.client.upload(content)["id"]


def _run(deployment: Deployment, dataset: str, **job: Any) -> tuple[str, float]:
    """The model's path, and the seconds from submission until it is stored."""
    began, ended = time.perf_counter(), deployment.client.submit(dataset, **job)
    while not ended["finished_at"]:
        ended = deployment.client.wait(ended)
    took, path = time.perf_counter() - began, f"/v1/models/{ended['model']}"
    if ended["error"] or deployment.client.read(path)["certificate"]["status"] != "optimal":
        raise RuntimeError(f"no optimum was certified: {ended}")
    return path, took


def _with_cells(job: dict[str, Any]) -> dict[str, Any]:
    return job | {"params": job["params"] | {"cells": "auto"}}


def _ours(train: Rows, test: Rows, job: dict[str, Any]) -> dict[str, str]:
    with service() as deployment:
        dataset, server = _upload(deployment, *train), deployment.processes[-1]
        with peak_memory([server, *server.children(recursive=True)]) as peak:
            path, took = _run(deployment, dataset, **job)
        accuracy = deployment.client.evaluate(path, _upload(deployment, *test))["metrics"][
            "accuracy"
        ]
    return {"Time": seconds(took), "Accuracy": f"{accuracy:.2%}", "Peak memory": megabytes(peak[0])}


def _boosting(train: Rows, test: Rows) -> dict[str, str]:
    def numbers(X: Any) -> Any:
        return (
            X
            if isinstance(X, np.ndarray)
            else X.with_columns(pl.col(pl.String).cast(pl.Categorical))
        )

    began = time.perf_counter()
    peer = HistGradientBoostingClassifier(max_iter=500, random_state=0).fit(
        numbers(train[0]), train[1]
    )
    return {
        "Time": seconds(time.perf_counter() - began),
        "Accuracy": f"{peer.score(numbers(test[0]), test[1]):.2%}",
    }


def cells() -> dict[str, Table]:
    rows, test = [], waves(100_000, seed=1)

    def add(data: str, train: Rows, model: str, figures: dict[str, str]) -> None:
        rows.append({"Data": f"{data}, {len(train[1]):,} rows", "Model": model} | figures)

    add("waves", train := waves(1_000_000), "Automatic", _ours(train, test, {}))
    add("waves", train, "RBF in cells", _ours(train, test, _with_cells(WAVES)))
    add("waves", train, "HistGradientBoosting", _boosting(train, test))
    add("waves", train := waves(3_000_000), "Automatic", _ours(train, test, {}))
    add("waves", train := waves(10_000_000), "Automatic", _ours(train, test, {}))
    train, test = flights(0, 300_000), flights(300_000, None)
    add("flights", train, "Automatic", _ours(train, test, {}))
    add("flights", train, "HistGradientBoosting", _boosting(train, test))
    return {"cells": rows}


def workers() -> dict[str, Table]:
    rows, found, probe = [], [], waves(100, seed=1)[0].tolist()
    with (
        contextlib.closing(Postgres()) as postgres,
        tempfile.TemporaryDirectory() as folder,
        Deployment(folder, postgres.new_database(), threads=1) as deployment,
    ):
        deployment.serve(workers=0)
        dataset = _upload(deployment, *waves(1_000_000))
        for count in (1, 2):
            deployment.start("worker")
            until(lambda count=count: deployment.live_workers() == count)
            path, took = _run(deployment, dataset, **_with_cells(WAVES))
            found.append((took, deployment.client.predict(path, probe, "scores")["scores"]))
            rows.append(
                {"Workers": str(count), "Time": seconds(took), "Ratio": f"{found[0][0] / took:.2f}"}
            )
    if found[0][1] != found[1][1]:
        raise RuntimeError("the two models differ")
    return {"workers": rows}


def race() -> dict[str, Table]:
    rows, test = [], flights(300_000, None)
    for count, how, settings in (
        (100_000, "Race", {}),
        (20_000, "Race", {}),
        (20_000, "All rows", {"race_rows": 10**9}),
    ):
        with service(**settings) as deployment:
            api = deployment.client
            path, took = _run(deployment, _upload(deployment, *flights(0, count)), search="auto")
            model, fresh = api.read(path), api.evaluate(path, _upload(deployment, *test))
        rows.append(
            {
                "Rows": f"{count:,}",
                "Search": how,
                "Time": seconds(took),
                "Time / final fit": f"{took / model['fit_seconds']:.1f}",
                "C, gamma": f"{model['params']['C']:g}, {model['params']['gamma']:g}",
                "Validation": f"{model['validation']['mean']:.2%}",
                "Other rows": f"{fresh['metrics'][model['validation']['metric']]:.2%}",
            }
        )
    return {"race": rows}
