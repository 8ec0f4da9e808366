"""How often an interval holds the true score, in seeded simulations."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit, ndtri

from app.quality.metrics import BY_CLASS, Focus, Scorer, fold_scores
from app.quality.outcomes import Outcomes
from app.quality.schemas import Costs
from app.quality.uncertainty import Jackknife
from solver.folds import assign_folds

METRICS = ("accuracy", *BY_CLASS, "log_loss", "brier", "cost")
COSTS = Costs(false_positive=1, false_negative=20)


def scored(noise, is_rare, share, apart, rare=1):
    """By a model whose scores are normal in each class, and whose probabilities are right."""
    scores, sign = noise + apart * (is_rare - 0.5), 2 * rare - 1
    chance = expit(sign * (apart * scores + np.log(share / (1 - share))))
    truth, count = np.where(is_rare, rare, 1 - rare), len(noise)
    flagged = scores > 0.5
    return Outcomes(
        2,
        np.arange(count),
        assign_folds(count, is_rare, 5, 0),
        truth,
        np.ones(count),
        np.where(flagged, rare, 1 - rare),
        sign * scores,
        np.column_stack([1 - chance, chance]),
    )


def drawn(seed, share, apart, rare=1):
    random = np.random.default_rng(seed)
    is_rare = np.arange(1000) < max(2, random.binomial(1000, share))
    return scored(random.normal(size=1000), is_rare, share, apart, rare)


@cache
def population(share, apart):
    counts = [round(200_000 * share), round(200_000 * (1 - share))]
    noise = np.concatenate([ndtri((np.arange(count) + 0.5) / count) for count in counts])
    return scored(noise, np.repeat([True, False], counts), share, apart)


def interval(outcomes, focus, metric, units=None):
    jackknife = Jackknife(outcomes.rows if units is None else units, outcomes.weights)
    score = fold_scores(outcomes, focus, metric)[1]
    return jackknife.interval(Scorer(outcomes, focus), metric, score)


def coverage(metric, share, apart, positive, runs):
    """With the mean width."""
    focus = Focus(positive, COSTS)
    truth = Scorer(population(share, apart), focus).score(metric)
    low, high = np.transpose([interval(drawn(k, share, apart), focus, metric) for k in range(runs)])
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("share", [0.01, 0.02, 0.2])
def test_intervals_cover_with_a_rare_class(metric, share):
    cases = [(apart, positive) for apart in (1.5, 4) for positive in (0, 1)]
    assert np.mean([coverage(metric, share, *case, runs=40)[0] for case in cases]) >= 0.92


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("positive", [0, 1])
def test_an_interval_does_not_turn_on_which_label_sorts_first(metric, positive):
    later = interval(drawn(0, 0.01, 4), Focus(positive, COSTS), metric)
    earlier = interval(drawn(0, 0.01, 4, rare=0), Focus(1 - positive, COSTS), metric)
    assert earlier == pytest.approx(later)


@pytest.mark.parametrize("metric", METRICS)
def test_with_rows_enough_an_interval_is_as_wide_as_the_score_varies(metric):
    scores = [Scorer(drawn(k, 0.2, 1.5), Focus(1, COSTS)).score(metric) for k in range(200)]
    assert coverage(metric, 0.2, 1.5, 1, runs=10)[1] < 1.25 * 2 * 1.96 * np.std(scores)


def test_copies_make_an_interval_no_narrower():
    once = drawn(0, 0.01, 4)
    copied = once.take(np.tile(once.rows, 4))
    assert interval(copied, Focus(1), "recall") == pytest.approx(interval(once, Focus(1), "recall"))
