"""The last task of a job: fit the model that is served, judge it, and wrap it for storage."""

from dataclasses import replace

import numpy as np
import sqlalchemy as sa
from safetensors.numpy import load, save

import solver
from app.errors import InvalidInput, Notice, Refusal, notices
from app.features import Selection
from app.features.profile import Profile
from app.features.sample import Sample
from app.features.vocabulary import Vocabulary
from app.jobs import parts
from app.jobs.inputs import Inputs, learned_from
from app.models import cache
from app.models import service as models
from app.models.artifact import Artifact, Evidence, HeldOut, to_bytes
from app.models.holdings import used_columns, without_quotes
from app.models.params import Params
from app.models.schemas import MOST_LISTED_FEATURES, Certificate, ModelFacts
from app.quality import thresholds
from app.quality.outcomes import NO_FOLD
from app.quality.schemas import Threshold, ThresholdRequest
from app.quality.seen import Seen
from app.worker import cells, scoring
from app.worker.assignment import Assignment, Trained
from app.worker.judging import Judge, never_predicted
from app.worker.messages import Fitted, Part
from solver.cells.model import CellModel
from solver.checkpoints import Checkpoints

_WARNINGS = {
    "stationary": (
        "kernel-not-psd",
        "The kernel is not known to be positive semidefinite on these rows, so the model is a "
        "stationary point and no optimum is claimed. POST /v1/kernels/check tells more.",
    ),
    "time_limit": (
        "time-limit",
        "The time ran out, and this is the best model so far. Raise `time_limit`. Unless it has "
        "cells, name this model in `warm_start` to go on from it.",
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


_FEW_FOUND = 0.1  # of an earlier model's support vectors, among the rows of a warm start


def fit(job: Assignment) -> Fitted:
    order, selection, request = job.order, job.selection, job.order.request
    params, warnings = job.params, list(order.warnings)
    folds = scoring.held_out(job, params)
    rule = None
    if request.threshold:
        rule = thresholds.settle(request.threshold, selection.positive or 0, folds)
    trained = cells.gather(job) if order.plan.cells else _train(job, warnings)
    result, threshold = trained.fit, None
    outcomes = [
        (certificate := Certificate.model_validate(result.certificate)).status,
        *sorted(result.calibrations - ({"flat"} if certificate.status == "time_limit" else set())),
    ]
    warnings += notices([_WARNINGS[each] for each in outcomes if each in _WARNINGS])
    if rule and request.threshold:
        trained = replace(trained, fit=replace(result, model=rule.built_into(result.model)))
        threshold = Threshold(request=request.threshold, on=rule.on, value=rule.value)
    elif (cut := result.model.threshold) is not None:  # the solver's own, in novelty detection
        threshold = Threshold(request=ThresholdRequest(score=cut), on="score", value=cut)

    model, judge = trained.fit.model, None
    if folds or (request.scoring and request.scoring.holdout):
        judge = Judge(job, trained, folds)
        threshold = threshold and judge.measured(threshold)
        warnings += judge.warnings(threshold)
    if model.classes and certificate.status != "time_limit":
        warnings += never_predicted(job, trained, judge.missed_classes() if judge else set())

    recipe, used, rows = trained.recipe, result.settings, trained.rows
    positive = request.positive
    if selection.classes and selection.positive is not None:
        positive = selection.classes[selection.positive]
    listed = recipe.n_columns <= MOST_LISTED_FEATURES
    vectors = used_columns(job.table.take(rows), recipe, model)
    facts = ModelFacts(
        task=used.task,
        classes=selection.classes,
        columns=[column.name for column in recipe.columns] if listed else request.columns,
        drop=None if listed else request.drop,
        target=selection.target,
        weight=selection.weight,
        text=list(selection.text) or None,
        transforms=dict(selection.transforms) or None,
        labels=request.labels,
        forget=request.forget,
        positive=positive,
        normal=request.normal,
        threshold=threshold,
        params=Params.used_by(used, params),
        scaling=used.scaling,
        target_scaling=used.target_scaling if used.task == "regression" else None,
        floor=model.floor,
        n_rows=trained.n_rows,
        n_features=recipe.width,
        n_support=len(rows),
        iterations=result.iterations,
        fit_seconds=result.seconds,
        cells=model.partition.count if isinstance(model, CellModel) else None,
        certificate=certificate.model_copy(
            update={"scope": "cells" if order.plan.cells else "whole"}
        ),
        validation=judge.validation() if judge else None,
        origin=job.origin,
        tags=request.tags,
        choices=order.plan.choices,
        warnings=without_quotes(n for n in warnings if n not in job.table.warnings),
    )
    evidence = Evidence(rows, result.boundaries, result.support)
    held_out = HeldOut(judge.held_out.outcomes.compact(), judge.held_out.labels) if judge else None
    learned = selection.rows[learned_from(selection, job.splits.trained(NO_FOLD))]
    profile = Profile.of(Sample.of(recipe, job.table, learned), model)
    seen = Seen.of(recipe, job.table, selection.rows[job.splits.trained(NO_FOLD)])
    artifact = Artifact(facts, recipe, model, vectors, evidence, held_out, profile, seen)
    artifact = artifact.with_holds()
    facts, content = artifact.facts, to_bytes(artifact)
    if facts.cells and (size := len(content) + model.pack()) > job.config.model_cache_bytes:
        detail = (
            f"Serving it takes {size / 2**20:,.0f} MiB, more than WIDEMARGIN_MODEL_CACHE_BYTES, "
            "so each request will load it anew. Raise that setting."
        )
        facts.warnings.append(Notice(code="large-model", detail=detail))
    return Fitted(facts, len(model.biases), content)


def _train(job: Assignment, warnings: list[Notice]) -> Trained:
    inputs = job.inputs(job.splits.trained(NO_FOLD))
    warnings += [notice for notice in inputs.warnings if notice not in warnings]
    earlier, start = job.order.plan.warm_start, None
    if earlier:
        try:
            start = _warm_start(job.database, earlier, inputs, job.selection)
        except Refusal as refusal:
            detail = f"Started from nothing, since {earlier} does not fit. {refusal}"
            warnings.append(Notice(code="cold-start", detail=detail))

    trained = job.train(inputs, job.params, job.in_time, start, _checkpoints(job))
    result = trained.fit
    if result.start_found is not None and result.start_found < _FEW_FOUND:
        detail = (
            f"The dataset holds {result.start_found:.0%} of the support vectors of {earlier}, and "
            "the rest are not learned from: a warm start only speeds up the fit on the rows that "
            "are given. Train on the earlier rows and the new ones together."
        )
        warnings.append(Notice(code="earlier-rows-missing", detail=detail))
    return trained


def _checkpoints(job: Assignment) -> Checkpoints:
    return Checkpoints(
        lambda arrays: job.send(Part(parts.CHECKPOINT, save(arrays))),
        job.config.checkpoint_seconds,
        next(map(load, job.parts(parts.CHECKPOINT)), None),
    )


def _warm_start(
    database: sa.Engine, reference: str, inputs: Inputs, selection: Selection
) -> solver.WarmStart:
    """Its support vectors are found among the new rows by their values, not by their numbers."""
    with database.connect() as connection:
        row = models.find(connection, reference)
    earlier = cache.load(database, row).artifact
    if earlier.facts.cells:
        raise InvalidInput("invalid-warm-start", "It is a model of cells.")
    if not earlier.has_rows:
        raise InvalidInput("invalid-warm-start", "It was exported without `rows=true`.")
    known = Vocabulary(selection.classes or [])
    classes = np.array([max(-1, known.find(label)) for label in earlier.facts.classes or []], int)
    model, C = earlier.model, earlier.facts.params.penalty
    if inputs.data.own_columns is not None and earlier.evidence:
        places = np.searchsorted(inputs.rows, earlier.evidence.rows)
        found = np.append(inputs.rows, -1)[places] == earlier.evidence.rows
        return solver.WarmStart(model, C, rows=np.where(found, places, -1), classes=classes)
    vectors = inputs.recipe.apply(earlier.vectors)[0][:, : inputs.recipe.width]
    return solver.WarmStart(model, C, vectors=vectors, classes=classes)
