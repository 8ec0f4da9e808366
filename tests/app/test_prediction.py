import csv
import io
import json

import numpy as np
import pytest
from sklearn import metrics

from tests.service import codes, problem
from tests.solver.reference import blobs


@pytest.fixture(scope="module")
def three_points(api):
    return api.train(params={"kernel": "linear", "margin": "hard"})


def test_scores_come_with_the_classes(api, three_points):
    reply = api.predict(three_points, [[4, 4], [1, 1]], "scores")
    assert (reply["classes"], reply["predictions"]) == ([-1, 1], [1, -1])
    assert reply["scores"] == pytest.approx([2, -1])


@pytest.mark.parametrize(
    ("body", "query", "words"),
    [
        (b'{"X": [[1, 2, 3]]}', "", "3"),
        (b'{"X": [[1, Infinity]]}', "", "infinity"),
        (b'{"X": [[1, "two"]]}', "", "'two'"),
        (b'{"X": [[1, 2], [1, true]]}', "", "Row 1"),
        (b'{"X": [[false, 2]]}', "", "Row 0"),
        (b'{"X": [[1, 2]', "", "Line 1"),
        (b'{"X": %b%b}' % (b"[" * 40, b"]" * 40), "", "WIDEMARGIN_MAX_JSON_DEPTH"),
        (b'{"X": [[1.7e308, 1.7e308]], "top": 1}', "", "top"),
        (b'{"X": [[1, 2]]}', "include=probabilities", '"probability": true'),
        (b'{"X": [[1, 2]]}', "include=score", "include"),
    ],
)
def test_rows_that_cannot_be_predicted_are_refused(api, three_points, body, query, words):
    assert words in problem(api.post(f"{three_points}/predict?{query}", content=body), 422)


def test_a_score_that_overflows_is_refused_by_row(api):
    model = api.train(params={"kernel": "poly"})
    assert "Row 1" in problem(api.post(f"{model}/predict", json={"X": [[1, 1], [1e200, 0]]}), 422)


def test_a_large_body_gives_the_same_answers_and_row_numbers(api, three_points):
    X = np.random.default_rng(0).normal(2, 2, (30_000, 2)).tolist()
    assert len(json.dumps(X)) > 1 << 20
    assert api.predict(three_points, X, "scores")["scores"] == pytest.approx(
        np.sum(X, axis=1) / 2 - 2
    )
    X[25_000] = [1]
    assert "Row 25000" in problem(api.post(f"{three_points}/predict", json={"X": X}), 422).replace(
        ",", ""
    )


def test_read_options_apply_to_json_rows_too(api):
    dated = b"d,y\n13/01/2024,a\n14/01/2024,a\n13/09/2024,b\n14/09/2024,b\n"
    url = f"{api.train(api.upload(dated)['id'])}/predict"
    for query, label in (("", "a"), ("date_order=mdy", "b")):
        assert api.ok("POST", f"{url}?{query}", json={"X": [["09/01/2024"]]})["predictions"] == [
            label
        ]
    assert "date_order" in problem(api.post(url, json={"X": [["09/25/2024"]]}), 422)


def test_a_doubtful_decimal_mark_is_reported_by_predict_and_evaluate(api):
    model = api.train(api.upload(b"mass,y\n900,1\n5700,2\n")["id"])
    doubtful = b"mass;y\n5.700;2\n"
    for content in (doubtful, b"8,5\n1,5\n"):
        assert codes(api.ok("POST", f"{model}/predict", content=content)) == ["decimal-guessed"]
    assert codes(api.evaluate(model, api.upload(doubtful)["id"])) == ["decimal-guessed"]
    assert "/v1/datasets" in problem(api.post(f"{model}/evaluate", files={"file": doubtful}), 422)


def test_a_libsvm_feature_past_the_width_is_reported(api):
    model = api.train(api.upload(b"1 1:3 2:3\n1 1:4 2:3\n-1 1:1 2:1\n")["id"])
    reply = api.ok("POST", f"{model}/predict", content=b"1 1:3 2:3 7:0.01\n")
    assert (reply["predictions"], len(codes(reply))) == ([1], 1)


def test_a_csv_reply_keeps_labels_from_becoming_formulas(api):
    labels = ["=1+1", "@x", "plain"]
    model = api.train({"X": [[0], [5], [10]], "y": labels}, params={"probability": True})
    reply = api.post(
        f"{model}/predict?include=probabilities",
        json={"X": [[0], [5], [10]]},
        headers={"Accept": "text/csv"},
    )
    header, *rows = csv.reader(io.StringIO(reply.text))

    assert header == ["prediction", *(f"probability_{label}" for label in labels)]
    assert [row[0] for row in rows] == ["'=1+1", "'@x", "plain"]
    assert model.endswith(reply.headers["widemargin-model"])


@pytest.mark.parametrize("classes", [2, 3])
def test_classification_metrics_are_scikit_learns(api, classes):
    X, y = blobs(3, rows=150, classes=classes, apart=0.6)
    y[:20] = 0
    dataset = {"X": X.tolist(), "y": y.tolist()}
    model = api.train(dataset, params={"probability": classes > 2})
    reply = api.predict(model, dataset["X"], "scores" if classes == 2 else "probabilities")
    predicted, average = reply["predictions"], "binary" if classes == 2 else "macro"
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "precision": metrics.precision_score(y, predicted, average=average, zero_division=0),
        "recall": metrics.recall_score(y, predicted, average=average),
        "f1": metrics.f1_score(y, predicted, average=average),
    }
    if classes == 2:
        margins = (2 * y - 1) * np.array(reply["scores"])
        expected |= {
            "roc_auc": metrics.roc_auc_score(y, reply["scores"]),
            "average_precision": metrics.average_precision_score(y, reply["scores"]),
            "hinge_loss": metrics.hinge_loss(y, reply["scores"]),
            "zero_one_loss": metrics.zero_one_loss(y, predicted),
            "logistic_loss": np.log1p(np.exp(-margins)).mean(),
            "perceptron_loss": -margins[margins < 0].sum() / len(y),
        }
    else:
        expected["roc_auc"] = metrics.roc_auc_score(y, reply["probabilities"], multi_class="ovr")
        expected["log_loss"] = metrics.log_loss(y, reply["probabilities"])
        expected["brier"] = metrics.brier_score_loss(y, reply["probabilities"])
        expected["average_precision"] = metrics.average_precision_score(
            y, np.array(reply["probabilities"])
        )

    found = api.evaluate(model, dataset)["metrics"]
    assert found.pop("confusion_matrix") == metrics.confusion_matrix(y, predicted).tolist()
    assert found.pop("labels") == list(range(classes))
    assert found == pytest.approx(expected)


def test_regression_metrics_are_scikit_learns(api):
    X, _ = blobs(0, rows=80)
    y = 100 * X[:, 0] ** 2
    dataset = {"X": X.tolist(), "y": y.tolist()}
    model = api.train(dataset, task="regression")
    predicted = api.predict(model, dataset["X"])["predictions"]
    assert api.evaluate(model, dataset)["metrics"] == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, predicted),
            "mae": metrics.mean_absolute_error(y, predicted),
            "mape": metrics.mean_absolute_percentage_error(y, predicted),
            "max_error": metrics.max_error(y, predicted),
            "r2": metrics.r2_score(y, predicted),
        }
    )


def test_novelty_is_evaluated_with_or_without_labels(api):
    X = blobs(0, rows=200)[0].tolist()
    model = api.train({"X": X}, task="novelty", params={"nu": 0.1})
    assert api.evaluate(model, {"X": X})["metrics"] == {
        "inside_share": pytest.approx(0.9, abs=0.06)
    }
    labelled = {"X": [np.mean(X, axis=0).tolist(), [50, 50, 50]], "y": [1, -1]}
    assert api.evaluate(model, labelled)["metrics"]["accuracy"] == 1


def test_a_list_in_another_column_does_not_make_thousands_into_decimals(local):
    rows = [{"amount": 1000 * k, "picked": ["1,2", "3"][k % 2], "y": k} for k in range(10)]
    model = local.train({"X": rows}, target="y", task="regression", params={"kernel": "linear"})
    file = b'amount,picked\n"2,000","1,2"\n"7,000",3\n'
    same = local.predict(model, [rows[2] | {"picked": "1,2"}, rows[7] | {"picked": "3"}])
    reply = local.ok("POST", f"{model}/predict", content=file)
    assert reply["predictions"] == pytest.approx(same["predictions"])
    assert "decimal-guessed" in codes(local.upload(file))
    told = local.upload(file, types="picked:category")["id"]
    assert local.read(f"/v1/datasets/{told}/rows")["items"][1]["amount"] == 7000
