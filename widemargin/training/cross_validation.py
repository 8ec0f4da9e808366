"""Cross-validation of the rule that would be served, and of the search that chooses it."""

import contextlib
from collections import defaultdict
from dataclasses import replace

import numpy as np
from safetensors.numpy import load, save

from solver.kernels.cache import KernelCache
from widemargin.errors import Fault, InvalidInput, Refusal
from widemargin.quality import thresholds
from widemargin.quality.metrics import fold_scores
from widemargin.quality.outcomes import Outcomes
from widemargin.tasks import Task
from widemargin.training import nesting
from widemargin.training.folds import Fold
from widemargin.training.inputs import learned_from
from widemargin.training.job import Job
from widemargin.training.search import Trial
from widemargin.training.standings import Chosen, Scored, predictions_part

_CANDIDATE_SHARE = 0.25  # of the time limit, so that one slow candidate leaves time for others
_WORTH_SAVING = 0.2  # seconds, that another try at the task need not spend again


class Score(Task[list[Scored]]):
    """Some trials on some folds. Each trial's models start from those of the one before."""

    stage, is_one_of_many = "validating", True

    trials: list[Trial]
    folds: list[int]

    def run(self, job: Job) -> list[Scored]:
        path, found = _Path(job, self), []
        for trial in self.trials:
            name = f"scores/{trial.number}/"
            known = [*map(Scored.model_validate_json, job.parts.read(name))]
            # One that has ended on another fold, or that an earlier try finished, is passed over.
            result = next((r for r in known if not r.scores or [*r.scores] == self.folds), None)
            if result is None:
                result = path.score(trial)
                if result.seconds > _WORTH_SAVING or trial is not self.trials[-1]:
                    job.parts.write(name + self.label, result.model_dump_json().encode())
            if result.mean is not None and trial is not self.trials[-1]:
                job.report(result.added_to(trial.model_copy()))  # before the whole task ends
            result.is_late = job.now() > job.search_deadline
            found.append(result)
        return found

    def failed(self, fault: Fault) -> list[Scored]:
        return [] if self.trials[1:] else [Scored(number=self.trials[0].number, error=fault)]

    @property
    def label(self) -> str:
        return str(self.folds[0]) if len(self.folds) == 1 else "all"


class _Path:
    """A task's folds and, in a nested search, the inner fits that fall to them."""

    def __init__(self, job: Job, task: Score) -> None:
        request, self._job, self._task = job.request, job, task
        assert request.folds is not None
        self._count = count = request.folds.folds
        share = _CANDIDATE_SHARE if request.search and not job.plan.race_rows else 1.0
        self._allowance = share * request.time_limit * len(task.folds) / count
        self._cache = KernelCache() if task.trials[1:] else None
        self._folds = [Fold.numbered(job, number, task.trials[0].rows) for number in task.folds]
        self._inner = [
            (fit, Fold(job, fold, fit.trained, fit.scored))
            for fold in (task.folds if nesting.is_nested(request, job.plan.race_rows) else ())
            for fit in nesting.inner_fits(job.splits, job.strata, count, fold)
            if len(learned_from(job.selection, fit.trained))
        ]

    def score(self, trial: Trial) -> Scored:
        job, began, result = self._job, self._job.now(), Scored(number=trial.number)
        try:
            found = Outcomes.joined([self._predict(fold, trial, began) for fold in self._folds])
            result.scores, mean = _scores(job, _decided(job, found))
            result.mean = mean if len(self._folds) == self._count else None
            result.inner = self._inner_scores(trial)
            if trial.rows is None:
                name = predictions_part(trial.number) + self._task.label
                job.parts.write(name, save(found.arrays()))
        except TimeoutError:
            result.timed_out = True
        except Refusal as refusal:
            result.error = Fault.of(refusal)
        result.seconds = job.now() - began
        return result

    def _predict(self, fold: Fold, trial: Trial, began: float) -> Outcomes:
        job, last = self._job, trial is self._task.trials[-1]
        monitor = job.until(
            min(job.search_deadline, began + self._allowance), trial.number, fold.number
        )
        return fold.predict(job.request.params.changed(trial.params), monitor, self._cache, last)

    def _inner_scores(self, trial: Trial) -> list[tuple[int, float]]:
        """A fit that fails, for want of rows or of time, gives none."""
        job, began, pieces = self._job, self._job.now(), defaultdict[int, list[Outcomes]](list)
        for fit, fold in self._inner:
            with contextlib.suppress(Refusal, TimeoutError):
                found = self._predict(fold, trial, began)
                found = replace(found, folds=job.splits.folds[fit.scored])
                for block in np.unique(fit.serves).tolist():
                    pieces[block].append(found.take(fit.serves == block))
        scores: list[tuple[int, float]] = []
        for block, own in pieces.items():
            with contextlib.suppress(Refusal):
                by_fold = _scores(job, _decided(job, Outcomes.joined(own)))[0]
                scores += [(block, score) for score in by_fold.values()]
        return scores


def held_out(job: Job, trial: int) -> Outcomes:
    """The predictions of a trial's folds."""
    name = predictions_part(trial)
    saved = job.parts.read(name + "all") or job.parts.read(name)
    found = [Outcomes(job.selection.n_classes, **load(each)) for each in saved]
    return _decided(job, Outcomes.joined(found))


def unseen_by_search(job: Job, chosen: Chosen, folds: Outcomes) -> Outcomes:
    """The predictions to report, given the winning trial's: none had a part in its own choice."""
    if job.race_halves:
        return folds.take(job.race_halves[1][np.searchsorted(job.selection.rows, folds.rows)])
    found = []
    for trial in dict.fromkeys(chosen.fold_winners):
        outcomes = folds if trial == chosen.winner else held_out(job, trial)
        found.append(outcomes.take(np.array(chosen.fold_winners)[outcomes.folds] == trial))
    if not found:
        return folds
    joined = Outcomes.joined(found)
    return joined.take(np.argsort(joined.folds, kind="stable"))


def _decided(job: Job, outcomes: Outcomes) -> Outcomes:
    request = job.request
    if not np.isfinite(outcomes.scores).all():
        detail = "A held-out row's values are so large that its score overflows. Check their units."
        raise InvalidInput("value-too-large", detail)
    if request.threshold is None:
        return outcomes
    in_time = job.splits.times is not None
    return thresholds.cross_decided(request.threshold, job.focus.positive or 0, outcomes, in_time)


def _scores(job: Job, outcomes: Outcomes) -> tuple[dict[int, float], float]:
    metric = job.request.metric
    scores, mean = fold_scores(outcomes, job.focus, metric)
    if not np.isfinite(mean):
        raise InvalidInput("no-score", f"{metric} has no value on a fold. Choose another metric.")
    return scores, mean
