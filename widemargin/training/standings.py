"""The trials of a search as their scores come in, and which of them lead."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from widemargin.errors import Fault, Notice
from widemargin.quality.metrics import LOWER_IS_BETTER
from widemargin.tasks import Tracker
from widemargin.training import nesting, search
from widemargin.training.request import TrainingRequest
from widemargin.training.search import Candidate, Trial


class Scored(BaseModel):
    """A trial on some folds. It has a `mean` if those are all, and `inner` scores by block."""

    number: int
    scores: dict[int, float] = {}
    inner: list[tuple[int, float]] = []
    mean: float | None = None
    seconds: float = 0
    timed_out: bool = False
    error: Fault | None = None
    is_late: bool = False  # the search's share of the time is spent

    def added_to(self, trial: Trial) -> Trial:
        trial.scores = [self.scores.get(fold, score) for fold, score in enumerate(trial.scores)]
        trial.seconds += self.seconds
        if self.error or self.timed_out:
            trial.status, trial.error = "failed" if self.error else "time_limit", self.error
        elif None not in trial.scores:
            values = np.array(trial.scores)
            trial.status, trial.std = "succeeded", float(values.std())
            trial.mean = float(values.mean()) if self.mean is None else self.mean
        return trial


class Chosen(BaseModel):
    """The `params` to serve, and the trials whose held-out predictions give the figures."""

    params: Candidate = {}
    winner: int | None = None
    fold_winners: list[int] = []  # of nested cross-validation
    warnings: list[Notice] = []


def predictions_part(trial: int) -> str:
    """How the names of a trial's held-out predictions begin."""
    return f"predictions/{trial}/"


class Standings:
    """Only the predictions of the best trial, and of each fold's, are kept."""

    def __init__(self, request: TrainingRequest, track: Tracker) -> None:
        self._request, self._track = request, track
        self.trials, self.is_late = list[Trial](), False
        self._inner = defaultdict[int, nesting.InnerScores](dict)
        self._leaders, self._done = list[Trial](), 0

    @property
    def unscored(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "queued"]

    def add_round(self, candidates: Sequence[Candidate], rows: int | None) -> list[Trial]:
        request, number = self._request, self.trials[-1].round + 1 if self.trials else 0
        assert request.folds is not None
        new = [
            Trial(
                number=k, round=number, rows=rows, params=each, scores=[None] * request.folds.folds
            )
            for k, each in enumerate(candidates, len(self.trials))
        ]
        self.trials += new
        self._track(new, trials=len(self.trials), trials_done=self._done, metric=request.metric)
        return [trial.model_copy(deep=True) for trial in new]

    def record(self, results: Sequence[Scored]) -> None:
        self.is_late |= any(each.is_late for each in results)
        changed = [
            self._add(each) for each in results if self.trials[each.number].status == "queued"
        ]
        ended = [trial for trial in changed if trial.status != "queued"]
        rivals, self._done = self._leaders + ended, self._done + len(ended)
        best = search.best(self._request, rivals)
        leading = {trial.number for trial in (best, *self._fold_winners(rivals)) if trial}
        self._leaders = [trial for trial in rivals if trial.number in leading]
        self._track(
            changed,
            [predictions_part(t.number) for t in rivals if t.number not in leading and not t.rows],
            trials_done=self._done,
            best_score=best and best.mean,
            best_trial=best and best.number,
        )

    def _add(self, result: Scored) -> Trial:
        trial = self.trials[result.number]
        if result.mean is not None:  # of all folds, some of which may have come before
            self._inner.pop(trial.number, None)
        for block, score in result.inner:
            self._inner[trial.number].setdefault(block, []).append(score)
        return result.added_to(trial)

    def _fold_winners(self, trials: list[Trial]) -> list[Trial]:
        request = self._request
        finished = [trial for trial in trials if trial.status == "succeeded"]
        if not (finished and request.folds and nesting.is_nested(request, self.trials[0].rows)):
            return []
        sign = -1 if request.metric in LOWER_IS_BETTER else 1
        return nesting.fold_winners(finished, self._inner, sign, request.folds.time is not None)

    def chosen(self) -> Chosen:
        winner, request = search.best(self._request, self._leaders), self._request
        fitted = winner or next((t for t in self.trials if t.status != "failed"), None)
        if fitted is None:
            assert self.trials[0].error is not None
            raise self.trials[0].error.refusal
        count = sum(trial.status != "succeeded" for trial in self.trials)
        detail = (
            f"{count} of {len(self.trials)} candidates failed or ran out of time; see `trials`."
        )
        if winner is None:
            detail += " None was scored, so the first was fitted. Raise `time_limit`."
        elif winner.rows and request.scoring and request.scoring.holdout is None:
            count, detail = (
                1,
                (
                    f"The time ran out when the search had come to {winner.rows:,} rows, so the "
                    "model has no validation. Raise `time_limit`."
                ),
            )
        return Chosen(
            params=fitted.params,
            winner=winner.number if winner and not winner.rows else None,
            fold_winners=[trial.number for trial in self._fold_winners(self._leaders)],
            warnings=[Notice(code="unfinished-trials", detail=detail)] if count else [],
        )
