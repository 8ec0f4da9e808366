"""The test behind comparisons and `if_better_on`."""

import numpy as np
import pytest
from scipy.stats import binomtest

from widemargin.quality import paired
from widemargin.quality.metrics import FOR_REGRESSION, LOWER_IS_BETTER, Focus, Scorer
from widemargin.quality.outcomes import Outcomes


def scorer(truth, scores, classes=2, positive=1):
    count = len(truth)
    predicted = scores.argmax(axis=1) if classes > 2 else 1 * (scores > 0) if classes else scores
    rows = np.arange(count)
    found = Outcomes(classes, rows, rows * 0, truth, np.ones(count), predicted, scores)
    return Scorer(found, Focus(positive if classes else None))


def rivals(random, metric, count, group=1, edge=0.0):
    """Two models whose errors have one distribution, unless b has an `edge`, and their units."""
    units = np.arange(count) // group
    shared, a, b = (random.standard_t(4, units[-1] + 1)[units] for _ in range(3))
    errors = shared + a, (shared + b) * (1 - edge)
    if metric in FOR_REGRESSION:
        truth = random.lognormal(3, 0.5, count)
        return *(scorer(truth, truth + each, 0) for each in errors), units
    truth = 1 * (np.arange(count) % 5 == 0)
    return *(scorer(truth, 2 * truth - 1 + each) for each in errors), units


def wins(metric, count, trials, **how):
    random, won = np.random.default_rng(0), 0
    for _ in range(trials):
        a, b, units = rivals(random, metric, count, **how)
        found = paired.difference(a, b, metric, units)
        differs = found.p_value < paired.LEVEL
        assert differs == (found.interval[0] > 0 or found.interval[1] < 0)
        won += differs and (found.value > 0) != (metric in LOWER_IS_BETTER)
    return won


@pytest.mark.parametrize("metric", ["accuracy", "f1", "roc_auc", "rmse", "mae"])
@pytest.mark.parametrize(("count", "group"), [(20, 1), (2000, 50), (1000, 1)])
def test_a_model_that_is_no_better_wins_at_most_once_in_forty(metric, count, group, monkeypatch):
    monkeypatch.setattr(paired, "_MOST_BLOCKS", 20)  # as for a huge dataset, which is quicker
    monkeypatch.setattr(paired, "_DRAWS", 999)
    won = wins(metric, count, 160, group=group)
    assert binomtest(won, 160, 0.025, alternative="greater").pvalue > 0.01


@pytest.mark.parametrize("metric", ["balanced_accuracy", "precision", "average_precision", "r2"])
def test_a_better_model_wins(metric):
    assert wins(metric, 1000, 3, edge=0.5) == 3


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "recall", "f1"])
@pytest.mark.parametrize("disputed", [0, 2, 5, 6, 10])
def test_a_handful_of_disputed_rows_settles_nothing(metric, disputed):
    rows = np.arange(200)
    truth = 1 * (rows < max(2, disputed))
    right = 2.0 * truth - 1
    a, b = scorer(truth, np.where(rows < disputed, -1, right)), scorer(truth, right)
    found = paired.difference(a, b, metric, rows)
    exact = binomtest(disputed, disputed).pvalue if disputed else 1.0
    assert found.p_value >= exact - 1e-12
    assert (found.interval[0] > 0) == (exact < 0.05)


@pytest.mark.parametrize("metric", ["precision", "recall", "f1", "roc_auc", "average_precision"])
@pytest.mark.parametrize("positive", [None, 1])
def test_the_swapped_terms_add_up_to_the_difference_however_classes_are_numbered(metric, positive):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=90)
    first, second = (np.eye(3)[truth] + random.normal(size=(90, 3)) for _ in range(2))
    a = scorer(truth, first, 3, positive)
    b = scorer((truth + 1) % 3, np.roll(second, 1, axis=1), 3, positive and 2)
    total = paired._contributions(a, b, metric, np.arange(90)).sum() / (1 if positive else 3)
    assert total == pytest.approx(b.score(metric) - a.score(metric))
