import bz2

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from solver.folds import assign_folds
from tests.library.calls import predict, read, refusal, train
from tests.service import codes, slow_job
from tests.shared import shared
from tests.solver.reference import blobs
from widemargin.training.job import Job

X, y = blobs(0, rows=120, classes=3)
X = X * [1, 10, 100]
X[0] *= 30  # an outlier, which changes the scaling of every fold that trains on it
DATASET = {"X": X.tolist(), "y": y.tolist()}


def test_folds_are_stratified_and_seeded():
    labels = np.repeat([0, 1], [90, 10])
    folds = assign_folds(100, labels, 5, seed=1)
    assert np.bincount(folds[labels == 1]).tolist() == [2] * 5
    assert (folds == assign_folds(100, labels, 5, seed=1)).all()
    assert (folds != assign_folds(100, labels, 5, seed=2)).any()


@pytest.mark.parametrize(
    ("task", "metric", "estimator", "theirs"),
    [("classification", "f1", SVC(), "f1_macro"), ("regression", "r2", SVR(), "r2")],
)
def test_validation_is_a_pipeline_fitted_inside_each_fold(task, metric, estimator, theirs):
    asked = {"folds": 4, "metric": metric, "seed": 7}
    model = train(
        DATASET, task=task, params={"kernel": "rbf"}, target_scaling="none", validation=asked
    )
    split = PredefinedSplit(assign_folds(120, y if task == "classification" else None, 4, 7))
    expected = cross_val_score(
        make_pipeline(StandardScaler(), estimator), X, y, cv=split, scoring=theirs
    )

    validation = model.info["validation"]
    assert validation["scores"] == pytest.approx(expected, abs=1e-3)
    assert validation["mean"] == pytest.approx(expected.mean(), abs=1e-3)


def test_a_grid_reports_each_trial_and_refits_the_best():
    trained = train(DATASET, search={"C": [10, 0.001, 1], "gamma": [0.1, 1000]})
    tried, model = trained.trials, trained.info
    best = max(tried, key=lambda trial: trial["mean"])

    assert [trial["status"] for trial in tried] == ["succeeded"] * 6
    assert model["params"].items() >= best["params"].items()
    assert model["n_rows"] == 120
    for fold, score in enumerate(model["validation"]["scores"]):
        assert score in [trial["scores"][fold] for trial in tried]
    cold = train(DATASET, params=best["params"], validation={}).info
    assert cold["validation"]["scores"] == best["scores"]


def test_the_lowest_error_wins_a_regression():
    model = train(
        DATASET, task="regression", search={"C": [0.001, 1]}, validation={"metric": "rmse"}
    )
    assert model.info["params"]["C"] == 1


def test_a_search_survives_a_candidate_that_fails():
    uneven = {"X": X.tolist(), "y": (y == 0).tolist()}
    model = train(uneven, search={"nu": [0.5, 0.9]})
    good, bad = model.trials

    assert (good["status"], bad["status"]) == ("succeeded", "failed")
    assert bad["error"]["slug"] == "impossible-nu"
    assert "unfinished-trials" in codes(model.info)


def test_a_search_survives_a_candidate_that_runs_out_of_time(monkeypatch):
    until = Job.until  # the second candidate's deadline has passed before it begins
    monkeypatch.setattr(
        Job, "until", lambda job, end, k, fold: until(job, 0 if k else end, k, fold)
    )
    slow = slow_job()
    slow["dataset"] = {name: rows[:4000] for name, rows in slow["dataset"].items()}
    model = train(**slow, search={"C": [0.01, 1e9]}, validation={"folds": 2})
    assert [trial["status"] for trial in model.trials] == ["succeeded", "time_limit"]
    assert model.info["params"]["C"] == 0.01


def test_a_search_whose_candidates_all_fail_says_why():
    hard = {"kernel": "linear", "margin": "hard"}
    refusal(train, DATASET, params=hard, validation={}, slug="not-separable")


def test_precomputed_kernels_are_validated_and_predicted():
    K = (X / X.std(axis=0)) @ (X / X.std(axis=0)).T
    given = train(
        {"X": K.tolist(), "y": y.tolist()}, params={"kernel": "precomputed"}, validation={}
    )
    rows = {"X": (X / X.std(axis=0)).tolist(), "y": y.tolist()}
    linear = train(rows, params={"kernel": "linear"}, scaling="none", validation={})

    assert given.info["validation"]["scores"] == linear.info["validation"]["scores"]
    assert predict(given, K.tolist())["predictions"] == predict(linear, rows["X"])["predictions"]


def test_r2_is_refused_on_folds_of_one_row():
    line = {"X": [[x] for x in range(6)], "y": list(range(6))}
    job = {"dataset": line, "task": "regression", "validation": {"folds": 6}}
    assert "rmse" in refusal(train, **job)


def test_an_automatic_search_on_many_rows_races_on_growing_samples():
    lines = bz2.decompress(shared("data/libsvm/ijcnn1.bz2").read_bytes()).splitlines(True)
    trained = train(read(b"".join(lines[:20_000])), params={"kernel": "rbf"}, search="auto")
    rounds = {}
    for trial in trained.trials:
        rounds.setdefault(trial["rows"], []).append(trial)
    model = trained.info

    assert list(rounds) == [2500, 5000, 10_000, None]
    assert [len(each) for each in rounds.values()] == [16, 6, 2, 1]
    assert (
        rounds[None][0]["params"] == max(rounds[10_000], key=lambda trial: trial["mean"])["params"]
    )
    assert model["n_rows"] == 20_000
    assert model["validation"]["n_rows"] == pytest.approx(10_000, abs=10)
    assert model["validation"]["mean"] == pytest.approx(rounds[None][0]["mean"], abs=0.005)
    assert model["validation"]["mean"] > 0.98  # the defaults give 0.955
