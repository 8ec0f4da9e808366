"""What a model that ignores its input would score."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats
from widemargin.quality.metrics import LOWER_IS_BETTER, OF_PROBABILITIES, Scorer
from widemargin.quality.outcomes import Outcomes

# For a fold's number, the targets and weights of the rows that its model learned from.
Learned = Callable[[int], tuple[NDArray[Any], Floats]]


def baseline_outcomes(scorer: Scorer, metric: str, learned: Learned) -> Outcomes:
    """The better of answering as most training rows do, and of always answering one class."""
    found, positive = scorer.outcomes, scorer.focus.positive
    folds, fold = np.unique(found.folds, return_inverse=True)
    sources = [learned(int(number)) for number in folds]
    if not found.classes:
        usual = np.array([_best_constant(metric, *source) for source in sources])[fold]
        return replace(found, predicted=usual)
    if metric == "recall" and positive is not None:
        # Always answering `positive` would score 1. A guess that answers it as often as the model
        # does has that share as its recall, as these rows have.
        return replace(found, truth=np.full(len(fold), positive))
    totals = np.array([np.bincount(y, weights, found.classes) for y, weights in sources])
    shares = totals / totals.sum(axis=1, keepdims=True)
    chances = shares[fold] if metric in OF_PROBABILITIES else None
    blind = replace(found, scores=np.zeros_like(found.scores), probabilities=chances)
    answers = [shares.argmax(axis=1)[fold]]
    if positive is not None and metric != "accuracy":
        answers += [np.full(len(fold), label) for label in (positive, int(positive == 0))]
    sign = -1 if metric in LOWER_IS_BETTER else 1
    rivals = (replace(blind, predicted=answer) for answer in answers)
    return max(rivals, key=lambda rival: sign * Scorer(rival, scorer.focus).score(metric))


def _best_constant(metric: str, y: Floats, weights: Floats) -> float:
    if metric in ("rmse", "r2"):
        return float(np.average(y, weights=weights))
    weights = weights / np.abs(y) if metric == "mape" else weights
    return float(np.quantile(y, 0.5, weights=weights, method="inverted_cdf"))
