import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.service import THREE_POINTS, codes, problem, slow_job, until


def test_a_job_is_accepted_at_once_or_waited_for(api):
    accepted = api.post("/v1/jobs", json={"dataset": THREE_POINTS})
    assert (accepted.status_code, accepted.json()["status"]) == (202, "queued")
    assert accepted.headers["location"] == f"/v1/jobs/{accepted.json()['id']}"

    body = json.dumps({"dataset": THREE_POINTS})
    as_curl_sends_it = {
        "Prefer": "respond-async, wait=60",
        "Content-Type": "application/x-www-form-urlencoded",
    }
    waited = api.post("/v1/jobs", content=body, headers=as_curl_sends_it)
    assert (waited.status_code, waited.json()["status"], waited.json()["attempts"]) == (
        200,
        "succeeded",
        1,
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"params": {"C": 0}}, "params.C: 0 should be greater than 0"),
        ({"params": {"C": "1"}}, "params.C"),
        ({"params": {"gama": 1}}, "params.gama: there is no such field"),
        ({"params": {"gamma": "auto"}}, "'scale'"),
        ({"params": {"C": 1, "lambda": 1}}, "Give one"),
        ({"params": {"margin": "hard", "C": 1}}, "hard margin"),
        ({"params": {"class_weight": {"2": 1}}}, "'2' is not a class"),
        ({"task": "regression", "params": {"probability": True}}, "`probability`"),
        ({"model": "a@b"}, "model: use up to 100 letters"),
        ({"target": "Y"}, "Did you mean 'y'"),
        ({"dataset": {"X": [[1], [2]], "y": [1, 1]}}, "one class"),
        ({"dataset": {"X": [[1], [2, 3]], "y": [0, 1]}}, "Row 1"),
        ({"dataset": {"x": [[1], [2]]}}, "dataset.X: this is required"),
        (
            {
                "dataset": {"X": [[k] for k in range(30)], "y": [k / 7 for k in range(30)]},
                "params": {"C": 1},
            },
            "regression",
        ),
        (
            {
                "dataset": {"X": [[k] for k in range(9000)], "y": [0, 1] * 4500},
                "params": {"solver": "qp"},
            },
            "smo",
        ),
        ({"validation": {"folds": 5}}, "3 rows cannot make 5 folds"),
        ({"task": "classification", "validation": {"metric": "rmse"}}, "not for classification"),
        ({"search": {"C": [1, -1]}}, "search.C.1"),
    ],
)
def test_a_wrong_request_is_refused_before_it_is_queued(api, change, words):
    before = api.read("/v1/jobs", limit=0)["total"]
    assert words in problem(api.post("/v1/jobs", json={"dataset": THREE_POINTS} | change), 422)
    assert api.read("/v1/jobs", limit=0)["total"] == before


def test_a_check_tells_what_a_job_would_do_and_queues_nothing(local):
    job = {"dataset": local.upload("tables/titanic_train.csv")["id"], "target": "Survived"}
    before = local.read("/v1/jobs", limit=0)["total"]
    found = local.ok("POST", "/v1/jobs/check", json=job)
    assert (found["task"], found["classes"], found["positive"]) == ("classification", [0, 1], 1)
    assert {"Sex", "PassengerId"} & {*found["columns"]} == {"Sex"}
    refused = local.post("/v1/jobs/check", json=job | {"validation": {"holdout": 1}})
    assert problem(refused, 422) == "validation.holdout: 1 should be less than 1."
    assert local.read("/v1/jobs", limit=0)["total"] == before

    queued = local.submit(**job)
    local.ok("POST", f"/v1/jobs/{queued['id']}/cancel")
    assert (queued["choices"], queued["warnings"]) == (found["choices"], found["warnings"])


def test_events_show_the_violation_and_end_with_the_job(api):
    job, violations = api.submit(**slow_job()), set()
    with api.stream("GET", f"/v1/jobs/{job['id']}/events") as stream:
        for event in (json.loads(line[6:]) for line in stream.iter_lines() if line[:5] == "data:"):
            violations |= {event["progress"]["kkt_violation"]} - {None}
            if len(violations) > 1:
                api.ok("POST", f"/v1/jobs/{job['id']}/cancel")
    assert event["status"] == "cancelled"


def test_a_job_that_runs_out_of_time_keeps_its_model(api):
    job = api.run(**slow_job(), time_limit=0.2)
    assert (job["status"], "time-limit" in codes(job)) == ("succeeded", True)
    assert api.read(f"/v1/models/{job['model']}")["certificate"]["status"] == "time_limit"
    vectors = api.read(f"/v1/models/{job['model']}/support-vectors", sort="slack")["items"]
    assert {each["position"] for each in vectors if each["slack"] > 1.1} <= {"misclassified"}


def test_cancel_ends_running_and_queued_jobs_and_frees_the_worker(api):
    running, queued = api.submit(**slow_job()), api.submit(**slow_job())
    until(lambda: api.read(f"/v1/jobs/{running['id']}")["progress"]["iterations"])
    for job in (queued, running):
        assert api.ok("POST", f"/v1/jobs/{job['id']}/cancel")["status"] == "cancelled"

    done = api.run()
    assert done["status"] == "succeeded"
    assert api.read(f"/v1/jobs/{running['id']}")["model"] is None
    assert api.ok("POST", f"/v1/jobs/{done['id']}/cancel") == done


def test_concurrent_retries_with_one_key_make_one_job(api):
    name, headers = uuid.uuid4().hex, {"Idempotency-Key": uuid.uuid4().hex}
    body = {"dataset": THREE_POINTS, "model": name}
    with ThreadPoolExecutor(8) as pool:
        jobs = list(
            pool.map(lambda _: api.ok("POST", "/v1/jobs", json=body, headers=headers), range(8))
        )

    assert len({job["id"] for job in jobs}) == 1
    assert api.wait(jobs[0])["model"] == f"{name}@1"
    other = api.post("/v1/jobs", json=body | {"scaling": "none"}, headers=headers)
    problem(other, 422, "idempotency-key-reused")


@pytest.mark.parametrize(
    "job",
    [
        {
            "params": {
                "kernel": "poly",
                "lambda": 0.1,
                "class_weight": "balanced",
                "probability": True,
            }
        },
        {"params": {"nu": 0.4}},
        {"task": "regression", "params": {"nu": 0.4, "C": 3}},
        {"task": "novelty"},
    ],
    ids=str,
)
def test_a_models_settings_sent_again_give_the_same_model(api, job):
    X = np.random.default_rng(0).normal(5, 3, (300, 3))
    dataset = {"X": X.tolist(), "y": (X[:, 0] > X[:, 1]).astype(int).tolist()}
    first = api.train(dataset, **job)
    used = {
        name: api.read(first)[name]
        for name in ("task", "columns", "target", "params", "scaling", "target_scaling")
    }
    second = api.train(dataset, **used)

    assert isinstance(used["params"]["gamma"], float)
    assert (
        api.predict(second, dataset["X"], "scores")["scores"]
        == api.predict(first, dataset["X"], "scores")["scores"]
    )


def test_a_class_weight_of_zero_leaves_the_class_out(api):
    dataset = {"X": [[0], [2], [4]], "y": ["a", "b", "c"]}
    model = api.train(dataset, params={"kernel": "linear", "class_weight": {"a": 0, "c": 2}})
    assert api.read(model)["classes"] == ["b", "c"]
    assert [vector["row"] for vector in api.read(f"{model}/support-vectors")["items"]] == [1, 2]


def test_warm_start_finds_its_rows_among_added_and_shuffled_ones(api):
    rows = [
        {"a": a, "kind": f"k{int(k)}"} for a, k in np.random.default_rng(0).normal(size=(1500, 2))
    ]
    y = [
        int(np.sin(3 * row["a"]) + (row["kind"] == "k0") > index % 7 / 5)
        for index, row in enumerate(rows)
    ]
    params = {"gamma": 5, "C": 5}
    earlier = api.run({"X": rows[:1480], "y": y[:1480]}, params=params, scaling="none")["model"]
    grown = {"X": rows[::-1], "y": y[::-1]}
    cold = api.read(api.train(grown, params=params, scaling="none"))
    warm = api.read(api.train(grown, params=params, scaling="none", warm_start=earlier))

    assert warm["certificate"]["dual"] == pytest.approx(cold["certificate"]["dual"], rel=1e-5)
    assert warm["iterations"] < cold["iterations"]


def test_mercers_check_takes_a_matrix_or_a_kernel_on_a_dataset(api):
    def check(**body):
        return api.ok("POST", "/v1/kernels/check", json=body)

    assert check(matrix=[[1, 2], [2, 1]]) == {
        "symmetric": True,
        "positive_semidefinite": False,
        "min_eigenvalue": pytest.approx(-1),
        "rows_checked": 2,
    }
    assert check(dataset=THREE_POINTS, params={"kernel": "rbf"})["positive_semidefinite"]
    assert not check(dataset=THREE_POINTS, params={"kernel": "sigmoid", "coef0": -2})[
        "positive_semidefinite"
    ]
    assert "Row 1" in problem(api.post("/v1/kernels/check", json={"matrix": [[1, 2], [2]]}), 422)


def test_a_large_job_is_checked_on_a_sample_that_keeps_its_classes_shares(local):
    texts = [[f"ticket {k}"] for k in range(4000)]
    job = {"dataset": {"X": texts, "y": [k < 4 for k in range(4000)]}, "params": {"nu": 0.1}}
    assert "at most 0.002," in problem(local.post("/v1/jobs", json=job), 422, "impossible-nu")


def test_linear_novelty_around_the_origin_and_tiny_calibrations_are_warned_of(api):
    rows = {"X": THREE_POINTS["X"]}
    assert codes(api.run(rows, task="novelty", params={"kernel": "linear", "nu": 0.5})) == [
        "origin-among-rows"
    ]
    assert codes(api.run(params={"probability": True})) == ["probabilities-not-held-out"]


def test_a_thousand_classes_stop_at_the_limit_and_train_without_one(local):
    random = np.random.default_rng(0)
    centres, y = random.normal(0, 30, (1000, 5)), np.arange(2000) % 1000
    dataset = {"X": (centres[y] + random.normal(size=(2000, 5))).tolist(), "y": y.tolist()}
    job = {"dataset": dataset, "params": {"kernel": "rbf"}}
    stopped, whole = local.run(**job, time_limit=0.001), local.train(**job)

    assert (stopped["model"], stopped["error"]["type"]) == (None, "/problems/time-limit")
    assert local.read(whole)["certificate"]["status"] == "optimal"
    assert local.read(f"{whole}/boundaries?limit=1")["total"] == 499_500
    assert local.predict(whole, centres[:5].tolist())["predictions"] == [0, 1, 2, 3, 4]


def test_a_quick_fit_passes_the_long_ones(local):
    running, waiting = (local.submit(**slow_job()) for _ in range(2))
    try:
        until(lambda: local.read(f"/v1/jobs/{running['id']}")["status"] == "running")
        assert local.run()["status"] == "succeeded"
        assert local.read(f"/v1/jobs/{waiting['id']}")["status"] == "queued"
    finally:
        for job in (waiting, running):
            local.post(f"/v1/jobs/{job['id']}/cancel")
