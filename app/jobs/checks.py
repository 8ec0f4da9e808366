"""Everything that can be seen to be wrong before a job is queued, and the plan for the rest."""

import numpy as np
from pydantic import BaseModel

import solver
from app.config import Config
from app.errors import InvalidInput, Notice, notices
from app.jobs import search
from app.jobs.inputs import Inputs, choose, prepare, settings_for
from app.jobs.schemas import Folds, JobRequest
from app.limits import resources
from app.preparation import Selection
from app.tables import Table
from solver.checks import nu_limit
from solver.scaling import Profile, fit_inputs

_REGRESSION_METRICS = ("rmse", "mae", "r2")
_SMALL_VALUES = 500_000


class Plan(BaseModel):
    """What submission worked out, for the workers. `small` data runs all its folds in one task."""

    axes: list[search.Axis] = []
    small: bool = True
    warm_start: str | None = None
    max_candidates: int
    max_classes: int


def check(table: Table, request: JobRequest, config: Config) -> tuple[Plan, list[Notice]]:
    params = request.params
    params.refuse_conflicts(request.task)
    if params.kernel == "precomputed" and request.scaling not in ("auto", "none"):
        detail = "scaling: a precomputed kernel cannot be scaled. Remove `scaling`."
        raise InvalidInput("conflicting-params", detail)
    selection = choose(table, request, config.max_classes)
    inputs = prepare(table, selection, params)
    warnings = [*table.warnings, *selection.warnings, *inputs.warnings]
    plan = Plan(
        small=inputs.data.X.size <= _SMALL_VALUES and len(inputs.rows) <= 20_000,
        max_candidates=config.max_candidates,
        max_classes=config.max_classes,
    )
    if request.folds:
        warnings += _check_folds(request, request.folds, selection)
    if request.search == "auto":
        settings = settings_for(request, params, selection, inputs)
        kernel = fit_inputs(Profile(inputs.data), settings)[1].kernel
        limit = nu_limit(inputs.data, settings) if request.task == "classification" else 1.0
        plan.axes = search.automatic_axes(
            request, kernel.gamma if kernel.uses_gamma else None, limit
        )
    warnings += _check_candidates(request, plan, selection, inputs, config)
    if request.search is None and (unused := params.unused(request.task)):
        detail = f"{', '.join(unused)}: ignored, as no part of this kernel and task."
        warnings.append(Notice(code="unused-params", detail=detail))
    return plan, list(dict.fromkeys(warnings))


def _check_candidates(
    request: JobRequest, plan: Plan, selection: Selection, inputs: Inputs, config: Config
) -> list[Notice]:
    """A search may hold candidates that fail, but not only those."""
    candidates = search.first_round(request, plan.axes, config.max_candidates)
    variants = [request.params.changed(candidate) for candidate in candidates]
    for params in variants:
        params.refuse_conflicts(request.task)
        if (params.kernel == "precomputed") != (request.params.kernel == "precomputed"):
            detail = "search.kernel: the data is a kernel matrix or it is rows, never both."
            raise InvalidInput("conflicting-params", f"{detail} Set `precomputed` in `params`.")
    settings = [settings_for(request, params, selection, inputs) for params in variants]
    easiest = min(settings, key=lambda each: each.nu or 0)
    return notices(solver.check(inputs.data, easiest, resources(config)))


def _check_folds(request: JobRequest, folds: Folds, selection: Selection) -> list[Notice]:
    def refusal(detail: str) -> InvalidInput:
        return InvalidInput("invalid-validation", detail)

    if request.task == "novelty":
        raise refusal("Novelty detection has no labels to score. Remove `validation` and `search`.")
    if (folds.metric in _REGRESSION_METRICS) != (request.task == "regression"):
        usual = ", ".join(_REGRESSION_METRICS) if request.task == "regression" else "accuracy"
        raise refusal(f"validation.metric: {folds.metric} is not for {request.task}. Use {usual}.")
    if folds.folds > len(selection.rows):
        raise refusal(
            f"validation.folds: {len(selection.rows)} rows cannot make {folds.folds} folds. "
            'Add rows, or ask for fewer folds, as in `"validation": {"folds": 2}`.'
        )
    if folds.metric == "r2" and 2 * folds.folds > len(selection.rows):
        raise refusal(
            f"validation: r2 needs two rows in each of the {folds.folds} folds. Ask for fewer "
            'folds, or for another metric: `"validation": {"metric": "rmse"}`.'
        )
    if selection.classes is None or selection.y is None:
        return []
    counts = np.bincount(selection.y)
    needed = folds.folds if folds.metric == "roc_auc" else 2
    if np.sort(counts)[-2] < needed:
        raise refusal(
            f"validation: with {folds.metric}, two classes must each have at least {needed} rows. "
            "Add rows, or train without `validation` and `search`."
        )
    if counts.min() >= folds.folds:
        return []
    rare = selection.classes[int(counts.argmin())]
    detail = f"Class {rare!r} has {counts.min()} rows, so some of the {folds.folds} folds lack it."
    return [Notice(code="rare-class", detail=detail)]
