"""How long an exact kernel fit will take, roughly, so that a long one is known at submission."""

import numpy as np

from solver import Settings
from solver.arrays import dense, stored_entries
from solver.inputs import fit_inputs
from solver.scaling import ColumnStatistics
from widemargin.errors import Notice
from widemargin.training.inputs import Inputs
from widemargin.training.request import TrainingRequest

# A fit costs about this much of one core for each row and support vector, and again for each 100
# values in a row. On the benchmark's sets and on waves, that is right within a factor of three.
_SECONDS_A_PAIR = 4e-9
_FEW_SECONDS, LONG_SECONDS = 10, 120
_NEIGHBOURS = 1000


def expected_seconds(
    request: TrainingRequest, inputs: Inputs, settings: Settings, candidates: int, threads: int
) -> float:
    """0 if they are few, or are not those of an exact kernel fit."""
    if settings.kernel.name in ("linear", "precomputed") or request.params.cells:
        return 0
    values = stored_entries(inputs.data.X) / len(inputs.rows)
    folds = request.folds.folds if request.folds else 0
    fits = 1 + (2 if request.search == "auto" else candidates) * max(0, folds - 1) ** 2 / max(
        1, folds
    )
    fits *= 3 if request.search and request.search != "auto" else 1  # nested folds
    fits *= 3 if settings.probability else 1
    seconds = _SECONDS_A_PAIR * fits * inputs.stands_for**2 * (1 + values / 100) / threads
    return seconds * _support_share(inputs, settings) if seconds > _FEW_SECONDS else 0


def long_job(request: TrainingRequest, rows: int, seconds: float) -> Notice:
    estimate = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
    detail = (
        f"An exact fit on {rows:,} rows will take very roughly {estimate}"
        f"{', which is past `time_limit`' if seconds > request.time_limit else ''}. With "
        '`"cells": "auto"` in `params`, the time grows only in step with the rows.'
    )
    return Notice(code="long-job", detail=detail)


def _support_share(inputs: Inputs, settings: Settings) -> float:
    """Rows whose nearest neighbour is of another class are the ones near a boundary."""
    if settings.nu is not None or settings.task != "classification":
        return settings.nu or 0.6
    some = slice(None, None, max(1, len(inputs.rows) // _NEIGHBOURS))
    X, y = (
        fit_inputs(ColumnStatistics(inputs.data), settings)[0].apply(inputs.data.X[some]),
        inputs.data.labels[some],
    )
    products = dense(X @ X.T)
    distances = products.diagonal() - 2 * products  # less each row's own squared length
    np.fill_diagonal(distances, np.inf)
    return float(np.clip(1.5 * np.mean(y[distances.argmin(axis=1)] != y), 0.03, 1))
