import numpy as np
import polars as pl
import pytest
from sklearn.svm import SVC

from solver.cells.partition import OVERLAP, Partition
from tests.library.calls import (
    boundaries_of,
    checked,
    evaluate,
    export,
    held_out,
    load,
    predict,
    read,
    refusal,
    train,
    vectors_of,
)
from tests.library.insight.views import by_vectors, plotted
from tests.library.quality.samples import columns, inline
from tests.library.tables.samples import parquet
from tests.service import codes

CELLS = {"cells": 300, "C": 10, "gamma": 2}


def waves(seed, rows):
    X = np.random.default_rng(seed).normal(size=(rows, 2))
    return X, np.sin(2 * X[:, 0]) + np.cos(2 * X[:, 1])


X, HEIGHT = waves(0, 3000)
FRESH, FRESH_HEIGHT = waves(1, 1000)


def test_cells_are_even_and_each_gains_the_rows_nearest_its_border():
    partition = Partition.fit(X, 10)
    homes, reaches = dict(partition.homes(X)), partition.reaches(X)
    assert [len(rows) for rows in homes.values()] == [300] * 10
    assert all(next(partition.homes(X[[rows[0]]]))[0] == cell for cell, rows in homes.items())
    for cell, _, squares in partition.near(X, reaches.max()):
        assert (squares <= reaches[cell] ** 2).sum() == pytest.approx(300 * (1 + OVERLAP), abs=1)
    assert Partition.fit(np.repeat(X[:2], 500, axis=0), 10).count == 2


@pytest.fixture(scope="module")
def model():
    return train(inline(X, HEIGHT > 0), params=CELLS, scaling="none")


def test_cells_are_nearly_the_exact_model_and_claim_only_their_own_optima(model):
    described = model.info
    assert (described["cells"], described["n_rows"], described["params"]["cells"]) == (
        10,
        3000,
        300,
    )
    assert described["certificate"].items() >= {"status": "optimal", "scope": "cells"}.items()
    exact = SVC(C=10, gamma=2).fit(X, HEIGHT > 0).predict(FRESH)
    predictions = predict(model, FRESH.tolist())["predictions"]
    assert np.mean(predictions == exact) > 0.97
    assert [predict(model, [row])["predictions"][0] for row in FRESH[:5].tolist()] == predictions[
        :5
    ]


def test_a_cell_is_the_exact_svm_of_its_support_vectors_and_explains_its_rows(model):
    (item,) = by_vectors(model, [[0.3, 1.1]], top=1000)["items"]
    vectors = vectors_of(model, cell=item["cell"])
    rows = [vector["row"] for vector in vectors]
    peer = SVC(C=10, gamma=2, tol=1e-6).fit(X[rows], HEIGHT[rows] > 0)

    assert item["score"] == pytest.approx(peer.decision_function([[0.3, 1.1]])[0], abs=0.01)
    assert item["score"] == pytest.approx(predict(model, [[0.3, 1.1]], "scores")["scores"][0])
    assert sorted(each["row"] for each in item["contributions"]) == rows
    assert [list(vector["x"].values()) for vector in vectors] == X[rows].tolist()
    assert [each["cell"] for each in boundaries_of(model)] == list(range(10))
    assert "10 cells" in plotted(model).words


def test_cells_travel_natively_and_no_other_way(model):
    there, here = (
        predict(each, FRESH.tolist(), "scores")["scores"] for each in (load(export(model)), model)
    )
    assert there == here
    for format in ("onnx", "libsvm"):
        assert "cells" in refusal(export, model, format, slug="not-exportable")


def test_cells_that_lack_classes_give_calibrated_probabilities():
    bins, params = (
        [-1, 0, 1, 1.9],
        CELLS | {"cells": 100, "probability": True, "class_weight": "balanced"},
    )
    model = train(inline(X, np.digitize(HEIGHT, bins)), params=params, validation={"folds": 3})
    reply, truth = (
        predict(model, FRESH.tolist(), "probabilities"),
        np.digitize(FRESH_HEIGHT, bins),
    )
    accuracy = np.mean(reply["predictions"] == truth)

    assert 0 in [each["n_support"] for each in boundaries_of(model)]
    assert accuracy > 0.8
    assert np.max(reply["probabilities"], axis=1).mean() == pytest.approx(accuracy, abs=0.1)
    assert model.info["validation"]["mean"] == pytest.approx(accuracy, abs=0.06)
    for query in ({}, {"boundary": 13}):
        assert plotted(model, **query).texts


def test_a_searched_threshold_holds_for_cells_on_a_holdout():
    noisy = HEIGHT + np.random.default_rng(0).normal(0, 0.5, 3000) > 1
    job = {"params": {"cells": 500}, "search": {"C": [1, 10]}, "threshold": {"recall": 0.9}}
    model = train(inline(X, noisy), **job, validation={"holdout": 0.3})
    rows, (low, high) = held_out(model), model.info["threshold"]["recall_interval"]
    assert low < 0.9 < high
    assert predict(model, X[rows["row"]].tolist())["predictions"] == rows["prediction"].tolist()


def test_regression_in_cells_with_categories_weights_and_a_log_target():
    rows = columns(
        np.exp(HEIGHT),
        a=X[:, 0],
        b=X[:, 1],
        side=np.where(X[:, 0] > 0, "r", "l"),
        w=1 + np.arange(3000) % 2,
    )
    model = train(
        rows,
        task="regression",
        weight="w",
        target_scaling="log",
        params=CELLS,
        validation={"holdout": 0.2},
    )
    assert model.info["validation"]["mean"] > 0.95


def test_novelty_in_cells_flags_about_nu_of_normal_rows_and_all_far_ones():
    model = train({"X": X.tolist()}, task="novelty", params={"cells": 500, "nu": 0.1})
    assert evaluate(model, {"X": FRESH.tolist()})["metrics"]["inside_share"] == pytest.approx(
        0.9, abs=0.04
    )
    assert predict(model, [[6, 6], [-7, 0]])["predictions"] == [-1, -1]


def test_sparse_rows_in_cells():
    seen, test = (read(f"libsvm/{name}") for name in ("svmguide1", "svmguide1.t"))
    model = train(seen, scaling="maxabs", params={"cells": 500, "C": 2, "gamma": 8})
    assert evaluate(model, test)["metrics"]["accuracy"] > 0.96


def test_few_rows_make_the_exact_model():
    described = train(params={"cells": "auto"}).info
    assert (described["cells"], described["certificate"]["scope"], codes(described)) == (
        None,
        "whole",
        ["one-cell"],
    )


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"kernel": "linear"}, "needs no cells"),
        ({"margin": "hard"}, "hard margin"),
        ({"nu": 0.1}, "`nu`"),
        ({"multiclass": "ovr"}, "`ovr`"),
        ({"cells": 3}, "50"),
    ],
)
def test_cells_are_refused_where_they_make_no_sense(params, words):
    job = {"dataset": inline(X[:9], HEIGHT[:9] > 0), "params": {"cells": "auto"} | params}
    assert words in refusal(train, **job)


def test_cells_are_refused_where_their_pairs_of_classes_would_swamp_the_rows():
    job = {"dataset": inline(X[:2000], np.arange(2000) % 500), "params": {"cells": 100}}
    assert "2,495,000 boundaries" in refusal(train, **job)


def test_a_job_that_will_take_minutes_is_told_of_cells_and_its_limit_holds():
    rows, height = waves(0, 500_000)
    noise = np.random.default_rng(1).normal(size=len(height))
    dataset = read(parquet(pl.DataFrame({"X": rows, "y": height + noise > 0})))
    exact = checked(dataset, params={"kernel": "rbf"})
    assert [
        ("minutes" in each["detail"], "cells" in each["detail"]) for each in exact["warnings"]
    ] == [(True, True)]
    assert codes(exact) == ["long-job"]
    automatic = checked(dataset)
    assert (codes(automatic), automatic["choices"][-1]["subject"]) == ([], "cells")
    in_cells = {"kernel": "rbf", "cells": "auto"}
    refusal(train, dataset, params=in_cells, time_limit=0.01, slug="time-limit")
