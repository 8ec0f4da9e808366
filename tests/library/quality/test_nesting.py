"""A search reports a score that its choice did not see."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from solver.folds import assign_folds
from tests.library.calls import held_out, train
from tests.library.quality.samples import columns, inline
from widemargin.training.nesting import fold_winners, inner_fits, race_halves
from widemargin.training.search import Trial
from widemargin.training.splits import Splits


def shuffled(y, folds):
    return Splits(assign_folds(len(y), y, folds, 0), np.ones(len(y), bool))


def all_fits(splits, y, folds):
    return [fit for fold in range(folds) for fit in inner_fits(splits, y, folds, fold)]


@pytest.mark.parametrize(("folds", "count"), [(2, 2), (3, 3), (4, 6), (5, 10), (12, 10)])
def test_no_row_of_a_fold_has_a_part_in_its_choice(folds, count):
    y = np.arange(120) % 2
    splits = shuffled(y, folds)
    fits = all_fits(splits, y, folds)
    assert len(fits) == count
    for fold in range(folds):
        serving = [fit for fit in fits if fold % 5 in fit.serves]
        assert serving
        for fit in serving:
            judged = {*fit.scored[fit.serves == fold % 5]}
            assert not judged & {*fit.trained}
            assert not (judged | {*fit.trained}) & {*splits.scored(fold)}


def test_on_random_labels_the_best_score_is_optimistic_and_the_reported_one_is_not():
    y, best, reported = np.arange(60) % 2, [], []
    splits = shuffled(y, 5)
    fits = all_fits(splits, y, 5)
    for seed in range(100):
        trials, inner = [], {}
        for number, x in enumerate(np.random.default_rng(seed).normal(size=(8, 60))):

            def score(trained, scored, x=x):
                """Of the nearest neighbour by one column."""
                nearest = np.abs(x[scored, None] - x[trained]).argmin(axis=1)
                return np.mean(y[trained][nearest] == y[scored])

            scores = [score(splits.trained(k), splits.scored(k)) for k in range(5)]
            trials.append(Trial(number=number, round=0, params={}, scores=scores))
            inner[number] = {
                k: [score(f.trained, f.scored[f.serves == k]) for f in fits if k in f.serves]
                for k in range(5)
            }
        winners = fold_winners(trials, inner, sign=1, in_time=False)
        best.append(max(np.mean(trial.scores) for trial in trials))
        reported.append(np.mean([trial.scores[k] for k, trial in enumerate(winners)]))
    assert np.mean(best) > 0.59
    assert np.mean(reported) == pytest.approx(0.5, abs=0.02)


def test_a_search_reports_what_scikit_learns_nested_validation_does():
    X, y = np.random.default_rng(1).normal(size=(100, 3)), np.arange(100) % 2
    grid, folds = {"gamma": [0.3, 1, 3, 10]}, assign_folds(100, y, 5, 0)
    trained = train(inline(X, y), search=grid, scaling="none", params={"tol": 1e-6})
    model = trained.info

    expected = []
    for k in range(5):
        search = GridSearchCV(SVC(tol=1e-6), grid, cv=PredefinedSplit(folds[folds != k]))
        means = search.fit(X[folds != k], y[folds != k]).cv_results_["mean_test_score"]
        winner = SVC(tol=1e-6, gamma=grid["gamma"][means.round(9).argmax()])  # the first of equals
        expected.append(
            winner.fit(X[folds != k], y[folds != k]).score(X[folds == k], y[folds == k])
        )
    assert model["validation"]["scores"] == pytest.approx(expected)
    assert model["validation"]["metrics"]["accuracy"] == pytest.approx(np.mean(expected))
    assert model["validation"]["mean"] < max(trial["mean"] for trial in trained.trials)
    assert model["n_rows"] == 100


def test_in_time_the_earlier_folds_choose():
    scores = [[0.9, 0.1, 0.1], [0.5, 0.9, 0.9]]
    trials = [Trial(number=k, round=0, params={}, scores=own) for k, own in enumerate(scores)]
    winners = fold_winners(trials, {0: {0: [0.2]}, 1: {0: [0.3]}}, sign=1, in_time=True)
    assert [trial.number for trial in winners] == [1, 0, 1]


@pytest.mark.parametrize("validation", [{"folds": 2}, {"time": "day"}, {"group": "day"}])
def test_each_row_is_reported_once_with_a_chosen_threshold(validation):
    X, y = np.random.default_rng(0).normal(size=(2, 120)), np.arange(120) % 2
    rows = columns(y, a=X[0], b=X[1], day=np.arange(120) // 2)
    job = {"search": {"gamma": [0.1, 1, 10]}, "threshold": {"best": "f1"}, "columns": ["a", "b"]}
    model = train(rows, **job, validation=validation)
    assert held_out(model)["row"].tolist() == list(range(20 * ("time" in validation), 120))


def test_a_race_is_reported_on_the_rows_that_did_not_decide_it():
    y, copies = np.arange(2000) // 2 % 50 == 0, np.arange(2000) // 2 * 2
    splits = Splits(assign_folds(1000, y[::2], 5, 0).repeat(2), np.ones(2000, bool), copies=copies)
    decides, reported = race_halves(splits, y.astype(int), 5)
    assert (decides != reported).all()
    assert (decides == decides[copies]).all()
    assert np.bincount(splits.folds[reported & y]).tolist() == [4] * 5
