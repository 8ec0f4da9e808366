"""The last task of a job: fit on all rows, and wrap the model for storage."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import sqlalchemy as sa

import solver
from app.errors import InvalidInput, Notice, Refusal, notices
from app.jobs.inputs import Inputs, prepare, settings_for
from app.models import cache
from app.models import service as models
from app.models.artifact import Artifact, Evidence, to_bytes
from app.models.params import Params
from app.models.schemas import MOST_LISTED_FEATURES, Certificate, ModelFacts
from app.preparation import Selection
from app.preparation.matching import Vocabulary
from app.tables import Table
from app.tables.names import listing
from app.worker.messages import Fitted, Order
from solver.train import train

_WARNINGS = {
    "stationary": (
        "kernel-not-psd",
        "The kernel is not known to be positive semidefinite on these rows, so the model is a "
        "stationary point and no optimum is claimed. POST /v1/kernels/check tells more.",
    ),
    "time_limit": (
        "time-limit",
        "The time ran out, and this is the best model so far. Raise `time_limit`, and name this "
        "model in `warm_start` to go on from it.",
    ),
    "stalled": (
        "stalled",
        "Rounding kept the solver from `tol`. Scale the columns, use a lower `C` or a higher "
        "`nu`, or raise `tol`.",
    ),
    "own_scores": (
        "probabilities-not-held-out",
        "Some probabilities were fitted on training scores, and may be too confident. Holding rows "
        "out needs five of each class, and time for five more fits within `time_limit`.",
    ),
    "flat": (
        "flat-probabilities",
        "For some pair of classes, held-out scores were no better than chance, so its "
        "probabilities are just the classes' shares. Try `search`, or other columns.",
    ),
}


@contextmanager
def in_users_terms(inputs: Inputs) -> Iterator[None]:
    try:
        yield
    except solver.InvalidProblem as error:
        raise InvalidInput(error.code, error.detail) from error
    except solver.NotSeparable as error:
        rows = inputs.rows[error.rows].tolist()
        detail = (
            "With this kernel, no boundary that float64 can hold separates rows "
            f"{listing(rows, most=12)}. Check their labels, set `scaling` if the columns differ "
            'widely in size, or use `"margin": "soft"`.'
        )
        raise InvalidInput("not-separable", detail, rows=rows) from error


def fit(
    order: Order,
    table: Table,
    selection: Selection,
    database: sa.Engine,
    resources: solver.Resources,
    report: Callable[[solver.Progress], None],
) -> Fitted:
    deadline = time.monotonic() + order.seconds
    params, warnings = order.request.params.changed(order.params), list(order.warnings)
    inputs = prepare(table, selection, params)
    start = None
    if order.plan.warm_start:
        try:
            start = _warm_start(database, order.plan.warm_start, inputs, selection)
        except Refusal as refusal:
            detail = f"Started from nothing, since {order.plan.warm_start} does not fit. {refusal}"
            warnings.append(Notice(code="cold-start", detail=detail))

    def monitor(progress: solver.Progress) -> bool:
        report(progress)
        return time.monotonic() < deadline

    settings = settings_for(order.request, params, selection, inputs)
    with in_users_terms(inputs):
        result = train(inputs.data, settings, resources, monitor, start)
    outcomes = [result.certificate.status, *sorted(result.calibrations)]
    warnings += notices([_WARNINGS[each] for each in outcomes if each in _WARNINGS])

    recipe, used, rows = inputs.recipe, result.settings, inputs.rows[result.rows]
    listed = recipe.n_columns <= MOST_LISTED_FEATURES
    facts = ModelFacts(
        task=used.task,
        classes=selection.classes,
        columns=[column.name for column in recipe.columns] if listed else order.request.columns,
        drop=None if listed else order.request.drop,
        target=selection.target,
        weight=selection.weight,
        params=Params.used_by(used, params.class_weight),
        scaling=used.scaling,
        target_scaling=used.target_scaling if used.task == "regression" else None,
        n_rows=len(inputs.rows),
        n_features=recipe.width,
        n_support=len(rows),
        iterations=result.iterations,
        fit_seconds=result.seconds,
        certificate=Certificate.model_validate(result.certificate),
        validation=order.validation,
        warnings=warnings,
    )
    evidence = Evidence(rows, list(result.boundaries), result.support)
    return Fitted(
        facts, to_bytes(Artifact(facts, recipe, result.model, table.take(rows), evidence))
    )


def _warm_start(
    database: sa.Engine, reference: str, inputs: Inputs, selection: Selection
) -> solver.WarmStart:
    """Its support vectors are found among the new rows by their values, not by their numbers."""
    with database.connect() as connection:
        row = models.find(connection, reference)
    earlier = cache.load(database, row).artifact
    known = Vocabulary(selection.classes or [])
    classes = np.array([max(-1, known.find(label)) for label in earlier.facts.classes or []], int)
    model, C = earlier.model, earlier.facts.params.penalty
    if inputs.data.own_columns is not None and earlier.evidence:
        places = np.searchsorted(inputs.rows, earlier.evidence.rows)
        found = np.append(inputs.rows, -1)[places] == earlier.evidence.rows
        return solver.WarmStart(model, C, rows=np.where(found, places, -1), classes=classes)
    vectors = inputs.recipe.apply(earlier.vectors)[0][:, : inputs.recipe.width]
    return solver.WarmStart(model, C, vectors=vectors, classes=classes)
