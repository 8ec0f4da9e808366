"""A program written against the first release. It prints its results as JSON.

It shows that such programs keep working, so what is here must never be adapted to newer code.
"""

import asyncio
import dataclasses
import json
import math
import tempfile

import httpx
import numpy as np
from scipy import sparse

import solver
from app.config import Config
from app.main import create_app
from app.startup import open_database
from solver import Certificate, Data, Kernel, Resources, Settings, WarmStart
from solver.train import train

X = np.sin(np.arange(120.0).reshape(40, 3) ** 1.5) * [1, 3, 5]
NEW = X[:4] + 0.25
TWO, THREE = (X[:, 0] + X[:, 1] / 3 > 0).astype(np.int64), np.digitize(X[:, 2], [-2, 2])
LINEAR = Kernel("linear")
PROBLEMS = {
    "default": (Data(X, TWO), {}),
    "hard": (Data(X, TWO), {"kernel": LINEAR, "C": math.inf, "solver": "qp"}),
    "classes": (Data(X, THREE), {"kernel": Kernel("poly", 0.5, 2, 1.0), "scaling": "minmax"}),
    "probability": (Data(X, THREE), {"probability": True, "class_weights": "balanced"}),
    "weighted": (Data(X, TWO, 1.0 + THREE), {"nu": 0.3, "solver": "smo"}),
    "sparse": (Data(sparse.csr_array(X * (X > 0)), TWO), {"kernel": LINEAR, "C": 2.0}),
    "regression": (Data(X, X[:, 0] * 9), {"task": "regression", "kernel": Kernel("laplacian")}),
    "novelty": (Data(X), {"task": "novelty", "nu": 0.2}),
}


def summary(fit):
    model, proof = fit.model, fit.certificate
    prediction = model.predict(NEW)
    weights, biases = model.in_user_units()
    order = np.lexsort((fit.support.vector, fit.support.boundary))  # none is promised in a boundary
    rebuilt = dataclasses.replace(fit, boundaries=list(fit.boundaries))
    return {
        "prediction": dataclasses.asdict(prediction),
        "pair_scores": model.pair_scores(NEW),
        "kernel_values": model.kernel_values(NEW[:1]),
        "weights": None if weights is None else weights.toarray(),
        "biases": biases,
        "model": [model.task, model.classes, model.width, model.kernel.gamma],
        "settings": dataclasses.asdict(fit.settings),
        "rows": fit.rows,
        "support": {name: each[order] for name, each in dataclasses.asdict(fit.support).items()},
        "proof": [proof.status, proof.primal, proof.dual, rebuilt.certificate.dual],
        "sum": Certificate.of_all([each.certificate for each in fit.boundaries]).dual,
        "boundaries": [[each.norm, each.min_margin, each.epsilon] for each in fit.boundaries],
        "calibrations": sorted(fit.calibrations),
    }


def use_solver():
    results = {}
    for name, (data, options) in PROBLEMS.items():
        settings = Settings(tol=1e-9, **options)
        warnings = [code for code, _ in solver.check(data, settings, Resources())]
        results[name] = summary(train(data, settings)) | {"warnings": warnings}

    data, seen = Data(X, TWO), []
    first = train(data, Settings())
    settings = Settings("classification", Kernel("rbf"), 4.0, tol=1e-9)
    start = WarmStart(first.model, 1.0, first.rows)
    second = train(data, settings, Resources(1, 1 << 30), lambda p: not seen.append(p), start)
    results["warm"] = summary(second) | {"done": [seen[-1].boundaries_done, seen[-1].boundaries]}
    try:
        train(
            Data(np.array([[0.0], [1], [2]]), np.array([0, 1, 0])),
            Settings(kernel=LINEAR, C=math.inf),
        )
    except solver.NotSeparable as error:
        results["inseparable"] = error.rows
    try:
        solver.check(data, Settings(nu=0.999), Resources())
    except solver.InvalidProblem as error:
        results["invalid"] = error.code
    return results


async def use_app(folder):
    config = Config(database_url=f"sqlite:///{folder}/own.db", max_rows=3)
    transport = httpx.ASGITransport(create_app(config, open_database(config)))
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as api:
        stored = await api.post("/v1/datasets?name=few", content=b"a,y\n1,p\n2,q\n")
        rows = await api.get("/v1/datasets/few/rows")
        refused = await api.post("/v1/datasets", content=b"a,y\n1,p\n2,q\n3,p\n4,q\n")
        job = await api.post("/v1/jobs", json={"dataset": "few", "model": "few"})
    return {
        "statuses": [each.status_code for each in (stored, rows, refused, job)],
        "rows": rows.json(),
        "refused": refused.json()["type"],
        "job": job.json()["status"],
    }


def results():
    with tempfile.TemporaryDirectory() as folder:
        found = {"solver": use_solver(), "app": asyncio.run(use_app(folder))}
    return json.loads(json.dumps(found, default=lambda array: array.tolist()))


if __name__ == "__main__":
    print(json.dumps(results()))
