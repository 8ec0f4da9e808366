"""Whether one model beats another on the same rows, by more than the luck of those rows.

Two tests must both say so. A permutation test swaps the models' answers within blocks of rows, and
is exact however few rows are disputed. A t test on the jackknife's error gives the interval.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from solver.arrays import Floats, Ints
from widemargin.quality.metrics import BY_CLASS, Ranking, Scorer

LEVEL = 0.05  # two-sided, so a model that is no better wins once in forty

_FEWEST_BLOCKS, _MOST_BLOCKS = 20, 400
_WORK = 10_000_000  # rows scored, over all blocks
_ENUMERATED, _DRAWS = 14, 9999  # blocks whose swaps are all tried; random swaps of more


@dataclass(frozen=True)
class Difference:
    """b's score less a's. The 95% `interval` leaves out 0 just when `p_value` is below `LEVEL`."""

    value: float
    interval: list[float]
    p_value: float


def difference(a: Scorer, b: Scorer, metric: str, units: Ints) -> Difference | None:
    """`units` numbers the rows' independent sources. None if there are too few to leave one out."""
    blocks, value = _blocks(units), b.score(metric) - a.score(metric)
    others = (1.0 * (blocks != k) for k in range(blocks.max() + 1))
    values = np.array([b.score(metric, w) - a.score(metric, w) for w in others if w.any()])
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return None
    freedom, most = len(values) - 1, np.inf
    error = float(np.sqrt(freedom * values.var()))
    if metric in ("accuracy", *BY_CLASS):
        # One more row counts as disputed, after Agresti and Min, so the interval is never a point.
        error, most = float(np.hypot(error, 1 / _deciding(b, metric, units))), 1.0
    p_value = max(
        _swap_test(_contributions(a, b, metric, blocks)),
        2 * float(stdtr(freedom, -abs(value) / error)) if error else 0.0,
    )
    half = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    low, high = max(-most, value - half), min(most, value + half)
    interval = [low, high] if p_value < LEVEL else [min(low, 0.0), max(high, 0.0)]
    return Difference(value, interval, p_value)


def _blocks(units: Ints) -> Ints:
    distinct, places = np.unique(units, return_inverse=True)
    count = min(max(_WORK // len(units), _FEWEST_BLOCKS), _MOST_BLOCKS)
    return np.asarray(np.random.default_rng(0).permutation(len(distinct))[places] % count)


def _deciding(scorer: Scorer, metric: str, units: Ints) -> int:
    """How many units a share is taken of."""
    found, positive = scorer.outcomes, scorer.focus.positive
    if metric != "accuracy" and positive is not None:
        units = units[(found.predicted if metric == "precision" else found.truth) == positive]
    return max(1, np.unique(units).size)


def _swap_test(terms: Floats) -> float:
    """The chance of a sum so far from 0, were each term's sign a toss of a coin.

    For terms of one size it is McNemar's exact test.
    """
    terms = terms[terms != 0]
    if (count := len(terms)) <= _ENUMERATED:
        swaps = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        swaps = np.random.default_rng(0).integers(2, size=(_DRAWS + 1, count), dtype=np.int8)
        swaps[0] = 0  # what was observed counts among them
    sums = np.abs((1 - 2 * swaps) @ terms)
    return float(np.mean(sums >= sums[0] - 1e-9 * np.abs(terms).sum()))


def _contributions(a: Scorer, b: Scorer, metric: str, blocks: Ints) -> Floats:
    """Each block's part of the difference, up to a common factor. It is 0 where the two agree."""
    if metric in ("roc_auc", "average_precision"):
        terms = _by_rank(b, metric) - _by_rank(a, metric)
    elif metric in BY_CLASS:
        terms = _by_label(a, b, metric)
    else:  # a mean over the rows, or a function of the mean squared error
        name, power = ("rmse", 2) if metric in ("rmse", "r2") else (metric, 1)
        own = (1.0 * (blocks == k) for k in range(blocks.max() + 1))
        return np.array(
            [w.sum() * (b.score(name, w) ** power - a.score(name, w) ** power) for w in own]
        )
    return np.asarray(np.bincount(blocks, terms), float)


def _by_rank(scorer: Scorer, metric: str) -> Floats:
    """Both areas are means over a class's rows: of the others outscored, or of the precision."""
    found, positive = scorer.outcomes, scorer.focus.positive
    terms = np.zeros(len(found.truth))
    for label in range(found.classes) if positive is None else [positive]:
        scores, own = found.ranking(label), found.truth == label
        if own.any() and not own.all():
            ranking = Ranking(scores, own)
            hits, alarms = ranking.flagged(np.ones(len(own)))
            below = 1 - (alarms - np.diff(alarms, prepend=0) / 2) / alarms[-1]
            by_level = below if metric == "roc_auc" else hits / (hits + alarms)
            terms[own] = by_level[np.searchsorted(-ranking.levels, -scores[own])] / own.sum()
    return terms


def _by_label(a: Scorer, b: Scorer, metric: str) -> Floats:
    """A class's score is F = right / whole, so ΔF = (Δright - mean F × Δwhole) / mean whole."""
    truth, positive = a.outcomes.truth, a.focus.positive
    # The two may number their classes differently. Those that no row has share one more number.
    size = max(a.outcomes.classes, int(truth.max()) + 1) + 1
    as_in_a = np.full(max(b.outcomes.classes, int(b.outcomes.truth.max()) + 1), size - 1)
    as_in_a[b.outcomes.truth] = truth
    actual = np.bincount(truth, minlength=size)
    first = np.where(actual[a.outcomes.predicted], a.outcomes.predicted, size - 1)
    second = as_in_a[b.outcomes.predicted]
    share = {"precision": 1.0, "f1": 0.5}.get(metric, 0.0)  # of the claimed rows, in the whole
    wholes, scores = [], []
    for predicted in (first, second):
        whole = (1 - share) * actual + share * np.bincount(predicted, minlength=size)
        wholes.append(np.maximum(whole, 0.5))
        scores.append(np.bincount(truth, predicted == truth, size) / wholes[-1])
    gain = 2 / (wholes[0] + wholes[1])
    if positive is not None and metric != "balanced_accuracy":
        gain *= np.arange(size) == positive
    loss = gain * share * (scores[0] + scores[1]) / 2
    won = 1.0 * (second == truth) - (first == truth)
    return np.asarray(gain[truth] * won - (loss[second] - loss[first]))
