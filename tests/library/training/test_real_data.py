"""Published figures, and tables as people have them, through HTTP."""

import json

import pytest

from tests.service import codes, problem
from tests.shared import shared

pytestmark = pytest.mark.usually_on("sqlite")

ALARMS = {"never-predicted", "no-better-than-baseline", "gives-away-target"}


@pytest.fixture(scope="module")
def svmguide1(api):
    return api.upload("libsvm/svmguide1")["id"], api.upload("libsvm/svmguide1.t")["id"]


@pytest.mark.parametrize(
    ("scaling", "C", "gamma", "correct"),
    [("none", 1, 0.25, 2677), ("minmax", 1, 0.25, 3846), ("minmax", 2, 2, 3875)],
)
def test_svmguide1_reproduces_the_practical_guide(api, svmguide1, scaling, C, gamma, correct):
    model = api.train(svmguide1[0], scaling=scaling, params={"C": C, "gamma": gamma})
    described = api.read(model)

    assert described["certificate"]["status"] == "optimal"
    assert ("uneven-scales" in codes(described)) == (scaling == "none")
    assert api.evaluate(model, svmguide1[1])["metrics"]["accuracy"] * 4000 == pytest.approx(
        correct, abs=2
    )


def test_automatic_search_tunes_svmguide1(api, svmguide1):
    model = api.train(svmguide1[0], search="auto")
    assert api.evaluate(model, svmguide1[1])["metrics"]["accuracy"] >= 0.965


def test_automatic_search_tunes_svmguide2(api):
    dataset = api.upload("libsvm/svmguide2")["id"]
    model = api.read(api.train(dataset, search="auto", validation={"holdout": 0.3}))
    assert model["validation"]["mean"] >= 0.78


@pytest.mark.parametrize(
    ("file", "target", "accuracy", "alarms"),
    [
        ("penguins.csv", "species", 0.98, []),
        ("titanic_train.csv", "Survived", 0.8, []),
        ("titanic.parquet", "Survived", 0.8, []),
        ("bank-additional.csv.gz", "y", 0.9, []),
        ("german.data", None, 0.74, []),
        ("Raisin_Dataset.xlsx", "Class", 0.85, []),
        ("winequality-red.csv", "quality", 0.61, ["never-predicted"]),  # 3, 4 and 8 are rare
    ],
)
def test_a_table_trains_well_with_no_false_alarm(local, file, target, accuracy, alarms):
    dataset = local.upload(f"tables/{file}")["id"]
    model = local.read(local.train(dataset, target=target, validation={}))
    assert model["validation"]["mean"] >= accuracy
    assert [code for code in codes(model) if code in ALARMS] == alarms


@pytest.mark.parametrize(
    ("file", "job"),
    [
        ("flights.csv.gz", {"target": "late"}),
        ("cal_housing.data.gz", {"task": "regression"}),
        ("mnist_test.csv.gz", {"target": "x1"}),
    ],
)
def test_a_large_table_raises_no_alarm_at_submission(local, file, job):
    queued = local.submit(local.upload(f"tables/{file}")["id"], **job)
    local.ok("POST", f"/v1/jobs/{queued['id']}/cancel")
    assert not ALARMS.intersection(codes(queued))


def test_adult_trains_with_no_settings_and_its_test_files_labels_are_named(local):
    model = local.train(local.upload("tables/adult.data.gz")["id"], validation={"holdout": 0.2})
    assert local.read(model)["validation"]["mean"] >= 0.85
    assert not ALARMS.intersection(codes(local.read(model)))

    test = local.upload("tables/adult.test.gz")["id"]
    found = local.evaluate(model, test)
    (unseen,) = [each["detail"] for each in found["warnings"] if each["code"] == "unseen-label"]
    assert "'<=50K.'" in unseen
    assert "full stop" in unseen
    assert "accuracy" not in found["metrics"]
    cure = json.loads("{" + unseen.split("`")[1] + "}")
    assert (
        local.ok("POST", f"{model}/evaluate", json={"dataset": test, **cure})["metrics"]["accuracy"]
        >= 0.85
    )


def test_penguins_are_inspected_and_predicted_in_their_own_columns(api):
    dataset = api.upload("tables/penguins.csv")["id"]
    model = api.train(dataset, target="species", drop=["year"], params={"kernel": "linear"})
    rows = api.read(f"/v1/datasets/{dataset}/rows", limit=400)["items"]

    vector = api.read(f"{model}/support-vectors", label="Gentoo", boundary=1)["items"][0]
    assert {"species": "Gentoo", **vector["x"]} == rows[vector["row"]]

    bird = dict(reversed(rows[0].items()))
    weights = [w for w in api.read(f"{model}/weights")["items"] if w["boundary"] == 0]
    score = api.read(f"{model}/boundaries")["items"][0]["bias"] + sum(
        w["weight"]
        * (bird[w["column"]] if w["category"] is None else bird[w["column"]] == w["category"])
        for w in weights
    )
    assert score < -1  # Adelie, by more than the margin against Chinstrap
    assert api.predict(model, [bird])["predictions"] == ["Adelie"]
    assert codes(api.predict(model, [bird | {"island": "Atlantis"}])) == [
        "unseen-category",
        "unfamiliar-rows",
    ]
    del bird["sex"]
    assert "'sex'" in problem(api.post(f"{model}/predict", json={"X": [bird]}), 422)

    file = shared("data/tables/penguins.csv").read_bytes()
    from_form = api.ok("POST", f"{model}/predict", files={"file": file})["predictions"]
    assert from_form == api.ok("POST", f"{model}/predict", content=file)["predictions"]
    assert from_form == api.predict(model, rows)["predictions"]


def test_sparse_text_trains_and_predicts_from_its_libsvm_files(api):
    model = api.train(api.upload("libsvm/reuters.trn.bz2")["id"], params={"kernel": "linear"})
    vector = api.read(f"{model}/support-vectors", limit=1)["items"][0]
    file = shared("data/libsvm/reuters.tst.bz2").read_bytes()

    assert 0 < len(vector["x"]) < 1000
    assert 0 not in vector["x"].values()
    assert len(api.ok("POST", f"{model}/predict", content=file)["predictions"]) == 3299
    assert api.evaluate(model, api.upload(file)["id"])["metrics"]["accuracy"] > 0.97
