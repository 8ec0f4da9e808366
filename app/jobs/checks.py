"""Everything that can be seen to be wrong before a job is queued, and the plan for the rest."""

from typing import Any

import numpy as np
from pydantic import BaseModel

import solver
from app.config import Config
from app.errors import Choice, InvalidInput, Notice, notices
from app.features import Selection
from app.features.suspects import looks_continuous, suspect_columns
from app.jobs import racing, search
from app.jobs.duration import long_job
from app.jobs.inputs import Inputs, choose, rows_to_check, sample, settings_for, unused_columns
from app.jobs.schemas import JobRequest
from app.jobs.splits import Splits, split
from app.jobs.validation_checks import check_holdout, check_request, check_splits
from app.limits import resources
from app.models.params import Params
from app.quality.metrics import BY_CLASS
from app.quality.outcomes import NO_FOLD
from app.tables import Table
from app.tables.names import listing
from solver.cells.layout import MOST_FEATURES
from solver.checks import nu_limit
from solver.scaling import Profile, fit_inputs

_SMALL_VALUES = 500_000
_MANY_BOUNDARIES = 1_000_000
_RARE = 0.15  # a class's share of the rows


class Plan(BaseModel):
    """What submission worked out, for the workers.

    A candidate's folds are one task if the data is `small`, or its score is `pooled` over them.
    """

    axes: list[search.Axis] = []
    defaults: dict[str, Any] = {}  # of `params`, where the data calls for others than the usual
    decided: dict[str, Any] = {}  # the same for the other fields
    choices: list[Choice] = []
    rows: int = 0  # that the served model learns from
    race_rows: int | None = None  # the first sample of a search that races
    cells: bool = False
    small: bool = True
    pooled: bool = False
    warm_start: str | None = None
    max_candidates: int
    max_classes: int

    def applied_to(self, asked: dict[str, Any]) -> JobRequest:
        """The request as it was sent, with all that submission decided."""
        return JobRequest.model_validate(asked).changed(self.decided).with_params(self.defaults)


def check(
    table: Table, holdout: Table | None, request: JobRequest, config: Config
) -> tuple[Plan, list[Notice]]:
    params = request.params
    params.refuse_conflicts(request.task)
    if params.kernel == "precomputed" and request.scaling not in ("auto", "none"):
        detail = "scaling: a precomputed kernel cannot be scaled. Remove `scaling`."
        raise InvalidInput("conflicting-params", detail)
    selection = choose(table, request, config.max_classes)
    defaults = params.for_text(request.task) if selection.text else {}
    request = request.with_params(defaults)
    params = request.params
    check_request(request, selection)
    splits = split(table, selection, request)
    warnings = [
        *table.warnings,
        *selection.warnings,
        *check_splits(request, table, selection, splits),
    ]
    inputs = sample(
        table, selection, params, splits.trained(NO_FOLD), rows_to_check(table, selection)
    )
    warnings += _suspects(table, request, selection)
    warnings += inputs.warnings if inputs.stands_for == len(inputs.rows) else []  # else the fit's
    if holdout is not None:
        warnings += check_holdout(request, table, holdout, selection, inputs)
    plan = Plan(
        defaults=defaults,
        rows=inputs.stands_for,
        cells=params.cell_count(inputs.stands_for) > 1,
        small=inputs.stands_for
        <= min(20_000, _SMALL_VALUES * len(inputs.rows) / max(1, inputs.data.X.size)),
        pooled=_needs_all_folds(request, selection, splits),
        max_candidates=config.max_candidates,
        max_classes=config.max_classes,
    )
    if request.search == "auto":
        settings = settings_for(request, params, selection, inputs)
        kernel = fit_inputs(Profile(inputs.data), settings)[1].kernel
        limit = nu_limit(inputs.data, settings) if request.task == "classification" else 1.0
        plan.race_rows = racing.first_rows(plan.rows, config.race_rows)
        plan.axes = search.automatic_axes(
            request, kernel.gamma if kernel.uses_gamma else None, limit
        )
    warnings += _check_candidates(request, plan, selection, inputs, config)
    if params.cells:
        warnings += _check_cells(request, plan, inputs, selection.n_classes)
    if request.search is None and (unused := params.unused(request.task)):
        detail = f"{', '.join(unused)}: ignored, as no part of this kernel and task."
        warnings.append(Notice(code="unused-params", detail=detail))
    return plan, list(dict.fromkeys(warnings))


def _check_cells(request: JobRequest, plan: Plan, inputs: Inputs, classes: int) -> list[Notice]:
    reason, count = None, request.params.cell_count(plan.rows)
    boundaries = count * classes * (classes - 1) // 2
    if request.warm_start:
        reason = "cells start from nothing. Remove `warm_start`, or `cells`."
    elif inputs.recipe.has_text or inputs.recipe.width > MOST_FEATURES:
        reason = (
            f"among texts, or more than {MOST_FEATURES:,} features, a cut parts near rows as "
            "often as far ones. Use the linear kernel, without `cells`."
        )
    elif count > 1 and boundaries > max(_MANY_BOUNDARIES, plan.rows):
        reason = (
            f"each of {count:,} cells keeps every pair of {classes:,} classes, which makes "
            f"{boundaries:,} boundaries. Ask for larger cells, or none: pairs are small already."
        )
    if reason:
        raise InvalidInput("conflicting-params", f"params.cells: {reason}")
    detail = f"The {plan.rows:,} rows make only one cell, so this is the exact model."
    return [] if plan.cells else [Notice(code="one-cell", detail=detail)]


def _suspects(table: Table, request: JobRequest, selection: Selection) -> list[Notice]:
    found = []
    if selection.classes and selection.y is not None:
        found += looks_continuous(str(selection.target), selection.classes, selection.y)
    if table.sparse is None and request.params.kernel != "precomputed":
        time = request.validation.time if request.validation else None
        special = {*selection.text, *(k for k, v in selection.transforms.items() if v == "cycles")}
        names = [name for name in selection.columns or () if name not in special]
        found += suspect_columns(table, names, selection.rows, time)
    kept = unused_columns(table, selection, request)[0]
    if kept := [name for name in kept if name not in (selection.target, selection.weight)]:
        detail = (
            f"The model does not use {listing(kept, most=10)}, but keeps their values for its "
            'support vectors, in its native export too. `"forget": "unused"` stores them nowhere.'
        )
        found.append(Notice(code="columns-kept", detail=detail))
    return found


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
    means = resources(config)
    try:
        found = solver.check(
            inputs.data, easiest, means, plan.rows // request.params.cell_count(plan.rows)
        )
    except solver.InvalidProblem as error:
        helps = (
            error.code == "too-large-for-memory" and easiest.kernel.uses_gamma and not plan.cells
        )
        cure = ' With `"cells": "auto"` in `params`, only a few rows at a time need memory.' * helps
        raise InvalidInput(error.code, error.detail + cure) from error
    slow = long_job(request, inputs, easiest, len(variants), means.threads)
    return notices(found) + slow + _poor_defaults(request, variants, selection)


def _poor_defaults(
    request: JobRequest, variants: list[Params], selection: Selection
) -> list[Notice]:
    found = {}
    if request.threshold and selection.classes and selection.y is not None:
        totals = np.bincount(selection.y, selection.weights)
        if totals.min() < _RARE * totals.sum() and not any(each.class_weight for each in variants):
            found["unweighted-classes"] = (
                "One class is rare, and without class weights an SVM ranks its rows poorly. A "
                'threshold usually does better with `"class_weight": "balanced"` in `params`.'
            )
    if request.threshold is None and any(
        each.probability and each.class_weight for each in variants
    ):
        found["weights-undone"] = (
            "With `probability`, the model predicts the likelier class, which undoes most of what "
            "`class_weight` does. With two classes, choose the decision with `threshold`, such as "
            '{"recall": 0.8}. Else leave `probability` out.'
        )
    if request.task == "novelty" and not (request.threshold or any(each.nu for each in variants)):
        found["default-nu"] = (
            "`nu` is left at 0.5, so the model flags about half of all normal rows. Set "
            "`params.nu` to the share of them that may be flagged, such as 0.05."
        )
    if len(variants) > 1 and request.scoring and request.scoring.holdout is None:
        found["optimistic-score"] = (
            "The score of a search is the best of many on the same folds, so it is optimistic. "
            'For a fair one, add `"validation": {"holdout": 0.2}`.'
        )
    return notices(list(found.items()))


def _needs_all_folds(request: JobRequest, selection: Selection, splits: Splits) -> bool:
    """A threshold is chosen over them all, and one that lacks a class has no score of its own."""
    if request.folds is None or selection.y is None:
        return False
    if request.threshold and request.threshold.is_chosen:
        return True
    scored = (selection.y[splits.scored(fold)] for fold in range(request.folds.folds))
    return request.metric in BY_CLASS and any(
        np.unique(y).size < selection.n_classes for y in scored
    )
