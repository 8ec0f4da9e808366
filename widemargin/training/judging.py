"""What a finished model's held-out rows say of it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from solver import Model, Prediction
from solver.arrays import Floats, Ints
from widemargin.errors import InvalidInput, Notice
from widemargin.model.artifact import HeldOut
from widemargin.prediction.reading import Encoded, encoded
from widemargin.quality import thresholds
from widemargin.quality.abstention import confidence_in, cross_answered
from widemargin.quality.baseline import baseline_outcomes
from widemargin.quality.conformal import Misses
from widemargin.quality.fingerprints import Fingerprints
from widemargin.quality.metrics import LOWER_IS_BETTER, Scorer, fold_scores
from widemargin.quality.outcomes import NO_FOLD, Outcomes
from widemargin.quality.schemas import AbstainRequest, Abstention, Threshold, Validation
from widemargin.quality.uncertainty import Jackknife
from widemargin.tables.names import listing
from widemargin.training.cross_validation import unseen_by_search
from widemargin.training.folds import outcomes_at
from widemargin.training.inputs import holdout_of
from widemargin.training.job import Job, Trained
from widemargin.training.standings import Chosen
from widemargin.training.validation_checks import new_rows

_MOST_LABELS = 100  # of a confusion matrix that is kept in a model's description
_TELLING_ROWS = 5  # fewer held-out rows of a class may all be missed by chance
_MOST_PAIRED = 300  # classes; with more, predicting a row of each takes far longer than the fit
_OTHER_ROWS = 5000


class Judge:
    """The holdout gives the figures if there is one, and else the folds do."""

    def __init__(self, job: Job, trained: Trained, chosen: Chosen, folds: Outcomes | None) -> None:
        winners, folds = folds, folds and unseen_by_search(job, chosen, folds)
        self._job, self._folds, self._metric = job, folds, job.request.metric
        self.held_out, units = _held_out(job, trained, folds)
        outcomes = self.held_out.outcomes
        self._scorer, self._jackknife = (
            Scorer(outcomes, job.focus),
            Jackknife(units, outcomes.weights),
        )
        # Periods set the width of an interval, but a handful of them could not bound a tail.
        self._units = units if job.splits.times is None else None
        self._served = _at_served_threshold(job, winners, outcomes)
        self._rival = Scorer(baseline_outcomes(self._scorer, self._metric, job.learned), job.focus)
        self._mean, self._baseline = (
            fold_scores(each.outcomes, job.focus, self._metric)[1]
            for each in (self._scorer, self._rival)
        )
        if not (np.isfinite(outcomes.scores).all() and np.isfinite(self._mean)):
            detail = "A held-out row's values are so large that its score overflows."
            raise InvalidInput("value-too-large", f"{detail} Check their units.")

    def validation(self) -> Validation:
        asked, focus = self._job.request.scoring, self._job.focus
        assert asked is not None
        scores = [*fold_scores(self._folds, focus, self._metric)[0].values()] if self._folds else []
        return Validation(
            **asked.model_dump(exclude={"folds", "share"}),
            folds=len(scores),
            mean=self._mean,
            std=float(np.std(scores)) if scores[1:] else None,
            scores=scores,
            n_rows=len(self.held_out.outcomes.rows),
            interval=self._interval(self._metric, self._mean),
            baseline=self._baseline,
            metrics=self._scorer.summary(self.held_out.labels, _MOST_LABELS),
        )

    def measured(self, threshold: Threshold) -> Threshold:
        figures: dict[str, Any] = {}
        for metric in ("precision", "recall"):
            figures[metric] = score = self._scorer.score(metric)
            figures[f"{metric}_interval"] = self._interval(metric, score)
        return threshold.model_copy(update=figures)

    def misses(self, model: Model) -> Misses:
        return Misses.of(self.held_out.outcomes, model, self._units)

    def abstention(self, request: AbstainRequest, least: float) -> Abstention:
        found = self.held_out.outcomes
        figures = served = self._jackknife.answered(found, confidence_in(found) >= least)
        if found.folds.max() != NO_FOLD:  # as for a threshold, the intervals allow for both rules
            answered = cross_answered(request, found, self._job.splits.times is not None)
            figures = self._jackknife.answered(found, answered)
            for name in ("accuracy_interval", "answered_interval"):
                if (own := getattr(figures, name)) and (other := getattr(served, name)):
                    own[:] = min(own[0], other[0]), max(own[1], other[1])
        return Abstention(request=request, confidence=least, **figures.model_dump())

    def _interval(self, metric: str, score: float) -> list[float] | None:
        return self._jackknife.interval(self._scorer, metric, score, self._served)

    def missed_classes(self) -> set[int]:
        found = self.held_out.outcomes
        counts = np.bincount(found.truth)[: found.classes]
        return set(np.setdiff1d(np.flatnonzero(counts >= _TELLING_ROWS), found.predicted).tolist())

    def warnings(self, threshold: Threshold | None) -> Iterator[Notice]:
        metric, sign = self._metric, -1 if self._metric in LOWER_IS_BETTER else 1
        error = self._jackknife.error(
            lambda weights: self._scorer.score(metric, weights) - self._rival.score(metric, weights)
        )
        if sign * (self._mean - self._baseline) <= np.nan_to_num(error) * (1 - 1e-9):
            cure = "Try `search` or other columns"
            if metric == "accuracy":
                cure += ", or if a rare class is what matters, the metric balanced_accuracy"
            detail = (
                f"The held-out {metric} is {self._mean:.3g}, which is not clearly better than the "
                f"{self._baseline:.3g} of a model that ignores its input. {cure}."
            )
            yield Notice(code="no-better-than-baseline", detail=detail)
        for name in ("precision", "recall") if threshold else ():
            assert threshold is not None
            wanted, interval = (
                getattr(threshold.request, name),
                getattr(threshold, f"{name}_interval"),
            )
            if wanted and interval and interval[1] < wanted < 1:
                detail = (
                    f"The threshold was chosen for a {name} of {wanted:g}, but rows that had no "
                    f"part in the choice give {getattr(threshold, name):.3g}. Expect that."
                )
                yield Notice(code="threshold-missed", detail=detail)


def _at_served_threshold(job: Job, folds: Outcomes | None, reported: Outcomes) -> Scorer | None:
    """The `reported` rows, if they were decided by other thresholds than the served model's."""
    request = job.request.threshold
    if not (folds and request and request.is_chosen) or reported.folds.max() == NO_FOLD:
        return None
    rule, order = thresholds.settle(request, job.focus.positive or 0, folds), folds.rows.argsort()
    same = folds.take(order[np.searchsorted(folds.rows[order], reported.rows)])
    return Scorer(replace(same, predicted=rule.decide(same)), job.focus)


def _held_out(job: Job, trained: Trained, folds: Outcomes | None) -> tuple[HeldOut, Ints]:
    """With a number for each row, equal where their errors go together."""
    selection, asked = job.selection, job.request.scoring
    assert asked is not None

    def answers(rows: Encoded) -> tuple[Prediction, Floats | None]:
        prediction = job.answer(trained.fit.model, rows.X)
        return prediction, job.doubts(trained, NO_FOLD, rows, prediction.scores)

    if isinstance(asked.holdout, str):
        table, rows, targets = holdout_of(job.sources.holdout, selection, trained.recipe)
        prediction, doubts = answers(rows)
        found = Outcomes.of(
            prediction, selection.n_classes, targets.rows, targets.values, doubts=doubts
        )
        found = found.take(new_rows(job.table, selection, trained.recipe, table, targets.rows))
        if asked.group is not None and asked.group in table:
            units = table.column(asked.group).coded()[0][found.rows].astype(np.int64)
        else:
            prints = Fingerprints.of(trained.recipe, table, found.rows)[0]
            kinds = np.unique(prints.hashes, return_inverse=True)[1]
            units = np.where(prints.common, -1 - found.rows, kinds)
        return HeldOut(found, targets.labels), units
    if asked.holdout is not None:
        places = job.splits.scored(NO_FOLD)
        prediction, doubts = answers(encoded(trained.recipe, job.table, selection.rows[places]))
        folds = outcomes_at(job, places, prediction, NO_FOLD, doubts)
    assert folds is not None
    units = job.splits.units(np.searchsorted(selection.rows, folds.rows))
    return HeldOut(folds, selection.labels), units


def never_predicted(job: Job, trained: Trained, held_out: set[int]) -> list[Notice]:
    """`held_out` are the classes that no held-out row was given."""
    model, labels, places = trained.fit.model, job.selection.labels, job.splits.trained(NO_FOLD)
    y, missing = job.learned(NO_FOLD)[0], np.arange(model.classes)
    if model.multiclass == "ovo" and model.classes > _MOST_PAIRED:
        missing = missing[:0]
    draws, sizes = np.random.default_rng(0).random(len(y), np.float32), np.bincount(y)
    # A few rows of each class settle nearly every model, which spares a pass over them all.
    done, upto = 0.0, 6.0
    while len(missing) and done < sizes.max():
        wanted = np.isin(np.arange(model.classes), missing) | (
            0 < done < _OTHER_ROWS / model.classes
        )
        low, high = (
            np.where(wanted, count / sizes, 0).astype(np.float32)[y] for count in (done, upto)
        )
        if len(rows := places[(low <= draws) & (draws < high)]):
            missing = np.setdiff1d(missing, job.predict(trained, rows).values)
        done, upto = upto, 8 * upto
    classes = sorted(held_out.union(missing.tolist()))
    cure = "`threshold`" if model.classes == 2 else "more rows of them"
    first = "`search`" if trained.fit.settings.class_weights else '`"class_weight": "balanced"`'
    detail = (
        f"The model predicts {listing([labels[k] for k in classes], most=10)} for none of "
        f"{'their training' if set(missing) >= held_out else 'the held-out'} rows. Try "
        f"{first} or {cure}, and the metric balanced_accuracy."
    )
    return [Notice(code="never-predicted", detail=detail)] if classes else []
