"""How often an interval holds the true score, in seeded simulations."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit, ndtri
from sklearn.svm import SVC

from solver.folds import assign_folds
from widemargin.quality import thresholds
from widemargin.quality.metrics import BY_CLASS, Focus, Scorer, fold_scores
from widemargin.quality.outcomes import NO_FOLD, Outcomes
from widemargin.quality.schemas import Costs, ThresholdRequest
from widemargin.quality.uncertainty import Jackknife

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
    assert np.mean([coverage(metric, share, *case, runs=15)[0] for case in cases]) >= 0.92


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("positive", [0, 1])
def test_an_interval_does_not_turn_on_which_label_sorts_first(metric, positive):
    later = interval(drawn(0, 0.01, 4), Focus(positive, COSTS), metric)
    earlier = interval(drawn(0, 0.01, 4, rare=0), Focus(1 - positive, COSTS), metric)
    assert earlier == pytest.approx(later)


@pytest.mark.parametrize("metric", METRICS)
def test_with_rows_enough_an_interval_is_as_wide_as_the_score_varies(metric):
    scores = [Scorer(drawn(k, 0.2, 1.5), Focus(1, COSTS)).score(metric) for k in range(200)]
    # Folds add a fifth.
    assert coverage(metric, 0.2, 1.5, 1, runs=10)[1] < 1.2 * 1.25 * 2 * 1.96 * np.std(scores)


def test_copies_make_an_interval_no_narrower():
    once = drawn(0, 0.01, 4)
    copied = once.take(np.tile(once.rows, 4))
    assert interval(copied, Focus(1), "recall") == pytest.approx(interval(once, Focus(1), "recall"))


@pytest.mark.parametrize("count", [10, 20, 200])
def test_intervals_cover_the_served_model_at_its_chosen_threshold(count):
    request, y = ThresholdRequest(recall=0.8), 1 * (np.arange(1000) < count)
    folds, covered = assign_folds(1000, y, 5, 0), []
    for seed in range(25):
        random, scores = np.random.default_rng([seed, count]), np.zeros(1000)
        X = random.normal(size=(1000, 4)) + 1.75 * y[:, None]
        for k in range(5):
            model = SVC(gamma=0.25).fit(X[folds != k], y[folds != k])
            scores[folds == k] = model.decision_function(X[folds == k])
        found = Outcomes(2, np.arange(1000), folds, y, np.ones(1000), 1 * (scores > 0), scores)
        rule, model = thresholds.settle(request, 1, found), SVC(gamma=0.25).fit(X, y)
        recall, alarms = (
            np.mean(model.decision_function(random.normal(shift, 1, (rows, 4))) > rule.level)
            for shift, rows in ((1.75, 1000), (0, 3000))
        )
        precision = recall * count / (recall * count + alarms * (1000 - count))
        scorer = Scorer(thresholds.cross_decided(request, 1, found, False), Focus(1))
        served = Scorer(replace(found, predicted=rule.decide(found)), Focus(1))
        for metric, truth in (("recall", recall), ("precision", precision)):
            jackknife = Jackknife(found.rows, found.weights)
            low, high = jackknife.interval(scorer, metric, scorer.score(metric), served)
            covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize(("metric", "truth"), [("mae", 1), ("rmse", 2**0.5), ("r2", 7 / 9)])
def test_a_regressions_intervals_cover_with_long_tailed_errors(metric, truth):
    rows, covered = np.arange(50), []
    for seed in range(200):
        random = np.random.default_rng(seed)
        predicted = random.normal(0, 7**0.5, 50)
        y = predicted + random.laplace(size=50)
        found = Outcomes(0, rows, np.full(50, NO_FOLD), y, np.ones(50), predicted, predicted)
        low, high = interval(found, Focus(), metric)
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.92
