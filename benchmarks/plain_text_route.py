"""The peer for serving text: scikit-learn's pipeline behind a plain FastAPI route."""

from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.text import peer, tickets

model = peer().fit(*tickets("train"))
app = FastAPI()


class Rows(BaseModel):
    X: list[list[str]]


@app.post("/threaded")
def threaded(rows: Rows) -> dict[str, list[str]]:
    return {"predictions": model.predict([row[0] for row in rows.X]).tolist()}


@app.post("/inline")
async def inline(rows: Rows) -> dict[str, list[str]]:
    return threaded(rows)
