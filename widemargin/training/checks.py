"""Everything that can be seen to be wrong before a job begins, and the plan for the rest."""

from typing import Any

import numpy as np
from pydantic import BaseModel

import solver
from solver.cells.layout import MOST_FEATURES
from solver.checks import nu_limit
from solver.inputs import fit_inputs
from solver.scaling import ColumnStatistics
from solver.settings import Task
from widemargin.config import LibraryConfig
from widemargin.errors import Choice, InvalidInput, Notice, notices
from widemargin.features import Selection
from widemargin.features.encoders.text import distinct_texts
from widemargin.features.pretrained import Pretrained
from widemargin.features.reading import Readable
from widemargin.quality.metrics import BY_CLASS
from widemargin.quality.outcomes import NO_FOLD
from widemargin.tables import Table
from widemargin.training import racing, search
from widemargin.training.choices import Choices
from widemargin.training.duration import LONG_SECONDS, expected_seconds, long_job
from widemargin.training.inputs import Inputs, rows_to_check, sample, settings_for
from widemargin.training.request import TrainingRequest
from widemargin.training.splits import Splits, split
from widemargin.training.validation_checks import check_holdout, check_request, check_splits

_MOST_EXACT, _CELL_A_COLUMN, _CELL_SIZES = 20_000, 400, (3000, 20_000)  # rows
_MOST_AROUND = 12  # candidates near learned values
_SMALL_VALUES = 500_000
_MANY_BOUNDARIES = 1_000_000


class Plan(BaseModel):
    """What the checks worked out, for the job's tasks.

    A candidate's folds are one task if the data is `small`, or its score is `pooled` over them.
    """

    axes: list[search.SearchAxis] = []
    defaults: dict[str, Any] = {}  # of `params`, where the data calls for others than the usual
    decided: dict[str, Any] = {}  # the same for the other fields
    choices: list[Choice] = []
    rows: int = 0  # that the served model learns from
    race_rows: int | None = None  # the first sample of a search that races
    seconds: float = 0  # roughly, if it is a long exact fit
    cells: bool = False
    small: bool = True
    pooled: bool = False
    warm_start: str | None = None
    encoder: Pretrained | None = None
    n_texts: int = 0  # for it to embed
    max_candidates: int
    max_classes: int

    def applied_to(self, asked: TrainingRequest) -> TrainingRequest:
        """The request with all that was decided for it."""
        return asked.changed(self.decided).with_params(self.defaults)


def check(
    table: Table,
    holdout: Readable | None,
    asked: TrainingRequest,
    config: LibraryConfig,
    earlier_task: Task | None = None,
) -> tuple[Plan, list[Notice]]:
    """`earlier_task` is that of the model to start from."""
    if earlier_task and "task" in asked.model_fields_set and earlier_task != asked.task:
        detail = f"warm_start: that model is for {earlier_task}, and this job for {asked.task}."
        raise InvalidInput("invalid-warm-start", f"{detail} Choose another, or none.")
    if asked.params.kernel == "precomputed" and asked.scaling not in ("auto", "none"):
        detail = "scaling: a precomputed kernel cannot be scaled. Remove `scaling`."
        raise InvalidInput("conflicting-params", detail)
    choices = Choices(table, asked)
    selection = choices.settle(config.max_classes, earlier_task)
    request, params = choices.request, choices.request.params
    if isinstance(request.floor, float) and request.task != "regression":
        raise InvalidInput("conflicting-params", "floor: it is for regression. Remove it.")
    check_request(request, selection)
    splits = split(table, selection, request)
    warnings = [
        *table.warnings,
        *selection.warnings,
        *choices.warnings,
        *check_splits(request, table, selection, splits),
    ]
    inputs = sample(
        table, selection, params, splits.trained(NO_FOLD), rows_to_check(table, selection)
    )
    warnings += inputs.warnings if inputs.stands_for == len(inputs.rows) else []  # else the fit's
    if holdout is not None:
        warnings += check_holdout(request, table, holdout, selection, inputs)
    if asked.is_automatic and (changes := _for_cells(request, inputs, selection, config)):
        reason = "The time of one exact fit grows with the square of so many rows."
        choices.defaults |= changes
        choices.record(
            "cells", str(changes["cells"]), reason, "Name `params.kernel` for one exact fit."
        )
        request, params = choices.request, choices.request.params
    encoder = choices.encoder(selection, config)
    plan = Plan(
        encoder=encoder,
        n_texts=len(distinct_texts(table, selection.text)) if encoder else 0,
        defaults=choices.defaults,
        decided=choices.decided,
        choices=choices.made,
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
        found = fit_inputs(ColumnStatistics(inputs.data), settings)[1]
        limit = nu_limit(inputs.data, settings) if request.task == "classification" else 1.0
        plan.race_rows = racing.first_rows(plan.rows, config.race_rows)
        if settings.chooses_kernel:  # the candidates need one kernel to be around
            plan.decided["scaling"], plan.defaults["kernel"] = found.scaling, found.kernel.name
            request = plan.applied_to(asked)
        gamma = found.kernel.gamma if found.kernel.uses_gamma else None
        if settings.learns_C and gamma:
            plan.axes = search.axes_around(gamma, found.C * inputs.stands_for / len(inputs.rows))
            plan.max_candidates = min(plan.max_candidates, _MOST_AROUND)
        else:
            plan.axes = search.automatic_axes(request, gamma, limit)
    warnings += _check_candidates(request, plan, selection, inputs, config)
    if params.cells:
        _check_cells(request, inputs, selection.n_classes)
        if not plan.cells:
            detail = f"The {plan.rows:,} rows make only one cell, so this is the exact model."
            warnings.append(Notice(code="one-cell", detail=detail))
    if request.search is None and (unused := params.unused(request.task)):
        detail = f"{', '.join(unused)}: ignored, as no part of this kernel and task."
        warnings.append(Notice(code="unused-params", detail=detail))
    return plan, list(dict.fromkeys(warnings))


def _for_cells(
    request: TrainingRequest, inputs: Inputs, selection: Selection, config: LibraryConfig
) -> dict[str, Any]:
    """The changes to `params` if it needs cells, and can have them."""
    settings = settings_for(request, request.params, selection, inputs)
    changes: dict[str, Any] = {"cells": "auto"}
    if request.scaling == "learned":
        # In more dimensions a cut parts more neighbours, so cells must be larger.
        size = int(np.clip(_CELL_A_COLUMN * inputs.recipe.n_columns, *_CELL_SIZES))
        changes = {"cells": size} | ({"multiclass": "ovo"} if selection.n_classes else {})
        if request.params.cells or inputs.stands_for <= max(_MOST_EXACT, 3 * size):
            return {}
    elif expected_seconds(request, inputs, settings, 1, config.resources.threads) < LONG_SECONDS:
        return {}
    in_cells = request.with_params(changes)
    try:
        in_cells.params.refuse_conflicts(request.task)
        _check_cells(in_cells, inputs, selection.n_classes)
    except InvalidInput:
        return {}
    return changes if in_cells.params.cell_count(inputs.stands_for) > 1 else {}


def _check_cells(request: TrainingRequest, inputs: Inputs, classes: int) -> None:
    reason, count = None, request.params.cell_count(inputs.stands_for)
    boundaries = count * classes * (classes - 1) // 2
    if request.warm_start:
        reason = "cells start from nothing. Remove `warm_start`, or `cells`."
    elif (
        any(each.has_terms for each in inputs.recipe.inputs) or inputs.recipe.width > MOST_FEATURES
    ):
        reason = (
            f"among texts, or more than {MOST_FEATURES:,} features, a cut parts near rows as "
            "often as far ones. Use the linear kernel, without `cells`."
        )
    elif count > 1 and boundaries > max(_MANY_BOUNDARIES, inputs.stands_for):
        reason = (
            f"each of {count:,} cells keeps every pair of {classes:,} classes, which makes "
            f"{boundaries:,} boundaries. Ask for larger cells, or none: pairs are small already."
        )
    if reason:
        raise InvalidInput("conflicting-params", f"params.cells: {reason}")


def _check_candidates(
    request: TrainingRequest,
    plan: Plan,
    selection: Selection,
    inputs: Inputs,
    config: LibraryConfig,
) -> list[Notice]:
    """A search may hold candidates that fail, but not only those."""
    candidates = search.first_round(request, plan.axes, config.max_candidates)
    variants = [request.params.changed(candidate) for candidate in candidates]
    for params in variants:
        params.refuse_conflicts(request.task)
        if (params.kernel == "precomputed") != (request.params.kernel == "precomputed"):
            detail = "search.kernel: the data is a kernel matrix or it is rows, never both."
            raise InvalidInput("conflicting-params", f"{detail} Set `precomputed` in `params`.")
    for name in request.searched:
        if all(name in params.unused(request.task) for params in variants):
            kernels = " or ".join(dict.fromkeys(params.kernel for params in variants))
            whose = request.task if name == "epsilon" else f"the {kernels} kernel"
            detail = f"search.{name}: {whose} has no `{name}`, so its values would all tie."
            raise InvalidInput("nothing-to-search", f"{detail} Remove it.")
    settings = [settings_for(request, params, selection, inputs) for params in variants]
    easiest = min(settings, key=lambda each: each.nu or 0)
    means = config.resources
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
    plan.seconds = expected_seconds(request, inputs, easiest, len(variants), means.threads)
    is_long = plan.seconds >= LONG_SECONDS
    return notices(found) + [long_job(request, plan.rows, plan.seconds)] * is_long


def _needs_all_folds(request: TrainingRequest, selection: Selection, splits: Splits) -> bool:
    """A threshold is chosen over them all, and one that lacks a class has no score of its own."""
    if request.folds is None or selection.y is None:
        return False
    if request.threshold and request.threshold.is_chosen:
        return True
    scored = (selection.y[splits.scored(fold)] for fold in range(request.folds.folds))
    return request.metric in BY_CLASS and any(
        np.unique(y).size < selection.n_classes for y in scored
    )
