"""Free text beside other columns, which the learned distance takes as scores."""

import numpy as np
import pandas as pd
import pytest

import widemargin
from tests.library import calls
from tests.library.insight.views import by_columns, plotted

FILLER = "the order came on a day when we were at home and my box was by our door".split()  # noqa: SIM905
MOODS = ["delighted", "furious", "puzzled"]


def tickets(count, seed=0, moods=2):
    """The label is the mood of the note, but for a band of `wait`. No linear model finds that."""
    random = np.random.default_rng(seed)
    mood, wait = random.integers(moods, size=count), random.normal(size=count)
    notes = [
        " ".join([*random.choice(FILLER, 7), MOODS[k], *random.choice(FILLER, 2)]) for k in mood
    ]
    return pd.DataFrame({"note": notes, "wait": wait, "y": mood * (abs(wait) > 0.4)})


@pytest.fixture(scope="module")
def model():
    return calls.train(widemargin.read(tickets(500)), target="y")


def test_text_and_a_number_are_learned_together(model):
    fresh = tickets(1000, seed=1)
    linear = calls.train(widemargin.read(tickets(500)), target="y", params={"kernel": "linear"})
    assert (model.info["scaling"], model.info["transforms"]) == ("learned", {"note": "score"})
    assert model.evaluate(fresh)["accuracy"] > 0.95 > 0.87 > linear.evaluate(fresh)["accuracy"]
    drawn = [each.get("id") for each in plotted(model, kind="distance").root.iter()]
    assert drawn.count("curve") == 2


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_three_classes_or_a_quantity(task):
    model = calls.train(widemargin.read(tickets(600, moods=3)), target="y", task=task)
    figures = model.evaluate(tickets(500, 1, moods=3))
    assert figures["accuracy" if task == "classification" else "r2"] > 0.8


def test_no_training_text_is_scored_by_an_svm_that_learned_from_it():
    random = np.random.default_rng(0)
    notes = [" ".join(f"w{k}" for k in random.integers(5000, size=8)) for _ in range(400)]
    rows = pd.DataFrame({"note": notes, "x": random.random(400), "y": random.integers(2, size=400)})
    dataset = widemargin.read(rows)
    recipe = calls.train(dataset, target="y", text=["note"], validation=False).artifact.recipe
    assert abs(np.corrcoef(recipe.apply(dataset.table)[0][:, 0], rows["y"])[0, 1]) < 0.15


def test_stock_texts_are_known_apart_though_their_words_say_nothing():
    random = np.random.default_rng(0)
    stock = np.array([" ".join(random.choice(FILLER, 9)) + "." for _ in range(30)])
    which = random.integers(30, size=1200)
    rows = pd.DataFrame({"note": stock[which], "x": random.random(1200), "y": which % 2})
    model = calls.train(widemargin.read(rows[:600]), target="y", validation=False)
    assert model.info["transforms"] == {"note": "score"}
    assert model.evaluate(rows[600:])["accuracy"] > 0.98


def test_its_value_is_split_by_word(model):
    rows = [{"note": "my box came and we were furious", "wait": 1.5}, {"note": None, "wait": 1.5}]
    first, _empty = by_columns(model, rows)
    (note,) = (each for each in first["columns"] if each["column"] == "note")
    assert note["terms"][0]["term"] == "furious"
    assert sum(each["value"] for each in note["terms"]) == pytest.approx(note["value"])


def test_it_travels_and_notices_drift(model):
    fresh, copy = tickets(400, seed=2), calls.load(calls.export(model))
    assert [*copy.scores(fresh)] == [*model.scores(fresh)]
    angry = fresh.assign(note=fresh["note"].str.replace("delighted", "furious"))
    drifted = [[c["column"] for c in copy.drift(rows) if c["drifted"]] for rows in (fresh, angry)]
    assert drifted == [[], ["note"]]


def test_cells_take_scores():
    job = {"target": "y", "transforms": {"note": "score"}, "validation": False}
    model = calls.train(widemargin.read(tickets(900)), **job, params={"cells": 450})
    assert model.info["cells"] == 2
    assert model.evaluate(tickets(500, seed=1))["accuracy"] > 0.9


def test_scores_need_a_target():
    job = {"task": "novelty", "transforms": {"note": "score"}}
    calls.refusal(calls.train, widemargin.read(tickets(50)), **job, slug="invalid-transform")
