import bz2

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from app.db.engine import connect
from app.db.tables import jobs
from solver.folds import assign_folds
from tests.operations.faults import children, set_clock, state
from tests.service import codes, problem, slow_job, until
from tests.shared import shared
from tests.solver.reference import blobs

pytestmark = pytest.mark.usually_on("sqlite")

X, y = blobs(0, rows=120, classes=3)
X = X * [1, 10, 100]
X[0] *= 30  # an outlier, which changes the scaling of every fold that trains on it
DATASET = {"X": X.tolist(), "y": y.tolist()}


def trials(api, job):
    return api.read(f"/v1/jobs/{job['id']}/trials")["items"]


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
def test_validation_is_a_pipeline_fitted_inside_each_fold(api, task, metric, estimator, theirs):
    asked = {"folds": 4, "metric": metric, "seed": 7}
    model = api.train(DATASET, task=task, target_scaling="none", validation=asked)
    split = PredefinedSplit(assign_folds(120, y if task == "classification" else None, 4, 7))
    expected = cross_val_score(
        make_pipeline(StandardScaler(), estimator), X, y, cv=split, scoring=theirs
    )

    validation = api.read(model)["validation"]
    assert validation["scores"] == pytest.approx(expected, abs=1e-3)
    assert validation["mean"] == pytest.approx(expected.mean(), abs=1e-3)


def test_a_grid_reports_each_trial_and_refits_the_best(api):
    job = api.run(DATASET, search={"C": [10, 0.001, 1], "gamma": [0.1, 1000]})
    tried, model = trials(api, job), api.read(f"/v1/models/{job['model']}")
    best = max(tried, key=lambda trial: trial["mean"])

    assert [trial["status"] for trial in tried] == ["succeeded"] * 6
    assert (job["progress"]["trials_done"], job["progress"]["best_score"]) == (6, best["mean"])
    assert model["params"].items() >= best["params"].items()
    assert model["n_rows"] == 120
    for fold, score in enumerate(model["validation"]["scores"]):
        assert score in [trial["scores"][fold] for trial in tried]
    cold = api.read(api.train(DATASET, params=best["params"], validation={}))
    assert cold["validation"]["scores"] == best["scores"]


def test_the_lowest_error_wins_a_regression(api):
    job = api.run(
        DATASET, task="regression", search={"C": [0.001, 1]}, validation={"metric": "rmse"}
    )
    assert api.read(f"/v1/models/{job['model']}")["params"]["C"] == 1


def test_a_search_survives_a_candidate_that_fails(api):
    uneven = {"X": X.tolist(), "y": (y == 0).tolist()}
    job = api.run(uneven, search={"nu": [0.5, 0.9]})
    good, bad = trials(api, job)

    assert (job["status"], good["status"], bad["status"]) == ("succeeded", "succeeded", "failed")
    assert bad["error"]["type"].endswith("impossible-nu")
    assert "unfinished-trials" in codes(job)


def test_a_search_survives_a_candidate_that_runs_out_of_time(service, api):
    slow = slow_job()
    slow["dataset"] = {name: rows[:4000] for name, rows in slow["dataset"].items()}
    job = api.submit(**slow, search={"C": [0.01, 1e9]}, validation={"folds": 2}, time_limit=600)
    until(lambda: state(api, job)["progress"]["trials_done"])
    set_clock(service, job, 450)
    for fitter in children(children(service.processes[0])[0]):
        fitter.kill()
    job = api.wait(job)
    assert [trial["status"] for trial in trials(api, job)] == ["succeeded", "time_limit"]
    assert api.read(f"/v1/models/{job['model']}")["params"]["C"] == 0.01


def test_a_search_whose_candidates_all_fail_says_why(api):
    job = api.run(DATASET, params={"kernel": "linear", "margin": "hard"}, validation={})
    assert job["error"]["type"].endswith("not-separable")


def test_a_cancelled_search_stops_all_its_trials(api):
    job = api.submit(**slow_job(), search={"gamma": [1, 2, 3]})
    until(lambda: api.read(f"/v1/jobs/{job['id']}")["status"] == "running")
    api.ok("POST", f"/v1/jobs/{job['id']}/cancel")

    assert api.run()["status"] == "succeeded"
    assert {trial["status"] for trial in trials(api, job)} == {"cancelled"}


def test_precomputed_kernels_are_validated_and_predicted(api):
    K = (X / X.std(axis=0)) @ (X / X.std(axis=0)).T
    given = api.train(
        {"X": K.tolist(), "y": y.tolist()}, params={"kernel": "precomputed"}, validation={}
    )
    rows = {"X": (X / X.std(axis=0)).tolist(), "y": y.tolist()}
    linear = api.train(rows, params={"kernel": "linear"}, scaling="none", validation={})

    assert api.read(given)["validation"]["scores"] == api.read(linear)["validation"]["scores"]
    assert (
        api.predict(given, K.tolist())["predictions"]
        == api.predict(linear, rows["X"])["predictions"]
    )


def test_r2_is_refused_on_folds_of_one_row(api):
    line = {"X": [[x] for x in range(6)], "y": list(range(6))}
    job = {"dataset": line, "task": "regression", "validation": {"folds": 6}}
    assert "rmse" in problem(api.post("/v1/jobs", json=job), 422)


def test_an_automatic_search_on_many_rows_races_on_growing_samples(local):
    lines = bz2.decompress(shared("data/libsvm/ijcnn1.bz2").read_bytes()).splitlines(True)
    job = local.run(local.upload(b"".join(lines[:20_000]))["id"], search="auto")
    rounds = {}
    for trial in trials(local, job):
        rounds.setdefault(trial["rows"], []).append(trial)
    model = local.read(f"/v1/models/{job['model']}")

    assert list(rounds) == [2500, 5000, 10_000, None]
    assert [len(each) for each in rounds.values()] == [16, 6, 2, 1]
    assert (
        rounds[None][0]["params"] == max(rounds[10_000], key=lambda trial: trial["mean"])["params"]
    )
    assert model["n_rows"] == 20_000
    assert model["validation"]["n_rows"] == pytest.approx(10_000, abs=10)
    assert model["validation"]["mean"] == pytest.approx(rounds[None][0]["mean"], abs=0.005)
    assert model["validation"]["mean"] > 0.98  # the defaults give 0.955


def test_a_search_reports_on_the_candidate_in_hand(api):
    job = api.submit(**slow_job(), search={"gamma": [1, 2]})
    until(lambda: api.read(f"/v1/jobs/{job['id']}")["progress"]["kkt_violation"])
    progress = api.ok("POST", f"/v1/jobs/{job['id']}/cancel")["progress"]
    assert (progress["trial"], progress["fold"], progress["trials_done"]) == (0, 0, 0)


def test_time_in_the_queue_does_not_count_against_a_search(service, api):
    ahead = api.submit(**slow_job())
    search = api.submit(DATASET, search="auto")
    between = api.submit(**slow_job(), search={"gamma": [3]}, time_limit=1.5)  # between its rounds
    api.ok("POST", f"/v1/jobs/{ahead['id']}/cancel")
    search, between = api.wait(search), api.wait(between)

    with connect(service.database_url).connect() as connection:
        row = connection.execute(jobs.select().where(jobs.c.id == search["id"])).one()
    assert 0 < row.clock < row.finished_at - row.started_at - 1
