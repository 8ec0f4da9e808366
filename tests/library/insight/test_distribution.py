"""Reasons by column against the whole training distribution, and against a row that is sent."""

import json

import numpy as np
import polars as pl
import pytest

from tests.library.calls import export, load, predict, read, refusal, train
from tests.library.insight.views import by_columns, by_vectors, importance, plotted, scores, values
from tests.shared import ROOT, shared


def patients(count=600):
    random = np.random.default_rng(0)
    dose, cost = random.normal(5, 1, count), random.lognormal(3, 1, count)
    ward = random.choice(
        [*"abc", *(f"w{k}" for k in range(30))], count, p=[0.25] * 3 + [1 / 120] * 30
    )
    y = dose + np.log(cost) + 2 * (ward == "a") + 3 * (gaps := random.random(count) < 0.2)
    frame = pl.DataFrame({"dose": np.where(gaps, np.nan, dose), "cost": cost, "ward": ward, "y": y})
    return frame.fill_nan(None)


FRAME = patients()
ROWS = FRAME.drop("y").to_dicts()


@pytest.fixture(scope="module")
def dataset():
    return read(FRAME.write_csv().encode())


@pytest.fixture(scope="module")
def model(dataset):
    return train(dataset, task="regression", params={"kernel": "rbf"})


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"kernel": "linear"}, 0.01),
        ({"kernel": "rbf"}, 0.03),
        ({"kernel": "laplacian"}, 0.03),
        ({"kernel": "poly", "degree": 2}, 0.1),
        ({"cells": 200}, 0.1),
    ],
    ids=str,
)
def test_the_base_is_the_mean_score_of_rows_with_shuffled_columns(dataset, params, error):
    model = train(dataset, task="regression", params=params)
    columns = (pl.col(name).shuffle(k) for k, name in enumerate(ROWS[0]))
    mixed = predict(model, pl.concat([FRAME] * 8).select(columns).to_dicts())["predictions"]
    (item,) = by_columns(model, [{"dose": None, "cost": 20, "ward": "b"}])
    assert item["base_row"] is None
    assert item["base"] == pytest.approx(np.mean(mixed), abs=error * np.std(mixed))
    assert item["columns"][0]["column"] == "dose"
    assert len(item["columns"]) == 3


def test_the_commonest_contract_speaks_for_the_likeliest_leavers():
    frame = pl.read_csv(shared("data/accuracy/churn_telco.csv.gz"), infer_schema_length=None)[:1500]
    frame = frame.select("tenure", "Contract", "InternetService", "MonthlyCharges", "Churn")
    model = train(read(frame.write_csv().encode()), target="Churn")
    rows = frame.drop("Churn").to_dicts()
    leavers = [rows[at] for at in np.argsort(scores(model, rows))[-100:]]
    assert {row["Contract"] for row in leavers} == {"Month-to-month"}
    assert min(values(item)["Contract"] for item in by_columns(model, leavers)) > 0
    typical = by_columns(model, leavers, base_row="typical")
    assert {values(item)["Contract"] for item in typical} == {0}


def test_a_row_that_is_sent_is_the_base(model):
    row, other = {"dose": 6, "cost": 20, "ward": "a"}, {"dose": None, "cost": 20, "ward": "b"}
    (item,) = by_columns(model, [row], base_row=other)
    assert (item["base_row"], values(item)["cost"]) == (other, 0)
    assert item["base"] == pytest.approx(predict(model, [other])["predictions"][0])
    plot = plotted(model, values=json.dumps(row), base_row=json.dumps(other))
    assert f"base row: {item['base']:.4g}" in plot.texts


def test_a_number_with_gaps_is_one_axis(model):
    assert "dose" in plotted(model, x="dose", y="cost").texts
    assert "dose\N{NO-BREAK SPACE}=" in "".join(plotted(model, x="cost").texts)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_features_that_a_sparse_row_lacks_are_one_column(kernel):
    has = np.random.default_rng(0).random((400, 100)) < 0.1
    rows = [{f"x{j + 1}": 1 for j in np.flatnonzero(own)} for own in has]
    lines = (
        " ".join([str(int(own[:7].any())), *(f"{j + 1}:1" for j in np.flatnonzero(own))])
        for own in has
    )
    model = train(read("\n".join(lines).encode()), params={"kernel": kernel})
    (item,) = by_columns(model, [{"x50": 1, "x60": 1}])
    assert {*values(item)} == {"x50", "x60", "(absent features)"}
    assert item["base"] == pytest.approx(np.mean(scores(model, rows)), abs=0.05)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_export_without_rows_explains_by_column(dataset, kernel):
    model = train(dataset, task="regression", params={"kernel": kernel})
    copy = load(export(model))
    (item,) = by_columns(copy, ROWS[:1])
    assert values(item) == pytest.approx(values(by_columns(model, ROWS[:1])[0]))
    own, drawn = (importance(each) for each in (model, copy))
    assert drawn["computed_on"] == "profile"
    for first, second in zip(own["items"], drawn["items"], strict=True):
        assert second["importance"] == pytest.approx(first["importance"], rel=0.15)
    refusal(by_vectors, copy, ROWS[:1], slug="no-rows")


def test_a_model_of_the_second_release_has_a_distribution():
    folder = ROOT / "tests/fixtures/2"
    model = load((folder / "trees.widemargin").read_bytes())
    rows = json.loads((folder / "answers.json").read_text())["X"][:1]
    (item,) = by_columns(model, rows)
    assert item["base_row"] is None
    assert all(values(item).values())
