"""How far a score could be off by the luck of the rows.

A jackknife over blocks of rows gives the standard error. That knows only the mistakes that were
seen, and with a rare class they are few or none. So each end of an interval also reckons with part
of one more row, the one that would pull the score furthest that way, as Fay and Feuer do for rates.
The end is then a quantile of the beta (for a loss, the gamma) distribution with those two moments.
For a plain share, a whole row would give Clopper and Pearson's interval.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from solver.arrays import Flags, Floats, Ints
from widemargin.quality.metrics import BY_CLASS, Scorer
from widemargin.quality.outcomes import NO_FOLD, Outcomes
from widemargin.quality.schemas import Answered

FEWEST_BLOCKS, _MOST_BLOCKS = 20, 100
_WORK = 2_000_000  # rows scored, over all blocks
_UNSEEN = 0.5  # of a row, as in a mid-p interval
_TAIL = 0.025
# Folds' models learn from each other's rows, and none is the served one. Without this factor on
# the error, simulations with real fits cover as little as 88%.
_OTHER_MODELS = 1.2


class Jackknife:
    """`units` numbers the rows' independent sources: the rows themselves, groups, or periods."""

    def __init__(self, units: Ints, weights: Floats) -> None:
        distinct, self._units = np.unique(units, return_inverse=True)
        affordable = min(max(_WORK // len(units), FEWEST_BLOCKS), _MOST_BLOCKS)
        self._count, self._weights = min(len(distinct), affordable), weights
        self._blocks = (
            np.random.default_rng(0).permutation(len(distinct))[self._units] % self._count
        )

    def error(self, statistic: Callable[[Floats], float]) -> float:
        """The standard error of a function of the rows' weights. NaN if nothing can be left out."""
        blocks = range(self._count) if self._count > 1 else ()
        values = np.array([statistic(self._weights * (self._blocks != k)) for k in blocks])
        values = values[np.isfinite(values)]
        return float(np.sqrt((len(values) - 1) * values.var())) if len(values) > 1 else np.nan

    def interval(
        self, scorer: Scorer, metric: str, score: float, served: Scorer | None = None
    ) -> list[float] | None:
        """95%, for the served model. `score` may be a mean of folds.

        Where each fold has a threshold of its own, `served` has the same rows at the served one.
        The first is not flattered by the choice and the second is at the right place, so the
        interval allows for both.
        """
        ends = [self._ends(scorer, metric, score)]
        if served:
            ends.append(self._ends(served, metric, served.score(metric)))
        return [float(np.min(ends)), float(np.max(ends))] if np.isfinite(ends).all() else None

    def answered(self, outcomes: Outcomes, answered: Flags) -> Answered:
        accuracy = self._share(outcomes, outcomes.predicted == outcomes.truth, answered)
        share = self._share(outcomes, answered, np.ones_like(answered))
        return Answered(
            accuracy=accuracy[0] if answered.any() else None,
            accuracy_interval=accuracy[1],
            answered=share[0],
            answered_interval=share[1],
        )

    @np.errstate(invalid="ignore")
    def _share(self, rows: Outcomes, hits: Flags, among: Flags) -> tuple[float, list[float] | None]:
        def share(weights: Floats) -> float:
            return float(weights[hits & among].sum() / weights[among].sum())

        value, error = share(self._weights), self.error(share)
        if not np.isfinite(error):
            return value, None
        error, row = self._widened(error, rows), _UNSEEN / (len({*self._units[among]}) + _UNSEEN)
        low = _end("accuracy", value, error, -value * row, _TAIL)
        high = _end("accuracy", value, error, (1 - value) * row, 1 - _TAIL)
        return value, [min(low, value), max(high, value)]

    def _widened(self, error: float, outcomes: Outcomes) -> float:
        error *= stdtrit(self._count - 1, _TAIL) / ndtri(_TAIL)
        return error if outcomes.folds.max() == NO_FOLD else error * _OTHER_MODELS

    def _ends(self, scorer: Scorer, metric: str, score: float) -> list[float]:
        error = self.error(lambda weights: scorer.score(metric, weights))
        if not np.isfinite(error):
            return [np.nan, np.nan]
        error = self._widened(error, scorer.outcomes)
        pooled = scorer.score(metric)
        pulls = np.append(self._with_one_more(scorer, metric) - pooled, 0)
        low = _end(metric, min(score, pooled), error, np.nanmin(pulls), _TAIL)
        high = _end(metric, max(score, pooled), error, np.nanmax(pulls), 1 - _TAIL)
        return [min(low, score), max(high, score)]

    def _with_one_more(self, scorer: Scorer, metric: str) -> Floats:
        """The score with each of the extreme rows in turn."""
        found, extremes = scorer.outcomes, _extremes(scorer)
        wider = Scorer(Outcomes.joined([found, extremes]), scorer.focus)
        sizes = _UNSEEN * np.array([self._lump(found, label) for label in extremes.truth])
        return np.array([wider.score(metric, np.append(self._weights, w)) for w in np.diag(sizes)])

    def _lump(self, found: Outcomes, label: int) -> float:
        """The weight in which this class's mistakes come: a row's, or up to a whole unit's."""
        own = found.truth == label if found.classes else np.ones(len(found.truth), bool)
        weights, units = self._weights[own], self._units[own]
        row = weights @ weights / weights.sum()
        unit = np.square(np.bincount(units, weights)).sum() / weights.sum()
        misses = found.predicted[own] != label if found.classes else found.wrongness()
        if not np.ptp(misses * 1.0):
            return float(unit)
        odd = weights * (misses - np.average(misses, weights=weights))
        together = np.square(np.bincount(units, odd)).sum() / (odd @ odd)
        return float(min(unit, row * max(1, together)))


def _extremes(scorer: Scorer) -> Outcomes:
    """Of each class that sways a metric most: a row that passes for another, and a sure one.

    For regression, the rows with the largest and the smallest error.
    """
    found, positive = scorer.outcomes, scorer.focus.positive
    if not found.classes:
        return found.take(np.array([found.wrongness().argmax(), found.wrongness().argmin()]))
    sizes = np.bincount(found.truth, found.weights, found.classes)[: found.classes]
    by_size = [k for k in np.argsort(sizes, kind="stable").tolist() if sizes[k]]
    watched = [*dict.fromkeys([k for k in by_size if k == positive] + by_size[:2])]
    rows, truth, predicted = [], [], []
    for label in watched:
        beliefs = found.ranking(label)
        rival = next(k for k in (positive, *watched, 0, 1) if k not in (None, label))
        others = np.flatnonzero(found.truth != label)
        others = others if len(others) else np.array([beliefs.argmin()])
        rows += [others[np.argsort(beliefs[others])[(len(others) - 1) // 2]], beliefs.argmax()]
        truth += [label, label]
        predicted += [rival, label]
    extremes = found.take(np.array(rows, int))
    return replace(extremes, truth=np.array(truth, int), predicted=np.array(predicted, int))


def _end(metric: str, score: float, error: float, pull: float, level: float) -> float:
    if metric == "r2":
        return 1 - _end("loss", 1 - score, error, -pull, 1 - level)
    is_share, mean = metric in ("accuracy", *BY_CLASS), score + pull
    variance = error**2 + pull**2 / _UNSEEN * (1 - abs(pull) if is_share else 1)
    if mean <= 0 or variance <= (1e-12 * mean) ** 2:
        return float(np.clip(mean, 0, 1 if is_share else np.inf))
    if not is_share:
        return float(gammaincinv(mean**2 / variance, level) * variance / mean)
    count = mean * (1 - mean) / variance - 1
    return float(betaincinv(count * mean, count * (1 - mean), level) if count > 0 else level > 0.5)
