"""Cross-validation of some candidates, with all preparation fitted inside each fold."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

import solver
from app.errors import InvalidInput, Refusal
from app.jobs.inputs import Inputs, prepare, settings_for
from app.jobs.schemas import Folds
from app.models.params import Params
from app.prediction import metrics
from app.preparation import Selection
from app.problems import Problem
from app.tables import Table
from app.worker.fitting import in_users_terms
from app.worker.messages import Order, Scored
from solver.arrays import Ints, Rows
from solver.folds import assign_folds
from solver.threads import Team
from solver.train import train

_CANDIDATE_SHARE = 0.25  # of the time limit, so that one slow candidate leaves time for others


@dataclass
class _Fold:
    inputs: Inputs
    held: Ints
    held_rows: Rows
    start: solver.WarmStart | None = None


def score(
    order: Order,
    table: Table,
    selection: Selection,
    resources: solver.Resources,
    poll: Callable[[], None],
) -> Iterator[Scored]:
    """`poll` raises if the work is no longer wanted."""
    deadline, request = time.monotonic() + order.seconds, order.request
    assert request.folds is not None
    share = _CANDIDATE_SHARE if request.search else 1.0
    allowance = share * request.time_limit * len(order.folds) / request.folds.folds
    folds = {
        number: _split(order, table, selection, request.folds, number) for number in order.folds
    }
    for trial in order.trials:
        began, params = time.monotonic(), request.params.changed(trial.params)
        until, scores = min(deadline, began + allowance), {}
        ending: dict[str, object] = {}

        def monitor(_: solver.Progress, until: float = until) -> bool:
            poll()
            if time.monotonic() > until:
                raise TimeoutError
            return True

        try:
            for number, fold in folds.items():
                scores[number] = _score_fold(order, selection, params, fold, resources, monitor)
        except TimeoutError:
            ending = {"status": "time_limit"}
        except Refusal as refusal:
            ending = {"status": "failed", "error": Problem.of(refusal)}
        yield Scored(trial.number, scores, time.monotonic() - began, ending)


def _split(order: Order, table: Table, selection: Selection, folds: Folds, number: int) -> _Fold:
    strata = selection.y if selection.classes else None
    own = assign_folds(len(selection.rows), strata, folds.folds, folds.seed) == number
    inputs = prepare(table, selection, order.request.params, np.flatnonzero(~own))
    return _Fold(inputs, np.flatnonzero(own), inputs.recipe.apply(table, selection.rows[own])[0])


def _score_fold(
    order: Order,
    selection: Selection,
    params: Params,
    fold: _Fold,
    resources: solver.Resources,
    monitor: Callable[[solver.Progress], bool],
) -> float:
    inputs, folds = fold.inputs, order.request.folds
    assert selection.y is not None
    assert folds is not None
    # Calibration would cost five more fits, and hardly moves a label.
    settings = replace(settings_for(order.request, params, selection, inputs), probability=False)
    with in_users_terms(inputs):
        result = train(inputs.data, settings, resources, monitor, fold.start)
    fold.start = solver.WarmStart(result.model, settings.C, rows=result.rows)

    prediction = result.model.predict(fold.held_rows, Team.of(resources.threads))
    truth = selection.y[fold.held]
    weights = np.ones(len(truth)) if selection.weights is None else selection.weights[fold.held]
    if inputs.present is None:
        found = metrics.for_regression(truth, prediction.values, weights)
    else:  # a class that this fold's training rows lack is numbered after the others
        absent = np.setdiff1d(np.arange(len(selection.classes or [])), inputs.present)
        numbers = np.argsort(np.append(inputs.present, absent))
        found = metrics.for_classes(numbers[truth], prediction, len(inputs.present), weights)
    value = float(found.get(str(folds.metric), np.nan))
    if not np.isfinite(value):
        raise InvalidInput(
            "no-score", f"{folds.metric} has no value on a fold. Choose another metric."
        )
    return value
