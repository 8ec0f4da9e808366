"""Jobs that name only the file and the target, and the models that come of them."""

from datetime import date, datetime, timedelta

import numpy as np
import pytest

from tests.library.calls import predict, read, train
from tests.library.features.test_choices import as_csv
from tests.service import codes
from tests.shared import shared


def trained(content, **job):
    """The model and its description."""
    content = shared(f"inputs/{content}").read_bytes() if isinstance(content, str) else content
    model = train(read(content), **job)
    return model, model.info


def answers(model, content):
    return np.array(predict(model, content)["predictions"])


def test_copied_rows_do_not_flatter_the_figures():
    _, facts = trained("copied-rows.csv", target="y")
    assert facts["validation"]["mean"] < 0.7
    assert "copies" in [each["subject"] for each in facts["choices"]]


def test_a_repeated_text_is_text():
    model, facts = trained("repeated-texts.csv", target="label")
    assert facts["text"] == ["text"]
    new = [{"text": "my table arrived cracked and late"}]
    assert predict(model, new)["predictions"] == ["bad"]


@pytest.mark.parametrize(
    ("file", "target", "columns"),
    [("id-and-text.csv", "label", ["text"]), ("ticks.csv", "y", ["tea", "cake"])],
)
def test_the_column_that_tells_is_the_one_learned_from(file, target, columns):
    _, facts = trained(file, target=target)
    assert (facts["columns"], facts["validation"]["mean"]) == (columns, 1)


def test_a_cost_is_about_the_rarer_class():
    cost = {"false_positive": 1, "false_negative": 20}
    model, facts = trained("fraud-legit.csv", target="y", threshold={"cost": cost})
    assert facts["positive"] == "fraud"
    content = shared("inputs/fraud-legit.csv").read_bytes()
    is_fraud = [line.endswith(b"fraud") for line in content.splitlines()[1:]]
    assert (answers(model, content)[is_fraud] == "fraud").sum() >= 8


def test_a_copy_of_the_target_is_left_out_unless_it_is_named():
    _, facts = trained("target-copy.csv", target="left")
    (choice,) = (each for each in facts["choices"] if each["subject"] == "left_code")
    assert (facts["columns"], choice["choice"]) == (["age"], "left out")
    assert trained("target-copy.csv", target="left", columns=["left_code"])[1]["n_features"] == 1


def test_house_prices_are_a_quantity_and_no_house_is_given_a_shed():
    model = train(read("accuracy/ames.csv.gz"), target="Sale_Price")
    facts = model.info
    assert (facts["task"], facts["target_scaling"]) == ("regression", "log")
    assert facts["validation"]["mean"] > 0.85
    assert "gaps-filled" not in codes(facts)


def test_a_missing_number_is_information():
    random = np.random.default_rng(0)
    gap = random.random(200) < 0.3
    income = np.where(gap, "", random.normal(50, 9, 200).round(1).astype(str))
    content = as_csv(income=income, age=random.integers(20, 70, 200), y=np.where(gap, "a", "b"))
    model, _ = trained(content)
    reply = predict(model, [{"income": None, "age": 40}, {"income": 50, "age": 40}])
    assert (reply["predictions"], reply["warnings"]) == (["a", "b"], [])


@pytest.mark.parametrize("growth", [0, 0.3])
def test_later_days_are_predicted_from_their_cycles(growth):
    random, day = np.random.default_rng(0), np.arange(1000)
    dates = [date(2020, 1, 1) + timedelta(int(k)) for k in day]
    weekend = np.array([each.weekday() > 4 for each in dates])
    riders = (
        900 + growth * day - 400 * weekend + 150 * np.sin(day / 58.13) + random.normal(0, 40, 1000)
    )
    model, facts = trained(as_csv(day=dates[:850], y=riders[:850].round()))
    errors = answers(model, as_csv(day=dates[850:])) - riders[850:]
    assert 1 - np.mean(errors**2) / riders[850:].var() > 0.8
    assert facts["validation"]["time"] == "day"


@pytest.mark.parametrize(("rows", "width"), [(600, 3), (2000, 15)])
def test_novelty_flags_one_later_normal_row_in_a_hundred(rows, width):
    X = np.random.default_rng(0).normal(size=(rows + 4000, width)).round(3)
    X[-1, 0] = 9
    times = [datetime(2024, 1, 1) + timedelta(minutes=7 * k) for k in range(len(X))]
    columns = {"time": times} | {f"s{j}": X[:, j] for j in range(width)}
    early, late = (
        as_csv(**{name: own[part] for name, own in columns.items()})
        for part in (slice(rows), slice(rows, None))
    )
    flagged = answers(trained(early, task="novelty")[0], late) == -1
    assert flagged[-1]
    assert 0.002 < flagged.mean() < 0.025


def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    x = np.random.default_rng(0).normal(size=(300, 2)).round(3)
    content = as_csv(a=x[:, 0], b=x[:, 1], y=np.maximum(0, 5 * x.sum(axis=1)).round(2))
    assert answers(trained(content)[0], content).min() == 0
    assert answers(trained(content, floor=False)[0], content).min() < 0


@pytest.mark.parametrize("classes", [2, 3])
def test_class_weights_decide_with_probabilities_as_without(classes):
    random = np.random.default_rng(0)
    y = np.where(random.random(600) < 0.08, 0, random.integers(1, classes, 600))
    content = as_csv(x=(y + random.normal(size=600)).round(3), y=y)
    plain, likely = (
        answers(trained(content, params=params, validation=False)[0], content)
        for params in ({"class_weight": "balanced", "probability": each} for each in (False, True))
    )
    assert (plain == likely).all()
    assert (likely[y == 0] == 0).mean() > 0.6
