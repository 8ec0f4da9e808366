"""The peers for serving: plain FastAPI routes, each written both usual ways."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI
from pydantic import create_model
from sklearn.svm import SVC

from benchmarks import accuracy, text
from benchmarks.workloads import KERNEL


def _app(predict: Callable[[Any], Any], kind: Any) -> FastAPI:
    """FastAPI checks that each value and each answer is of this `kind`."""
    app, Rows = FastAPI(), create_model("Rows", X=(list[list[kind]], ...))

    @app.post("/threaded")
    def threaded(rows: Rows) -> dict[str, list[kind]]:
        return {"predictions": predict(rows.X).tolist()}

    @app.post("/inline")
    async def inline(rows: Rows) -> dict[str, list[kind]]:
        return threaded(rows)

    return app


def svm() -> FastAPI:
    workload = KERNEL[1]
    model = SVC(C=workload.C, gamma=workload.gamma, cache_size=4000).fit(*workload.load())
    return _app(model.predict, float)


def texts() -> FastAPI:
    model = text.peer().fit(*text.tickets("train"))
    return _app(lambda rows: model.predict([row[0] for row in rows]), str)


def boosting() -> FastAPI:
    table = accuracy.SERVED
    return _app(accuracy.boosted(*accuracy.parts_of(table)[0], table["task"]).predict, Any)
