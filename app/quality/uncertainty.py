"""How far a score could be off by the luck of the rows, by a jackknife over blocks of them."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from app.quality.metrics import BY_CLASS, Scorer
from solver.arrays import Floats, Ints

FEWEST_BLOCKS, _MOST_BLOCKS = 20, 100
_WORK = 2_000_000  # rows scored, over all blocks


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

    def interval(self, scorer: Scorer, metric: str, score: float) -> list[float] | None:
        """95%. For a share it is Wilson's, on as many rows as would give the same error."""
        error = self.error(lambda weights: scorer.score(metric, weights))
        if not np.isfinite(error):
            return None
        t = float(stdtrit(self._count - 1, 0.975))
        if metric == "r2":
            return [score - t * error, min(1.0, score + t * error)]
        if metric not in ("accuracy", *BY_CLASS):
            return [max(0.0, score - t * error), score + t * error]
        varies = error > 1e-12 and 0 < score < 1
        count = score * (1 - score) / error**2 if varies else self._witnesses(scorer, metric)
        pull = t**2 / count
        half = np.sqrt(pull * score * (1 - score) + pull**2 / 4)
        low, high = ((score + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
        return [float(np.clip(low, 0, score)), float(np.clip(high, score, 1))]

    def paired_interval(self, a: Scorer, b: Scorer, metric: str) -> list[float] | None:
        """95%, for b's score less a's on the same rows.

        For a share, one more row counts as disputed, after Agresti and Min. Else four rows that
        happen to fall one way would settle it.
        """
        error = self.error(lambda weights: b.score(metric, weights) - a.score(metric, weights))
        if is_share := metric in ("accuracy", *BY_CLASS):
            error = float(np.hypot(error, 1 / self._witnesses(b, metric)))
        if not np.isfinite(error):
            return None
        difference, t = b.score(metric) - a.score(metric), float(stdtrit(self._count - 1, 0.975))
        most = 1.0 if is_share else np.inf
        return [max(-most, difference - t * error), min(most, difference + t * error)]

    def _witnesses(self, scorer: Scorer, metric: str) -> int:
        """The units behind a score that no resampling moves, such as a perfect one."""
        found, positive = scorer.outcomes, scorer.focus.positive
        units = self._units
        if metric != "accuracy" and positive is not None:
            units = units[(found.predicted if metric == "precision" else found.truth) == positive]
        return max(1, np.unique(units).size)
