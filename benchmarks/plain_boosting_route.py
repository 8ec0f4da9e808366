"""The peer for serving an automatic model: a plain FastAPI route over CatBoost."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.accuracy import SERVED, boosted, parts_of

model = boosted(*parts_of(SERVED)[0], SERVED["task"])
app = FastAPI()


class Rows(BaseModel):
    X: list[list[Any]]


@app.post("/threaded")
def threaded(rows: Rows) -> dict[str, list[Any]]:
    return {"predictions": model.predict(rows.X).tolist()}


@app.post("/inline")
async def inline(rows: Rows) -> dict[str, list[Any]]:
    return threaded(rows)
