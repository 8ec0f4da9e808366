import numpy as np
import pytest

from tests.app.quality.samples import columns, inline, rare
from tests.service import THREE_POINTS, codes, slow_job

RANDOM = np.random.default_rng(0)
SIGNAL = RANDOM.normal(size=200)
DAYS = np.datetime64("2024-01-01") + RANDOM.integers(0, 60, 200)


def test_a_tuned_model_that_never_predicts_the_minority_says_so(local):
    job = local.run(inline(*rare(0, 600, apart=0.3)), search={"C": [0.1, 1]})
    assert job["progress"]["best_score"] > 0.93
    assert {"never-predicted", "no-better-than-baseline"} <= set(codes(job))


def test_a_class_that_is_only_learned_by_heart_is_never_predicted(local):
    rows, params = inline(*rare(0, 300, share=0.1)), {"C": 100, "gamma": 1e6}
    assert "never-predicted" not in codes(local.run(rows, params=params))
    assert "never-predicted" in codes(local.run(rows, params=params, validation={}))
    assert "never-predicted" in codes(local.run(rows, params={"C": 0.001}))


def test_prices_as_classes_are_pointed_out_at_submission(local):
    job = local.submit(inline(SIGNAL[:, None], (300 + 40 * SIGNAL).astype(int)))
    local.ok("POST", f"/v1/jobs/{job['id']}/cancel")
    assert "looks-continuous" in codes(job)


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("customerID", RANDOM.integers(0, 50, 200), "identifier-column"),
        ("id_cliente", RANDOM.integers(0, 50, 200), "identifier-column"),
        ("ticket", RANDOM.choice(900, 200, replace=False), "identifier-column"),
        ("account", RANDOM.integers(10**8, 10**9, 200), "identifier-column"),
        ("paid", RANDOM.integers(0, 50, 200), None),
        ("population", RANDOM.integers(10**3, 10**8, 200), None),
        ("seen", DAYS.astype(str), "date-column"),
        ("created_at", DAYS.astype("M8[ms]").astype(int), "date-column"),
        ("date_of_birth", DAYS.astype(str), None),
        ("built", (DAYS - RANDOM.integers(0, 30_000, 200)).astype(str), None),
        ("lap_time", RANDOM.integers(60, 90, 200), None),
        ("order_number", RANDOM.choice(10**5, 200, replace=False), "identifier-column"),
        ("customerid", RANDOM.choice(10**5, 200, replace=False), "identifier-column"),
        ("id_verified", RANDOM.integers(0, 2, 200), None),
        ("date", 20240100 + RANDOM.integers(1, 32, 200), "date-column"),
    ],
)
def test_ids_and_timestamps_are_told_from_measurements(local, name, values, code):
    job = local.run(columns(SIGNAL > 0, x=SIGNAL, **{name: values}))
    assert codes(job) == [code] * bool(code)


def test_an_unfinished_model_says_so_with_every_answer(local):
    job = slow_job()
    model, X = local.train(**job, time_limit=0.2), job["dataset"]["X"][:2]
    tensor = {"name": "X", "shape": [2, 6], "datatype": "FP64", "data": X}
    for route, body in {
        "predict": {"X": X},
        "explain": {"X": X},
        "invocations": {"instances": X},
        "evaluate": {"dataset": job["dataset"]},
    }.items():
        assert "unfinished-model" in codes(local.ok("POST", f"{model}/{route}", json=body))
    reply = local.ok("POST", f"{model.replace('/v1/', '/v2/')}/infer", json={"inputs": [tensor]})
    assert "unfinished-model" in reply["parameters"]["warnings"]


def test_a_temporary_model_never_hides_a_real_one(api):
    api.train(model="real")
    passing = api.train(THREE_POINTS | {"y": [-1, -1, 1]}, model="real", temporary=True)

    assert api.predict("/v1/models/real", [[4, 4]])["model"] == "real@1"
    assert api.predict(passing, [[4, 4]])["predictions"] == [-1]
    listed = api.read("/v1/models", limit=10_000)["items"]
    assert [each["version"] for each in listed if each["name"] == "real"] == [1]
    assert api.read("/v1/models/real/versions")["total"] == 1
    assert api.read("/v2/models/real")["versions"] == ["1"]


def test_a_warm_start_on_other_rows_says_that_the_earlier_are_not_learned_from(local):
    X, y = rare(0, 400, share=0.4)
    earlier = local.run(inline(X[:200], y[:200]))["model"]
    assert codes(local.run(inline(X[200:], y[200:]), warm_start=earlier)) == [
        "earlier-rows-missing"
    ]
    assert codes(local.run(inline(X, y), warm_start=earlier)) == []
