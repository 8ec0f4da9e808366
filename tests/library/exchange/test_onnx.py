import csv
import json
from datetime import date, timedelta

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

from tests.library.calls import export, inputs_of, load, predict, read, refusal, train
from tests.library.exchange.travel import TWO_POINTS, blobs, fit
from tests.shared import shared


def run(model, inputs, **options):
    content = export(model, "onnx", **options)
    onnx.checker.check_model(content, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, settings)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_same(model, rows, theirs):
    (_, predictions), *others = theirs.items()
    ours = predict(model, rows, *(name.rstrip("_") for name, _ in others))
    if others:
        assert json.dumps(predictions.tolist()) == json.dumps(ours["predictions"])
    else:
        assert_allclose(predictions, ours["predictions"], rtol=1e-10)
    for name, values in others:
        assert_allclose(values, ours[name.rstrip("_")], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("task", "classes", "params"),
    [
        ("classification", 2, {"kernel": "rbf"}),
        ("classification", 2, {"probability": True}),
        ("classification", 2, {"kernel": "sigmoid", "coef0": -0.3, "probability": True}),
        ("classification", 5, {"kernel": "linear"}),
        ("classification", 5, {"kernel": "laplacian", "probability": True}),
        ("classification", 3, {"kernel": "poly", "coef0": 0.7, "probability": True}),
        ("regression", 2, {}),
        ("regression", 2, {"kernel": "linear", "nu": 0.5}),
        ("regression", 2, {"epsilon": 1000}),
        ("novelty", 2, {"nu": 0.3}),
    ],
)
def test_onnxruntime_gives_our_answers_with_scaling_and_gaps(task, classes, params):
    model = fit(task, *blobs(task, classes), params=params)
    X = blobs(task, classes, seed=1)[0]
    X[::7, 1] = np.nan
    theirs = run(model, {"X": X.astype(np.float32)})
    expected = 1 if task == "regression" else 2 + ("probability" in params)
    assert list(theirs) == ["prediction", "scores", "probabilities"][:expected]
    assert_same(model, np.where(np.isnan(X), None, X).tolist(), theirs)


@pytest.mark.parametrize("labels", [["007", "né"], [False, True], [0.5, 1.5], [-1, 2**40]])
def test_labels_keep_their_type(labels):
    model = train({"X": [[0], [7]], "y": labels}, params={"kernel": "linear"})
    assert_same(model, [[1], [6]], run(model, {"X": np.float32([[1], [6]])}))


def test_float64_input_keeps_distances_between_far_apart_clusters():
    X, y = blobs("classification")
    X[:40] += 1e8 + 0.1
    model = fit("classification", X, y, scaling="none", params={"gamma": 0.3})
    theirs = run(model, {"X": X}, input_type="float64")
    assert_allclose(theirs["scores"], predict(model, X.tolist(), "scores")["scores"], atol=1e-6)


def test_a_precomputed_kernel_takes_its_matrix():
    X, y = blobs("classification", 3, rows=30)
    model = fit("classification", X @ X.T, y, params={"kernel": "precomputed"})
    assert_same(model, (X @ X.T).tolist(), run(model, {"X": X @ X.T}, input_type="float64"))


def test_an_imported_model_keeps_libsvms_tie_rule():
    circle = b"nr_class 3\ntotal_sv 0\nrho -1 3 -2\nlabel 3 1 2\nnr_sv 0 0 0\nSV\n"
    model = load(b"svm_type c_svc\nkernel_type rbf\ngamma 1\n" + circle)
    theirs = run(model, {"X": np.float32([[1]])})
    assert theirs["prediction"].tolist() == [3]
    assert theirs["scores"].argmax() != 2


def test_penguins_go_in_as_raw_columns():
    dataset = read("tables/penguins.csv")
    model = train(dataset, target="species", params={"probability": True})
    rows = [*dataset.rows()]
    with shared("data/tables/penguins.csv").open() as file:
        texts = list(csv.DictReader(file))
    rows[0]["island"] = texts[0]["island"] = "Atlantis"
    inputs = {
        column["name"]: np.array([[row[column["name"]]] for row in texts], object)
        if column["type"] == "category"
        else np.array([[row[column["name"]]] for row in rows], float)
        for column in inputs_of(model)
    }
    assert "NA" in inputs["sex"]
    assert_same(model, rows, run(model, inputs, input_type="float64"))


def test_dates_marks_and_columns_named_like_the_graphs_own_values():
    days = [date(2024, 1, 1) + timedelta(9 * row) for row in range(24)]
    lines = [f"{day},{row % 3},{row % 5 or -999.9},{row // 12}" for row, day in enumerate(days)]
    content = "\n".join(["prediction,t0,scores,y", *lines]).encode()
    model = train(read(content, types={"t0": "category"}, missing="-999.9"))
    rows = [["2024-03-01T12:00", 1, 2], [None, "2", -999.9], ["1969-12-31", None, None]]
    inputs = {
        "prediction": np.array([[19783.5], [np.nan], [-1]]),
        "t0": np.array([["1"], ["2"], [""]], object),
        "scores": np.float32([[2], [-999.9], [np.nan]]),
    }
    theirs = run(model, inputs)
    assert list(theirs) == ["prediction_", "scores_"]
    assert_same(model, rows, theirs)


def test_a_model_too_wide_for_dense_matrices_is_refused():
    many = TWO_POINTS.replace(b"total_sv 2", b"total_sv 20").replace(b"nr_sv 1 1", b"nr_sv 1 19")
    assert "1,000,000" in refusal(export, load(many + b"-1 5000000:1\n" * 18), "onnx")
    many = TWO_POINTS.replace(b"total_sv 2", b"total_sv 90").replace(b"nr_sv 1 1", b"nr_sv 1 89")
    model = load(many + b"-1 900000:1\n" * 88)
    assert "512 MiB" in refusal(export, model, "onnx", slug="not-exportable")
