"""One service for many: small jobs behind a large one, costly requests, and the cache's count."""

import gc
import json
import tempfile
import time
import tracemalloc
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from app.db import workspaces
from app.db.engine import connect
from app.models.cache import ModelCache
from benchmarks.bounds import cost, row
from benchmarks.cells import waves
from benchmarks.harness import Table, as_parquet, seconds, service
from tests.operations import extremes
from tests.service import Deployment, until


def _small_work(api: Any) -> list[float]:
    X, y = waves(100)
    rows, began = {"X": X.tolist(), "y": y.tolist()}, time.perf_counter()
    path, trained = api.train(rows, validation={}), time.perf_counter()
    if not api.wait(api.ok("POST", f"{path}/batches", json={"dataset": rows}))["output"]:
        raise RuntimeError("the batch failed")
    return [trained - began, time.perf_counter() - trained]


def turns() -> dict[str, Table]:
    rows, content = [], as_parquet(*waves(10_000_000))
    for workers in (1, 2):
        with service(workers) as deployment:
            api = deployment.client
            usual, job = _small_work(api), api.submit(api.upload(content)["id"])
            progress, behind = partial(api.read, f"/v1/jobs/{job['id']}"), []
            until(lambda progress=progress: progress()["started_at"])
            while (progress()["progress"]["cells_done"] or 0) < 50:
                behind.append(_small_work(api))
                time.sleep(2)
            api.ok("POST", f"/v1/jobs/{job['id']}/cancel")
        figures = zip(("A validated job", "A batch"), usual, np.transpose(behind), strict=True)
        rows += [
            {"Workers": str(workers), "Work": name, "Alone": seconds(alone)}
            | {"Behind it, median": seconds(np.median(each)), "Slowest": seconds(each.max())}
            for name, alone, each in figures
        ]
    return {"turns": rows}


def _shops(count: int, seed: int) -> bytes:
    random = np.random.default_rng(seed)
    shop, a = random.integers(count // 20, size=count), random.normal(size=count)
    y = a + shop % 3 + random.normal(size=count) > 1
    return pl.DataFrame({"shop": [f"s{k}" for k in shop], "a": a, "y": y}).write_csv().encode()


def _models(api: Any) -> dict[str, str]:
    def on(content: Any, **job: Any) -> str:
        return api.train(api.upload(content)["id"], **job)

    centres, some = np.random.default_rng(0).normal(size=(500, 2)), as_parquet(*waves(20_000))
    many = {"X": centres.repeat(2, axis=0).tolist(), "y": [at // 2 for at in range(1000)]}
    return {
        "Text": on("text/banking77.train.csv.gz", target="category", validation=False),
        "500 classes": api.train(many, params={"kernel": "rbf"}),
        "Automatic": on("accuracy/bank_marketing.csv.gz", target="y"),
        "RBF": on(some, params={"kernel": "rbf"}),
        "RBF in cells": on(some, params={"kernel": "rbf", "cells": 2000}),
        "Linear, 5,000 categories": on(
            _shops(100_000, 0), columns=["shop", "a"], params={"kernel": "linear"}
        ),
    }


def _counted(deployment: Deployment, kind: str, path: str) -> dict[str, str]:
    def load() -> Any:
        cache = ModelCache(connect(deployment.database_url), 1 << 40)
        with workspaces.inside(workspaces.DEFAULT):
            return cache.get(path.rpartition("/")[2])

    load()  # so that imports and compiled loops do not count
    tracemalloc.start()
    model = load()
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    sizes = {"Counted": f"{model.bytes / 1e6:.1f} MB", "Allocated": f"{held / 1e6:.1f} MB"}
    return {"Model": kind} | sizes | {"Ratio": f"{model.bytes / held:.2f}"}


def requests() -> dict[str, Table]:
    with tempfile.TemporaryDirectory() as folder, Deployment(folder) as own:
        server, api = own.serve(), own.client
        models = _models(api)
        text, many = models["Text"], models["500 classes"]
        wide = api.train(api.upload(b"1 1:1 10000000:1\n-1 1:-1 2:1\n")["id"], params={"C": 1})
        letters = np.random.default_rng(0).integers(97, 123, 8_800_000, np.uint8).tobytes().decode()
        words = " ".join(letters[at : at + 7] for at in range(0, len(letters), 8))
        points = {"X": np.random.default_rng(1).normal(size=(50_000, 2)).round(1).tolist()}
        cases = {
            "One text with no spaces": (f"{text}/predict", {"X": [[letters[:5_000_000]]]}),
            "Forty such texts": (
                f"{text}/predict",
                {"X": [[letters[k * 200_000 :][:200_000]] for k in range(40)]},
            ),
            "A long text to explain": (f"{text}/explain", {"X": [[words]], "by": "columns"}),
            "50,000 rows, 500 classes": (f"{many}/predict", points),
            "The same with scores": (f"{many}/predict?include=scores", points),
            "ONNX with the feature 10,000,000": (f"{wide}/export?format=onnx", None),
        }
        for count in (10_000, 100_000):
            first, second, new = (api.upload(_shops(count, seed))["id"] for seed in range(3))
            job = {"columns": ["shop", "a"], "params": {"kernel": "linear"}}
            pair = [api.train(each, **job).rpartition("/")[2] for each in (first, second)]
            name = f"A comparison on {count:,} rows, {count // 20:,} categories"
            cases[name] = "/v1/comparisons", {"models": pair, "dataset": new}
        for path in (text, many, wide):
            api.get(f"{path}/ping")
        extremes.cap(server)
        rows = []
        for name, (route, body) in cases.items():
            replies, content = [], body and json.dumps(body)
            send = partial(api.request, "POST" if body else "GET", route, content=content)
            spent = cost(server, lambda send=send, replies=replies: replies.append(send()))
            answer = {200: "Answered", 422: "Refused"}[replies[0].status_code]
            rows.append(row(name, len(content or ""), answer, spent))
        counts = [_counted(own, *each) for each in models.items()]
    return {"requests": rows, "cache": counts}
