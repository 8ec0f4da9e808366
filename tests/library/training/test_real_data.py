"""Published figures, and tables as people have them."""

import json
from unittest.mock import ANY

import pytest

from tests.library.calls import (
    boundaries_of,
    checked,
    evaluate,
    predict,
    read,
    refusal,
    train,
    vectors_of,
    weights_of,
)
from tests.service import codes
from tests.shared import shared

ALARMS = {"never-predicted", "no-better-than-baseline", "gives-away-target"}


@pytest.fixture(scope="module")
def svmguide1():
    return read("libsvm/svmguide1"), read("libsvm/svmguide1.t")


@pytest.mark.parametrize(
    ("scaling", "C", "gamma", "correct"),
    [("none", 1, 0.25, 2677), ("minmax", 1, 0.25, 3846), ("minmax", 2, 2, 3875)],
)
def test_svmguide1_reproduces_the_practical_guide(svmguide1, scaling, C, gamma, correct):
    model = train(svmguide1[0], scaling=scaling, params={"C": C, "gamma": gamma})
    described = model.info

    assert described["certificate"]["status"] == "optimal"
    assert ("uneven-scales" in codes(described)) == (scaling == "none")
    assert evaluate(model, svmguide1[1])["metrics"]["accuracy"] * 4000 == pytest.approx(
        correct, abs=2
    )


def test_automatic_search_tunes_svmguide1(svmguide1):
    model = train(svmguide1[0], search="auto", params={"kernel": "rbf"})
    assert evaluate(model, svmguide1[1])["metrics"]["accuracy"] >= 0.965


@pytest.mark.parametrize("params", [{}, {"kernel": "rbf"}], ids=["automatic", "rbf"])
def test_automatic_search_tunes_svmguide2(params):
    dataset = read("libsvm/svmguide2")
    job = {"search": "auto", "params": params, "validation": {"holdout": 0.3}}
    model = train(dataset, **job).info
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
        ("winequality-red.csv", "quality", 0.6, ["never-predicted"]),  # 3, 4 and 8 are rare
    ],
)
def test_a_table_trains_well_with_no_false_alarm(file, target, accuracy, alarms):
    dataset = read(f"tables/{file}")
    model = train(dataset, target=target, validation={}).info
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
def test_a_large_table_raises_no_alarm_before_training(file, job):
    queued = checked(read(f"tables/{file}"), **job)
    assert not ALARMS.intersection(codes(queued))


def test_adult_trains_with_no_settings_and_its_test_files_labels_are_named():
    model = train(read("tables/adult.data.gz"), validation={"holdout": 0.2})
    assert model.info["validation"]["mean"] >= 0.85
    assert not ALARMS.intersection(codes(model.info))

    test = read("tables/adult.test.gz")
    found = evaluate(model, test)
    (unseen,) = [each["detail"] for each in found["warnings"] if each["code"] == "unseen-label"]
    assert "'<=50K.'" in unseen
    assert "full stop" in unseen
    assert "accuracy" not in found["metrics"]
    cure = json.loads("{" + unseen.split("`")[1] + "}")
    assert evaluate(model, test, **cure)["metrics"]["accuracy"] >= 0.85


def test_penguins_are_inspected_and_predicted_in_their_own_columns():
    dataset = read("tables/penguins.csv")
    model = train(dataset, target="species", drop=["year"], params={"kernel": "linear"})
    rows = [*dataset.rows()]

    vector = vectors_of(model, label="Gentoo", boundary=1)[0]
    assert {"species": "Gentoo", **vector["x"], "year": ANY} == rows[vector["row"]]

    bird = dict(reversed(rows[0].items()))
    weights = [w for w in weights_of(model) if w["boundary"] == 0]
    score = boundaries_of(model)[0]["bias"] + sum(
        w["weight"]
        * (bird[w["column"]] if w["category"] is None else bird[w["column"]] == w["category"])
        for w in weights
    )
    assert score < -1  # Adelie, by more than the margin against Chinstrap
    assert predict(model, [bird])["predictions"] == ["Adelie"]
    assert codes(predict(model, [bird | {"island": "Atlantis"}])) == [
        "unseen-category",
        "unfamiliar-rows",
    ]
    del bird["sex"]
    assert "'sex'" in refusal(predict, model, [bird])

    file = shared("data/tables/penguins.csv").read_bytes()
    assert predict(model, file)["predictions"] == predict(model, rows)["predictions"]


def test_sparse_text_trains_and_predicts_from_its_libsvm_files():
    model = train(read("libsvm/reuters.trn.bz2"), params={"kernel": "linear"})
    vector = vectors_of(model, limit=1)[0]
    file = shared("data/libsvm/reuters.tst.bz2").read_bytes()

    assert 0 < len(vector["x"]) < 1000
    assert 0 not in vector["x"].values()
    assert len(predict(model, file)["predictions"]) == 3299
    assert evaluate(model, read(file))["metrics"]["accuracy"] > 0.97
