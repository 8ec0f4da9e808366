"""Jobs that name only the file and the target, and the models that come of them."""

from datetime import date, datetime, timedelta

import numpy as np
import pytest

from tests.library.features.test_choices import as_csv
from tests.service import codes
from tests.shared import shared


def trained(api, content, **job):
    """The model's path and description."""
    content = shared(f"inputs/{content}").read_bytes() if isinstance(content, str) else content
    model = api.train(api.upload(content)["id"], **job)
    return model, api.read(model)


def answers(api, model, content):
    return np.array(api.ok("POST", f"{model}/predict", content=content)["predictions"])


def test_copied_rows_do_not_flatter_the_figures(local):
    _, facts = trained(local, "copied-rows.csv", target="y")
    assert facts["validation"]["mean"] < 0.7
    assert "copies" in [each["subject"] for each in facts["choices"]]


def test_a_repeated_text_is_text(local):
    model, facts = trained(local, "repeated-texts.csv", target="label")
    assert facts["text"] == ["text"]
    new = [{"text": "my table arrived cracked and late"}]
    assert local.predict(model, new)["predictions"] == ["bad"]


@pytest.mark.parametrize(
    ("file", "target", "columns"),
    [("id-and-text.csv", "label", ["text"]), ("ticks.csv", "y", ["tea", "cake"])],
)
def test_the_column_that_tells_is_the_one_learned_from(local, file, target, columns):
    _, facts = trained(local, file, target=target)
    assert (facts["columns"], facts["validation"]["mean"]) == (columns, 1)


def test_a_cost_is_about_the_rarer_class(local):
    cost = {"false_positive": 1, "false_negative": 20}
    model, facts = trained(local, "fraud-legit.csv", target="y", threshold={"cost": cost})
    assert facts["positive"] == "fraud"
    content = shared("inputs/fraud-legit.csv").read_bytes()
    is_fraud = [line.endswith(b"fraud") for line in content.splitlines()[1:]]
    assert (answers(local, model, content)[is_fraud] == "fraud").sum() >= 8


def test_a_copy_of_the_target_is_left_out_and_the_job_says_so_at_once(local):
    dataset = local.upload(shared("inputs/target-copy.csv").read_bytes())["id"]
    job = local.submit(dataset, target="left")
    facts = local.read(f"/v1/models/{local.wait(job)['model']}")
    assert (facts["columns"], facts["choices"]) == (["age"], job["choices"])
    (choice,) = (each for each in job["choices"] if each["subject"] == "left_code")
    assert choice["choice"] == "left out"
    assert local.read(local.train(dataset, target="left", columns=["left_code"]))["n_features"] == 1


def test_house_prices_are_a_quantity_and_no_house_is_given_a_shed(local):
    model = local.train(local.upload("accuracy/ames.csv.gz")["id"], target="Sale_Price")
    facts = local.read(model)
    assert (facts["task"], facts["target_scaling"]) == ("regression", "log")
    assert facts["validation"]["mean"] > 0.85
    assert "gaps-filled" not in codes(facts)


def test_a_missing_number_is_information(local):
    random = np.random.default_rng(0)
    gap = random.random(200) < 0.3
    income = np.where(gap, "", random.normal(50, 9, 200).round(1).astype(str))
    content = as_csv(income=income, age=random.integers(20, 70, 200), y=np.where(gap, "a", "b"))
    model, _ = trained(local, content)
    reply = local.predict(model, [{"income": None, "age": 40}, {"income": 50, "age": 40}])
    assert (reply["predictions"], reply["warnings"]) == (["a", "b"], [])


@pytest.mark.parametrize("growth", [0, 0.3])
def test_later_days_are_predicted_from_their_cycles(local, growth):
    random, day = np.random.default_rng(0), np.arange(1000)
    dates = [date(2020, 1, 1) + timedelta(int(k)) for k in day]
    weekend = np.array([each.weekday() > 4 for each in dates])
    riders = (
        900 + growth * day - 400 * weekend + 150 * np.sin(day / 58.13) + random.normal(0, 40, 1000)
    )
    model, facts = trained(local, as_csv(day=dates[:850], y=riders[:850].round()))
    errors = answers(local, model, as_csv(day=dates[850:])) - riders[850:]
    assert 1 - np.mean(errors**2) / riders[850:].var() > 0.8
    assert facts["validation"]["time"] == "day"


@pytest.mark.parametrize(("rows", "width"), [(600, 3), (2000, 15)])
def test_novelty_flags_one_later_normal_row_in_a_hundred(local, rows, width):
    X = np.random.default_rng(0).normal(size=(rows + 4000, width)).round(3)
    X[-1, 0] = 9
    times = [datetime(2024, 1, 1) + timedelta(minutes=7 * k) for k in range(len(X))]
    columns = {"time": times} | {f"s{j}": X[:, j] for j in range(width)}
    early, late = (
        as_csv(**{name: own[part] for name, own in columns.items()})
        for part in (slice(rows), slice(rows, None))
    )
    flagged = answers(local, trained(local, early, task="novelty")[0], late) == -1
    assert flagged[-1]
    assert 0.002 < flagged.mean() < 0.025


def test_a_target_that_is_never_negative_gets_no_negative_prediction(local):
    x = np.random.default_rng(0).normal(size=(300, 2)).round(3)
    content = as_csv(a=x[:, 0], b=x[:, 1], y=np.maximum(0, 5 * x.sum(axis=1)).round(2))
    assert answers(local, trained(local, content)[0], content).min() == 0
    assert answers(local, trained(local, content, floor=False)[0], content).min() < 0


@pytest.mark.parametrize("classes", [2, 3])
def test_class_weights_decide_with_probabilities_as_without(local, classes):
    random = np.random.default_rng(0)
    y = np.where(random.random(600) < 0.08, 0, random.integers(1, classes, 600))
    content = as_csv(x=(y + random.normal(size=600)).round(3), y=y)
    plain, likely = (
        answers(local, trained(local, content, params=params, validation=False)[0], content)
        for params in ({"class_weight": "balanced", "probability": each} for each in (False, True))
    )
    assert (plain == likely).all()
    assert (likely[y == 0] == 0).mean() > 0.6
