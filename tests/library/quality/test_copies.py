"""Copies of a row stay on one side of every split, and rows that are equal by chance do not."""

import numpy as np
import pytest

from tests.library.calls import read, train
from tests.library.quality.samples import columns
from tests.shared import shared
from widemargin.quality.outcomes import NO_FOLD
from widemargin.tables import Limits, ReadOptions, read_file
from widemargin.tables.reading import from_json
from widemargin.training.inputs import choose
from widemargin.training.request import TrainingRequest
from widemargin.training.splits import split


def splits_of(rows, **asked):
    table = from_json(rows["X"], rows["y"], Limits()) if isinstance(rows, dict) else rows
    request = TrainingRequest(**{"task": "classification", "validation": {}} | asked)
    return split(table, choose(table, request, 1000), request)


def patients(random, count=302):
    """Five measurements in whole numbers, and eight categories."""
    measured = np.rint(random.normal(size=(count, 5)) * [9, 17, 50, 22, 10])
    return np.hstack([measured, random.integers(0, [2, 4, 2, 3, 2, 3, 4, 3], (count, 8))])


@pytest.mark.parametrize("holdout", [None, 0.2])
@pytest.mark.parametrize("apart", [[], ["group"], ["time"], ["group", "time"]])
def test_no_model_is_scored_on_a_copy_of_a_row_that_it_learned_from(holdout, apart):
    random, place = np.random.default_rng(0), np.arange(1025)
    patient = random.permutation(place % 302)
    X, y = patients(random)[patient], random.integers(0, 2, 302)[patient]
    rows = columns(y, id=place, group=np.where(place < 60, place // 2, place), time=place, **{
        f"v{j}": values for j, values in enumerate(X.T)
    })  # fmt: skip
    asked = {"holdout": holdout, "folds": 5} | {name: name for name in apart}
    splits = splits_of(rows, columns=[f"v{j}" for j in range(13)], validation=asked)

    assert splits.n_copies == 1025 - 302
    for fold in [*range(5), *([NO_FOLD] if holdout else [])]:
        scored, trained = splits.scored(fold), splits.trained(fold)
        assert len(scored)
        assert not {*patient[scored]} & {*patient[trained]}
    assert len({*zip(patient, splits.units(place), strict=True)}) == 302


def test_oversampled_rows_are_copies_for_the_calibration_too():
    X = np.random.default_rng(0).normal(size=(520, 3))
    row = np.append(np.arange(500), np.repeat(np.arange(500, 520), 25))
    rows = {"X": X[row].tolist(), "y": (row >= 500).tolist()}
    splits = splits_of(rows, validation=None, params={"probability": True})
    assert np.unique(splits.together).size == 520


@pytest.mark.parametrize("form", ["plain", "one-hot", "redundant", "skewed"])
@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize(("count", "width", "levels"), [(200, 3, 4), (2000, 4, 5), (500, 5, 5)])
def test_rows_of_few_categories_are_equal_by_chance(form, noise, count, width, levels):
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, levels + 1) ** (1.5 * (form == "skewed"))
    X = random.choice(levels, (count, width), p=shares / shares.sum())
    y = (X.sum(axis=1) + (random.random(count) < noise)) % 2
    forms = {"one-hot": np.eye(levels)[X].reshape(count, -1), "redundant": np.hstack([X, X // 2])}
    assert splits_of({"X": forms.get(form, X).tolist(), "y": y.tolist()}).n_copies == 0


def test_texts_and_sparse_rows_have_copies(tmp_path):
    random = np.random.default_rng(0)
    bags = [np.sort(random.choice(300, 6, replace=False)) + 1 for _ in range(50)] * 3
    texts = columns(np.arange(150) % 2, note=[" ".join(f"w{j}" for j in bag) for bag in bags])
    lines = (f"{k % 2} " + " ".join(f"{j}:1" for j in bag) for k, bag in enumerate(bags))
    (path := tmp_path / "rows").write_text("\n".join(lines))

    assert splits_of(texts, text=["note"]).n_copies == 100
    assert splits_of(read_file(path, ReadOptions(), Limits())).n_copies == 100


def test_rows_with_no_time_are_learned_from_and_never_scored():
    days = [None if k % 10 == 0 else k for k in range(100)]
    rows = columns(
        np.arange(100) // 2 % 2, day=days, v=np.arange(100) / 7, shop=np.arange(100) // 3
    )
    undated = set(range(0, 100, 10))
    splits = splits_of(rows, validation={"time": "day", "holdout": 0.2, "folds": 3})
    for fold in (0, 1, 2, NO_FOLD):
        assert undated <= {*splits.trained(fold)}
        assert len(splits.scored(fold)) == 18
    splits = splits_of(rows, validation={"time": "day", "group": "shop"})
    assert not undated & {*np.flatnonzero(splits.folds >= 0)}


def test_random_labels_four_times_over_validate_near_chance():
    dataset = read(shared("inputs/copied-rows.csv").read_bytes())
    validation = train(dataset, target="y", validation={}).info["validation"]
    low, high = validation["interval"]
    assert validation["mean"] < 0.7
    assert low < 0.5 < high
    assert high - low > 0.3  # of 30 rows, not of 120
