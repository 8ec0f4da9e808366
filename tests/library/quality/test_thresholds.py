import numpy as np
import onnxruntime
import pytest
from sklearn import metrics

from tests.library.calls import (
    export,
    held_out,
    inputs_of,
    load,
    predict,
    read,
    refusal,
    tradeoffs_of,
    train,
)
from tests.library.quality.samples import inline, rare
from tests.service import codes

X, y = rare(0, 600, share=0.2)
FRESH = rare(1, 300, share=0.5)[0]


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("threshold", [{"probability": 0.3}, {"score": -0.6}])
def test_a_threshold_holds_in_every_export(positive, threshold):
    params = {"kernel": "rbf", "probability": "probability" in threshold}
    model = train(inline(X, y), positive=positive, threshold=threshold, params=params)
    reply = predict(model, FRESH.tolist(), "scores", *["probabilities"] * params["probability"])
    expected = np.array(reply["scores"]) > -0.6
    if params["probability"]:
        expected = (np.array(reply["probabilities"])[:, positive] > 0.3) == positive
    expected = expected.astype(int).tolist()

    assert reply["predictions"] == expected != (np.array(reply["scores"]) > 0).tolist()
    assert model.info["threshold"]["value"] in threshold.values()
    session = onnxruntime.InferenceSession(export(model, "onnx", input_type="float64"))
    assert session.run(None, {"X": FRESH})[0].tolist() == expected
    for format in ("native", "libsvm"):
        if format == "libsvm" and params["probability"]:
            assert "threshold" in refusal(export, model, format, slug="not-exportable")
            continue
        assert predict(load(export(model, format)), FRESH.tolist())["predictions"] == expected


@pytest.mark.parametrize(
    ("threshold", "merit"),
    [
        ({"recall": 0.8}, lambda hits, alarms, total: (hits >= 0.8 * total) / (1 + hits + alarms)),
        ({"precision": 0.7}, lambda hits, alarms, _: hits * (hits >= 0.7 * (hits + alarms))),
        ({"best": "f1"}, lambda hits, alarms, total: hits / (hits + alarms + total)),
        (
            {"cost": {"false_positive": 1, "false_negative": 9}},
            lambda hits, alarms, _: 9 * hits - alarms,
        ),
    ],
)
def test_a_chosen_threshold_is_the_best_on_the_held_out_scores(threshold, merit):
    model = train(inline(X, 1 - y), positive=0, threshold=threshold, params={"kernel": "rbf"})
    chosen, rows = model.info["threshold"], held_out(model)
    rare_rows = rows["label"] == 0

    def at(cut):
        flagged = rows["score"] <= cut
        return merit((flagged & rare_rows).sum(), (flagged & ~rare_rows).sum(), rare_rows.sum())

    assert at(chosen["value"]) == max(map(at, rows["score"]))
    assert chosen["request"] == threshold
    assert chosen["recall"] == pytest.approx(
        metrics.recall_score(rare_rows, rows["prediction"] == 0)
    )


def test_the_curve_has_the_precision_that_each_recall_costs():
    model = train(inline(X, 1 - y), positive=0, validation={}, params={"kernel": "rbf"})
    rows, points = held_out(model), tradeoffs_of(model)
    precisions, recalls, _ = metrics.precision_recall_curve(rows["label"] == 0, -rows["score"])
    assert [each["recall"] for each in points[:80]] == [at / 100 for at in range(1, 81)]
    for each in points:
        fewest = np.flatnonzero(recalls >= each["recall"] - 1e-12)[-1]
        assert each["precision"] == pytest.approx(precisions[fewest])

    wrong = held_out(model, mistakes=True)["row"]
    assert wrong.tolist() == rows["row"][rows["label"] != rows["prediction"]].tolist()
    line = train(inline(X[:20], X[:20, 0]), task="regression", validation={})
    assert "two classes" in refusal(tradeoffs_of, line, slug="no-threshold")


def test_a_target_that_cannot_be_met_says_what_can():
    noise = inline(*rare(0, 400, share=0.2, apart=0.2))
    detail = refusal(train, noise, threshold={"precision": 0.95}, slug="threshold-unreachable")
    most = float(detail.split("The most is ")[1].split(". ")[0])
    assert train(noise, threshold={"precision": most}).info["threshold"]["request"] == {
        "precision": most
    }


def test_a_search_ranks_by_precision_at_the_recall_that_was_asked_for():
    model = train(inline(X, y), threshold={"recall": 0.8}, search={"gamma": [300, 0.05]})
    found = model.info["validation"]
    assert (found["metric"], model.info["params"]["gamma"]) == ("precision", 0.05)
    assert found["mean"] == max(trial["mean"] for trial in model.trials)


def test_bank_marketing_meets_its_recall_on_a_holdout_and_in_onnx():
    dataset = read("tables/bank-additional.csv.gz")
    model = train(dataset, threshold={"recall": 0.8}, validation={"holdout": 0.25})
    described, scored = model.info, held_out(model)
    low, high = described["validation"]["interval"]
    assert low < 0.8 < high
    assert "no-better-than-baseline" not in codes(described)

    every = [*dataset.rows()]
    rows = [every[row] for row in scored["row"]]
    feeds = {}
    for column in inputs_of(model):
        values, text = [row[column["name"]] for row in rows], column["type"] == "category"
        feeds[column["name"]] = np.array(values, object if text else float)[:, None]
    session = onnxruntime.InferenceSession(export(model, "onnx", input_type="float64"))
    for answers in (
        predict(model, rows)["predictions"],
        session.run(None, feeds)[0],
    ):
        recall = metrics.recall_score([row["y"] for row in rows], answers, pos_label="yes")
        assert recall == pytest.approx(described["validation"]["mean"])
