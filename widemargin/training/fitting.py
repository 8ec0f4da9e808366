"""The last task of a job: fit the model that is served, judge it, and describe it."""

from dataclasses import replace
from functools import partial

import numpy as np
from safetensors.numpy import load, save

import solver
from solver.cells.model import CellModel
from solver.checkpoints import Checkpoints
from widemargin.errors import Choice, InvalidInput, Notice, Refusal, notices
from widemargin.features import Selection
from widemargin.features.vocabulary import Vocabulary
from widemargin.model.artifact import Artifact, Evidence, HeldOut
from widemargin.model.holdings import used_columns, without_quotes
from widemargin.model.params import Params
from widemargin.model.schemas import MOST_LISTED_FEATURES, Certificate, ModelFacts
from widemargin.quality import abstention, thresholds
from widemargin.quality.outcomes import NO_FOLD
from widemargin.quality.schemas import Threshold, ThresholdRequest
from widemargin.quality.seen import Seen
from widemargin.tasks import Task
from widemargin.training import cells, cross_validation
from widemargin.training.inputs import Inputs
from widemargin.training.job import Job, Trained
from widemargin.training.judging import Judge, never_predicted
from widemargin.training.standings import Chosen

_WARNINGS = {
    "stationary": (
        "kernel-not-psd",
        "The kernel is not known to be positive semidefinite on these rows, so the model is a "
        "stationary point and no optimum is claimed. For a proof, use `rbf` or `linear`.",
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


class FitAndJudge(Task[Artifact]):
    stage, is_last = "fitting", True

    chosen: Chosen

    def run(self, job: Job) -> Artifact:
        request, chosen = job.request, self.chosen
        params, warnings = request.params.changed(chosen.params), job.warnings + chosen.warnings
        folds = None if chosen.winner is None else cross_validation.held_out(job, chosen.winner)
        rule = None
        if request.threshold:
            rule = thresholds.settle(request.threshold, job.selection.positive or 0, folds)
        least = abstention.least_confidence(request.abstain, folds) if request.abstain else 0.0
        trained = cells.gather(job) if job.plan.cells else _train(job, params, warnings)
        warnings += _of_the_solve(trained.fit, request.time_limit)
        threshold = None
        if rule and request.threshold:
            model = rule.built_into(trained.fit.model)
            trained = replace(trained, fit=replace(trained.fit, model=model))
            threshold = Threshold(request=request.threshold, on=rule.on, value=rule.value)
        elif (cut := trained.fit.model.threshold) is not None:  # the solver's, in novelty detection
            threshold = Threshold(request=ThresholdRequest(score=cut), on="score", value=cut)

        judge = None
        if folds or (request.scoring and request.scoring.holdout):
            judge = Judge(job, trained, chosen, folds)
            threshold = threshold and judge.measured(threshold)
            warnings += judge.warnings(threshold)
        if trained.fit.model.classes and trained.fit.certificate.status != "time_limit":
            warnings += never_predicted(job, trained, judge.missed_classes() if judge else set())
        facts = _facts(job, trained, params, threshold, judge, warnings)
        if judge and request.abstain:
            facts.abstain = judge.abstention(request.abstain, least)
            facts.warnings += abstention.shortfall(facts.abstain)
        return _artifact(job, trained, facts, judge)


def _of_the_solve(fit: solver.Fit, time_limit: float) -> list[Notice]:
    is_cut_short = (status := fit.certificate.status) == "time_limit"
    if is_cut_short and not len(fit.rows):
        detail = f"The {time_limit:g} seconds of `time_limit` ran out before anything was learned."
        raise InvalidInput("time-limit", f"{detail} Raise it.")
    outcomes = [status, *sorted(fit.calibrations - ({"flat"} if is_cut_short else set()))]
    return notices([_WARNINGS[each] for each in outcomes if each in _WARNINGS])


def _facts(
    job: Job,
    trained: Trained,
    params: Params,
    threshold: Threshold | None,
    judge: Judge | None,
    warnings: list[Notice],
) -> ModelFacts:
    request, selection, result, model = job.request, job.selection, trained.fit, trained.fit.model
    recipe, used, rows = trained.recipe, result.settings, trained.rows
    positive = request.positive
    if selection.classes and selection.positive is not None:
        positive = selection.classes[selection.positive]
    listed = recipe.n_columns <= MOST_LISTED_FEATURES
    return ModelFacts(
        task=used.task,
        classes=selection.classes,
        columns=[column.name for column in recipe.columns] if listed else request.columns,
        drop=None if listed else request.drop,
        target=selection.target,
        weight=selection.weight,
        text=list(selection.text) or None,
        text_model=recipe.encoder,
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
        distance=_distance(job, trained) if model.scaler.curves and listed else None,
        iterations=result.iterations,
        fit_seconds=result.seconds,
        cells=model.partition.count if isinstance(model, CellModel) else None,
        certificate=Certificate.model_validate(result.certificate).model_copy(
            update={"scope": "cells" if job.plan.cells else "whole"}
        ),
        validation=judge.validation() if judge else None,
        origin=job.sources.origin(),
        tags=request.tags,
        choices=[*job.plan.choices, *_kernel_choice(job, used)],
        warnings=without_quotes(n for n in warnings if n not in job.table.warnings),
    )


def _kernel_choice(job: Job, used: solver.Settings) -> list[Choice]:
    if "scaling" not in job.plan.decided:
        return []
    choice, reason = "learned from the rows", "It shows which columns matter, and where."
    if used.scaling != "learned":
        choice = "the plain RBF kernel"
        reason = "It did better than a learned one, or there are too many columns to learn one."
    return [
        Choice(subject="distance", choice=choice, reason=reason, override="Name `params.kernel`.")
    ]


def _distance(job: Job, trained: Trained) -> dict[str, float]:
    """Of the mean distance between random pairs of training rows."""
    recipe, rows = trained.recipe, job.selection.rows[job.splits.trained(NO_FOLD)]
    pairs = np.random.default_rng(0).choice(rows, (2, 2000))
    first, second = (
        trained.fit.model.scaler.apply(recipe.apply(job.table, each)[0]) for each in pairs
    )
    owners = recipe.inputs_of(np.arange(recipe.width))
    totals = np.bincount(owners, np.ravel(abs(first - second).sum(axis=0)))
    shares = totals / (totals.sum() or 1)
    return {
        recipe.columns[k].name: round(shares[k], 6)
        for k in np.argsort(-totals, kind="stable").tolist()
    }


def _artifact(job: Job, trained: Trained, facts: ModelFacts, judge: Judge | None) -> Artifact:
    selection, recipe, result, model = job.selection, trained.recipe, trained.fit, trained.fit.model
    vectors = used_columns(job.table.take(trained.rows), recipe, model)
    evidence = Evidence(trained.rows, result.boundaries, result.support)
    held_out = HeldOut(judge.held_out.outcomes.compact(), judge.held_out.labels) if judge else None
    profile, misses = job.profile(trained, NO_FOLD), judge.misses(model) if judge else None
    seen = Seen.of(recipe, job.table, selection.rows[job.splits.trained(NO_FOLD)])
    parts = vectors, evidence, held_out, profile, seen, misses
    return Artifact(facts, recipe, model, *parts).with_holds()


def _train(job: Job, params: Params, warnings: list[Notice]) -> Trained:
    inputs = job.inputs(job.splits.trained(NO_FOLD))
    warnings += [notice for notice in inputs.warnings if notice not in warnings]
    earlier, start = job.plan.warm_start, None
    if earlier:
        try:
            start = _warm_start(job.sources.warm_start(), inputs, job.selection)
        except Refusal as refusal:
            detail = f"Started from nothing, since {earlier} does not fit. {refusal}"
            warnings.append(Notice(code="cold-start", detail=detail))

    trained = job.train(
        inputs, params, partial(job.in_time, job.fit_deadline), start, _checkpoints(job)
    )
    result = trained.fit
    if result.start_found is not None and result.start_found < _FEW_FOUND:
        detail = (
            f"The dataset holds {result.start_found:.0%} of the support vectors of {earlier}, and "
            "the rest are not learned from: a warm start only speeds up the fit on the rows that "
            "are given. Train on the earlier rows and the new ones together."
        )
        warnings.append(Notice(code="earlier-rows-missing", detail=detail))
    return trained


def _checkpoints(job: Job) -> Checkpoints:
    return Checkpoints(
        lambda arrays: job.parts.write("checkpoint", save(arrays)),
        job.config.checkpoint_seconds,
        next(map(load, job.parts.read("checkpoint")), None),
    )


def _warm_start(earlier: Artifact, inputs: Inputs, selection: Selection) -> solver.WarmStart:
    """Its support vectors are found among the new rows by their values, not by their numbers."""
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
