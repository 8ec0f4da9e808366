"""The peer for serving: a plain FastAPI route over scikit-learn, written both usual ways."""

from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.svm import SVC

from benchmarks.workloads import KERNEL

workload = KERNEL[1]
model = SVC(C=workload.C, gamma=workload.gamma, cache_size=4000).fit(*workload.load())
app = FastAPI()


class Rows(BaseModel):
    X: list[list[float]]


@app.post("/threaded")
def threaded(rows: Rows) -> dict[str, list[float]]:
    return {"predictions": model.predict(rows.X).tolist()}


@app.post("/inline")
async def inline(rows: Rows) -> dict[str, list[float]]:
    return threaded(rows)
