"""The automatic job beside gradient boosting, on public tables, told only target and task."""

import json
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import widemargin
from benchmarks.harness import Table, seconds
from tests.shared import shared

_BEST_COUNTED = 0.75  # of CatBoost's error, so that no one table decides the mean


def _ours(X: Any, y: Any, task: str) -> Callable[[Any], Any]:
    with warnings.catch_warnings(action="ignore"):
        model = widemargin.train(X, y, task=task)
    return model.predict if task == "regression" else model.probabilities


def _catboost(X: Any, y: Any, task: str) -> Callable[[Any], Any]:
    import catboost

    words = [*X.select_dtypes(exclude="number")]
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    model = kind(verbose=0, allow_writing_files=False, cat_features=words)
    model.fit(X.fillna(dict.fromkeys(words, "")), y)
    answer = model.predict if task == "regression" else model.predict_proba
    return lambda rows: answer(rows.fillna(dict.fromkeys(words, "")))


def _lightgbm(X: Any, y: Any, task: str) -> Callable[[Any], Any]:
    import lightgbm

    types = {name: X[name].astype("category").dtype for name in X.select_dtypes(exclude="number")}
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    model = kind(verbose=-1).fit(X.astype(types), y)
    answer = model.predict if task == "regression" else model.predict_proba
    return lambda rows: answer(rows.astype(types))


def _measure(fit: Any, table: dict[str, Any]) -> tuple[float, float, float]:
    """The error, the log loss and the seconds."""
    rows = pd.read_csv(shared(f"data/accuracy/{table['file']}"))
    cut, y = len(rows) - min(len(rows) // 4, 5000), rows.pop(table["target"])
    began = time.perf_counter()
    answer = fit(rows[: min(cut, 6000)], y[: min(cut, 6000)], table["task"])
    took = time.perf_counter() - began
    with warnings.catch_warnings(action="ignore"):
        found, truth, classes = np.asarray(answer(rows[cut:]), float), y[cut:], np.unique(y)
    if table["task"] == "regression":
        return float(np.sqrt(np.mean((found - truth) ** 2))), np.nan, took
    error = np.mean(classes[found.argmax(axis=1)] != truth)
    if len(classes) == 2:
        error = 1 - roc_auc_score(truth, found[:, 1])
    return error, log_loss(truth, found), took


def accuracy() -> dict[str, Table]:
    widemargin.train([[0], [1]], [0, 1])  # loads the compiled loops
    rows, ratios = [], []
    for table in json.loads(shared("data/accuracy/index.json").read_text()):
        ours, peer, light = (_measure(fit, table) for fit in (_ours, _catboost, _lightgbm))
        ratios.append([ours[0] / peer[0], light[0] / peer[0], ours[1] / peer[1], ours[2] / peer[2]])
        rows.append(_row(table["file"].partition(".")[0], ratios[-1], seconds(ours[2])))
    counted = np.maximum(ratios, [_BEST_COUNTED, _BEST_COUNTED, _BEST_COUNTED, 0])
    return {
        "accuracy": [*rows, _row("**Geometric mean**", np.exp(np.nanmean(np.log(counted), 0)), "")]
    }


def _row(name: str, ratios: Any, took: str) -> dict[str, str]:
    titles = "Our error", "LightGBM's error", "Our log loss", "Our time"
    shown = ["" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in ratios]
    return {"Table": name, **dict(zip(titles, shown, strict=True)), "Whole job": took}
