"""The automatic job beside gradient boosting, on public tables, told only target and task."""

import json
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import widemargin
from benchmarks.harness import Table, seconds, service
from benchmarks.serving import beside_plain_route, plain_server
from tests.shared import shared

_BEST_COUNTED = 0.75  # of CatBoost's error, so that no one table decides the mean


SERVED = {"file": "bank_marketing.csv.gz", "target": "y", "task": "classification"}


def tables() -> list[dict[str, Any]]:
    return json.loads(shared("data/accuracy/index.json").read_text())


def parts_of(table: dict[str, Any]) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """The rows and targets to train on, and those to test on."""
    rows = pd.read_csv(shared(f"data/accuracy/{table['file']}"))
    cut, y = len(rows) - min(len(rows) // 4, 5000), rows.pop(table["target"])
    return (rows[: min(cut, 6000)], y[: min(cut, 6000)]), (rows[cut:], y[cut:])


def _ours(X: Any, y: Any, task: str, search: str | None = None) -> Callable[[Any], Any]:
    with warnings.catch_warnings(action="ignore"):
        model = widemargin.train(X, y, task=task, search=search)
    return model.predict if task == "regression" else model.probabilities


def _filled(X: Any) -> Any:
    return X.fillna(dict.fromkeys(X.select_dtypes(exclude="number"), ""))


def boosted(X: Any, y: Any, task: str) -> Any:
    import catboost

    words = [*X.select_dtypes(exclude="number")]
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    return kind(verbose=0, allow_writing_files=False, cat_features=words).fit(_filled(X), y)


def _catboost(X: Any, y: Any, task: str) -> Callable[[Any], Any]:
    model = boosted(X, y, task)
    answer = model.predict if task == "regression" else model.predict_proba
    return lambda rows: answer(_filled(rows))


def _lightgbm(X: Any, y: Any, task: str) -> Callable[[Any], Any]:
    import lightgbm

    types = {name: X[name].astype("category").dtype for name in X.select_dtypes(exclude="number")}
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    model = kind(verbose=-1).fit(X.astype(types), y)
    answer = model.predict if task == "regression" else model.predict_proba
    return lambda rows: answer(rows.astype(types))


def _measure(fit: Any, table: dict[str, Any]) -> tuple[float, float, float]:
    """The error, the log loss and the seconds."""
    (X, y), (rows, truth) = parts_of(table)
    began = time.perf_counter()
    answer = fit(X, y, table["task"])
    took = time.perf_counter() - began
    with warnings.catch_warnings(action="ignore"):
        found, classes = np.asarray(answer(rows), float), np.unique(y)
    if table["task"] == "regression":
        return float(np.sqrt(np.mean((found - truth) ** 2))), np.nan, took
    error = np.mean(classes[found.argmax(axis=1)] != truth)
    if len(classes) == 2:
        error = 1 - roc_auc_score(truth, found[:, 1])
    return error, log_loss(truth, found), took


def accuracy() -> dict[str, Table]:
    widemargin.train([[0], [1]], [0, 1])  # loads the compiled loops
    rows, ratios = [], []
    for table in tables():
        peer, ours, light = (
            np.array(_measure(fit, table)) for fit in (_catboost, _ours, _lightgbm)
        )
        ratios.append([ours[0] / peer[0], light[0] / peer[0], *(ours / peer)[1:]])
        rows.append(_row(table["file"].partition(".")[0], ratios[-1], seconds(ours[2])))
    counted = np.maximum(ratios, [*[_BEST_COUNTED] * 3, 0])
    return {
        "accuracy": [*rows, _row("**Geometric mean**", np.exp(np.nanmean(np.log(counted), 0)), "")]
    }


def searched() -> dict[str, Table]:
    fits = partial(_ours, search="auto"), _catboost
    ours, peer = np.array([[_measure(fit, table) for table in tables()] for fit in fits])
    error, _, took = np.exp(np.log(np.maximum(ours / peer, [_BEST_COUNTED, 0, 0])).mean(axis=0))
    return {"searched": [{'Error with `"search": "auto"`': f"{error:.2f}", "Time": f"{took:.1f}"}]}


def automatic_serving() -> dict[str, Table]:
    (X, y), (rows, _) = parts_of(SERVED)
    body = json.dumps({"X": json.loads(rows.dropna()[:1].to_json(orient="values"))})
    with service() as deployment, plain_server("boosting") as plain:
        dataset = deployment.client.upload(X.assign(y=y).to_csv(index=False).encode())["id"]
        url = f"{deployment.url}{deployment.client.train(dataset=dataset)}/predict"
        return {"automatic-serving": [beside_plain_route(url, plain, body, deployment.folder)]}


def _row(name: str, ratios: Any, took: str) -> dict[str, str]:
    titles = "Our error", "LightGBM's error", "Our log loss", "Our time"
    shown = ["" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in ratios]
    return {"Table": name, **dict(zip(titles, shown, strict=True)), "Whole job": took}
