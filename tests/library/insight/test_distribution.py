"""Reasons by column against the whole training distribution, and against a row that is sent."""

import json

import numpy as np
import polars as pl
import pytest

from tests.library.insight.test_plots import Plot
from tests.library.insight.test_reasons import explain, scores, values
from tests.service import problem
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
def dataset(local):
    return local.upload(FRAME.write_csv().encode())["id"]


@pytest.fixture(scope="module")
def model(local, dataset):
    return local.train(dataset, task="regression", params={"kernel": "rbf"})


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
def test_the_base_is_the_mean_score_of_rows_with_shuffled_columns(local, dataset, params, error):
    model = local.train(dataset, task="regression", params=params)
    columns = (pl.col(name).shuffle(k) for k, name in enumerate(ROWS[0]))
    mixed = local.predict(model, pl.concat([FRAME] * 8).select(columns).to_dicts())["predictions"]
    (item,) = explain(local, model, [{"dose": None, "cost": 20, "ward": "b"}])
    assert item["base_row"] is None
    assert item["base"] == pytest.approx(np.mean(mixed), abs=error * np.std(mixed))
    assert item["columns"][0]["column"] == "dose"
    assert len(item["columns"]) == 3


def test_the_commonest_contract_speaks_for_the_likeliest_leavers(local):
    frame = pl.read_csv(shared("data/accuracy/churn_telco.csv.gz"), infer_schema_length=None)[:1500]
    frame = frame.select("tenure", "Contract", "InternetService", "MonthlyCharges", "Churn")
    model = local.train(local.upload(frame.write_csv().encode())["id"], target="Churn")
    rows = frame.drop("Churn").to_dicts()
    leavers = [rows[at] for at in np.argsort(scores(local, model, rows))[-100:]]
    assert {row["Contract"] for row in leavers} == {"Month-to-month"}
    assert min(values(item)["Contract"] for item in explain(local, model, leavers)) > 0
    typical = explain(local, model, leavers, base_row="typical")
    assert {values(item)["Contract"] for item in typical} == {0}


def test_a_row_that_is_sent_is_the_base(local, model):
    row, other = {"dose": 6, "cost": 20, "ward": "a"}, {"dose": None, "cost": 20, "ward": "b"}
    (item,) = explain(local, model, [row], base_row=other)
    assert (item["base_row"], values(item)["cost"]) == (other, 0)
    assert item["base"] == pytest.approx(local.predict(model, [other])["predictions"][0])
    query = {"base_row": json.dumps(other)}
    reply = local.ok("POST", f"{model}/explain", params=query, content="dose,cost,ward\n6,20,a\n")
    assert values(reply["items"][0]) == pytest.approx(values(item))
    plot = Plot(local, model, values=json.dumps(row), **query)
    assert f"base row: {item['base']:.4g}" in plot.texts
    for more in (
        {"base_row": {"dose": 1}},
        {"base_row": "usual"},
        {"base_row": other, "by": "vectors"},
    ):
        assert "base_row" in problem(local.post(f"{model}/explain", json={"X": [row], **more}), 422)


def test_a_number_with_gaps_is_one_axis(local, model):
    assert "dose" in Plot(local, model, x="dose", y="cost").texts
    assert "dose\N{NO-BREAK SPACE}=" in "".join(Plot(local, model, x="cost").texts)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_features_that_a_sparse_row_lacks_are_one_column(local, kernel):
    has = np.random.default_rng(0).random((400, 100)) < 0.1
    rows = [{f"x{j + 1}": 1 for j in np.flatnonzero(own)} for own in has]
    lines = (
        " ".join([str(int(own[:7].any())), *(f"{j + 1}:1" for j in np.flatnonzero(own))])
        for own in has
    )
    model = local.train(local.upload("\n".join(lines).encode())["id"], params={"kernel": kernel})
    (item,) = explain(local, model, [{"x50": 1, "x60": 1}])
    assert {*values(item)} == {"x50", "x60", "(absent features)"}
    assert item["base"] == pytest.approx(np.mean(scores(local, model, rows)), abs=0.05)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_export_without_rows_explains_by_column(local, dataset, kernel):
    model, copy = (
        local.train(dataset, task="regression", params={"kernel": kernel}),
        f"/v1/models/bare-{kernel}",
    )
    local.ok("POST", f"{copy}/versions", content=local.get(f"{model}/export?format=native").content)
    (item,) = local.ok("POST", f"{copy}/explain", json={"X": ROWS[:1]})["items"]
    assert values(item) == pytest.approx(values(explain(local, model, ROWS[:1])[0]))
    own, drawn = (local.read(f"{each}/importance") for each in (model, copy))
    assert drawn["computed_on"] == "profile"
    for first, second in zip(own["items"], drawn["items"], strict=True):
        assert second["importance"] == pytest.approx(first["importance"], rel=0.15)
    problem(local.post(f"{copy}/explain", json={"X": ROWS[:1], "by": "vectors"}), 422, "no-rows")


def test_a_model_of_the_second_release_has_a_distribution(local):
    folder, model = ROOT / "tests/fixtures/2", "/v1/models/second-trees"
    local.ok("POST", f"{model}/versions", content=(folder / "trees.widemargin").read_bytes())
    rows = json.loads((folder / "answers.json").read_text())["X"][:1]
    (item,) = explain(local, model, rows)
    assert item["base_row"] is None
    assert all(values(item).values())
