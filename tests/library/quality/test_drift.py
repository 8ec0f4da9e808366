"""Seeded simulations of drift: false alarms, and power."""

import numpy as np
import polars as pl
import pytest

import widemargin
from solver import Model
from solver.scaling import Scaler
from solver.settings import Kernel
from tests.library.calls import train
from tests.shared import shared
from widemargin.features import Recipe
from widemargin.features.drift import compare
from widemargin.features.encoders import ENCODERS
from widemargin.features.profile import Profile
from widemargin.features.sample import Sample
from widemargin.tables import Limits, from_json

RUNS = 20
NO_MODEL = Model("regression", Kernel("linear"), 0, Scaler.identity(), None, None, np.zeros(1))


def table_of(frame):
    return from_json(frame.to_dicts(), None, Limits())


def trained(frame, **transforms):
    """A recipe and its profile. The column `id` is not used."""
    table = table_of(frame)
    inputs = [
        ENCODERS[cells.type].fit(name, cells, None, transforms.get(name))
        for name, cells in table.cells.items()
        if name != "id"
    ]
    recipe = Recipe(inputs=inputs, names=tuple(table.cells))
    return recipe, Profile.of(Sample.of(recipe, table), NO_MODEL)


def drifted(model, frame):
    recipe, profile = model
    found = compare(profile, Sample.of(recipe, table_of(frame)))
    return {recipe.inputs[k].name for k in found.columns[found.drifted]}


def patients(random, count, visits=30, layout="ids"):
    """Each has an age, a sex and levels of their own. `ids` are shuffled, and `runs` have none."""
    who = np.repeat(np.arange(count), random.integers(1 + visits // 2, 1 + visits * 3 // 2, count))
    levels = {
        f"x{j}": random.normal(size=count)[who] + random.normal(0, 0.5, len(who)) for j in "123"
    }
    frame = pl.DataFrame(
        {
            "id": [f"p{each}" for each in random.integers(1 << 40, size=count)[who]],
            "age": random.integers(30, 90, count)[who],
            "sex": random.choice(["f", "m"], count)[who],
            "noise": random.normal(size=len(who)),
        }
        | levels
    )
    frame = frame if layout == "runs" else frame[random.permutation(len(who))]
    return frame if layout == "ids" else frame.drop("id")


@pytest.mark.parametrize(
    "layouts",
    [("ids", "ids"), ("runs", "runs"), ("ids", "bare"), ("bare", "ids"), ("bare", "runs")],
    ids=str,
)
def test_new_patients_are_no_drift_and_a_changed_column_still_is(layouts):
    random, alarms, found = np.random.default_rng(0), 0, 0
    for _ in range(RUNS):
        model = trained(patients(random, 60, 15, layouts[0]))
        later = patients(random, 30, 15, layouts[1])
        alarms += bool(drifted(model, later))
        changed = later.with_columns(pl.col("x1") + 2, pl.col("noise") + 0.8)
        found += drifted(model, changed) >= {"x1", "noise"}
    assert alarms <= 1
    assert found >= RUNS - 1


@pytest.mark.parametrize("count", [1, 4])
def test_the_ids_of_training_tell_even_a_few_new_patients_apart(count):
    random = np.random.default_rng(0)
    model = trained(patients(random, 40))
    assert sum(bool(drifted(model, patients(random, count))) for _ in range(RUNS)) <= 1


def test_one_row_of_each_new_patient_counts_in_full():
    random = np.random.default_rng(0)
    model, later = trained(patients(random, 200, 10)), patients(random, 300, 1)
    assert drifted(model, later.with_columns(pl.col("x1") + 0.9)) == {"x1"}


def test_sorted_rows_are_no_groups():
    a, b = np.random.default_rng(0).normal(size=(2, 2000))
    frame = pl.DataFrame({"a": a, "b": a + b / 2})
    later = frame[1000:].sort("a").with_columns(pl.all() + 0.5)
    assert drifted(trained(frame[:1000].sort(pl.col("a") > 0)), later) == {"a", "b"}


def shops(random, chances, count):
    drawn = random.choice(len(chances), count, p=chances / chances.sum())
    return pl.DataFrame({"shop": [f"s{k}" for k in drawn], "x": random.normal(size=count)})


@pytest.mark.parametrize(
    ("levels", "rows", "skew"), [(120, 1000, 0), (150, 5000, 0), (3000, 5000, 0), (3000, 5000, 1)]
)
def test_many_categories_drift_only_when_their_shares_change(levels, rows, skew):
    random = np.random.default_rng(0)
    chances = random.permutation(1 / np.arange(1, levels + 1) ** skew)
    training = shops(random, chances, rows)
    for model in (trained(training), trained(training.sort("shop"))):
        assert not any(drifted(model, shops(random, chances, n)) for n in (30, 300, 3000) * 2)
        for kept in (1, 20):
            some = np.isin(np.arange(levels), random.choice(levels, kept, replace=False))
            assert drifted(model, shops(random, chances * some, 500)) == {"shop"}


@pytest.mark.parametrize("later", ["one", "new"])
def test_rows_of_one_shop_or_of_new_ones_have_drifted(later):
    model = train(widemargin.read(shared("inputs/shops-train.csv")))
    (item,) = model.drift(shared(f"inputs/shops-{later}.csv"))
    assert (item["column"], item["drifted"], item["shift"] > 0.9) == ("shop", True, True)


@pytest.mark.parametrize("transform", ["cycles", "calendar"])
def test_a_later_date_is_no_drift_and_more_gaps_are(transform):
    days = np.datetime64("2021-01-01") + np.arange(1100)
    dose = np.random.default_rng(0).normal(size=1100)
    frame = pl.DataFrame(
        {"day": days.astype(str), "dose": np.where(dose > 2, np.nan, dose)}
    ).fill_nan(None)
    model, later = trained(frame[:800], day=transform), frame[1000:]
    assert drifted(model, later) == set()
    assert drifted(model, later.with_columns(pl.when(pl.col("dose") < 0).then("dose"))) == {"dose"}
