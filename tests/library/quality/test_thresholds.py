import numpy as np
import onnxruntime
import pytest
from sklearn import metrics

from tests.library.quality.samples import held_out, inline, rare
from tests.service import codes, problem

X, y = rare(0, 600, share=0.2)
FRESH = rare(1, 300, share=0.5)[0]


def export(api, model, format):
    return api.get(
        f"{model}/export",
        params={"format": format, "input_type": "float64"}
        if format == "onnx"
        else {"format": format},
    )


def through_v2(api, model, inputs):
    reply = api.ok("POST", f"{model.replace('/v1/', '/v2/')}/infer", json={"inputs": inputs})
    return reply["outputs"][0]["data"]


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("threshold", [{"probability": 0.3}, {"score": -0.6}])
def test_a_threshold_holds_on_every_protocol_and_in_every_export(local, positive, threshold):
    params = {"probability": "probability" in threshold}
    model = local.train(inline(X, y), positive=positive, threshold=threshold, params=params)
    reply = local.predict(
        model, FRESH.tolist(), "scores", *["probabilities"] * params["probability"]
    )
    expected = np.array(reply["scores"]) > -0.6
    if params["probability"]:
        expected = (np.array(reply["probabilities"])[:, positive] > 0.3) == positive
    expected = expected.astype(int).tolist()

    assert reply["predictions"] == expected != (np.array(reply["scores"]) > 0).tolist()
    assert local.read(model)["threshold"]["value"] in threshold.values()
    tensor = {"name": "X", "shape": FRESH.shape, "datatype": "FP64", "data": FRESH.tolist()}
    assert through_v2(local, model, [tensor]) == expected
    assert (
        local.ok("POST", f"{model}/invocations", json={"instances": FRESH.tolist()})["predictions"]
        == expected
    )
    session = onnxruntime.InferenceSession(export(local, model, "onnx").content)
    assert session.run(None, {"X": FRESH})[0].tolist() == expected
    for format in ("native", "libsvm"):
        file = export(local, model, format)
        if format == "libsvm" and params["probability"]:
            assert "threshold" in problem(file, 422, "not-exportable")
            continue
        local.ok("POST", "/v1/models/cut/versions", content=file.content)
        assert local.predict("/v1/models/cut", FRESH.tolist())["predictions"] == expected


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
def test_a_chosen_threshold_is_the_best_on_the_held_out_scores(local, threshold, merit):
    model = local.train(inline(X, 1 - y), positive=0, threshold=threshold)
    chosen, rows = local.read(model)["threshold"], held_out(local, model)
    rare_rows = rows["label"] == 0

    def at(cut):
        flagged = rows["score"] <= cut
        return merit((flagged & rare_rows).sum(), (flagged & ~rare_rows).sum(), rare_rows.sum())

    assert at(chosen["value"]) == max(map(at, rows["score"]))
    assert chosen["request"] == threshold
    assert chosen["recall"] == pytest.approx(
        metrics.recall_score(rare_rows, rows["prediction"] == 0)
    )


def test_the_curve_has_the_precision_that_each_recall_costs(local):
    model = local.train(inline(X, 1 - y), positive=0, validation={})
    rows, points = held_out(local, model), local.read(f"{model}/precision-recall")["items"]
    precisions, recalls, _ = metrics.precision_recall_curve(rows["label"] == 0, -rows["score"])
    assert [each["recall"] for each in points[:80]] == [at / 100 for at in range(1, 81)]
    for each in points:
        fewest = np.flatnonzero(recalls >= each["recall"] - 1e-12)[-1]
        assert each["precision"] == pytest.approx(precisions[fewest])

    wrong = held_out(local, model, mistakes=True)["row"]
    assert wrong.tolist() == rows["row"][rows["label"] != rows["prediction"]].tolist()
    line = local.train(inline(X[:20], X[:20, 0]), task="regression", validation={})
    assert "two classes" in problem(local.get(f"{line}/precision-recall"), 422, "no-threshold")


def test_a_target_that_cannot_be_met_says_what_can(api):
    noise = inline(*rare(0, 400, share=0.2, apart=0.2))
    error = api.run(noise, threshold={"precision": 0.95})["error"]
    assert error["type"].endswith("threshold-unreachable")
    most = float(error["detail"].split("The most is ")[1].split(". ")[0])
    assert api.run(noise, threshold={"precision": most})["status"] == "succeeded"


def test_a_search_ranks_by_precision_at_the_recall_that_was_asked_for(api):
    job = api.run(inline(X, y), threshold={"recall": 0.8}, search={"gamma": [300, 0.05]})
    model = api.read(f"/v1/models/{job['model']}")
    assert (model["validation"]["metric"], model["params"]["gamma"]) == ("precision", 0.05)
    assert model["validation"]["mean"] == job["progress"]["best_score"]


def test_bank_marketing_meets_its_recall_on_a_holdout_by_every_route(local):
    dataset = local.upload("tables/bank-additional.csv.gz")["id"]
    model = local.train(dataset, threshold={"recall": 0.8}, validation={"holdout": 0.25})
    described, scored = local.read(model), held_out(local, model)
    low, high = described["validation"]["interval"]
    assert low < 0.8 < high
    assert "no-better-than-baseline" not in codes(described)

    every = local.read(f"/v1/datasets/{dataset}/rows", limit=5000)["items"]
    rows = [every[row] for row in scored["row"]]
    tensors, feeds = [], {}
    for column in local.read(f"{model}/inputs")["items"]:
        values, text = [row[column["name"]] for row in rows], column["type"] == "category"
        kind = "BYTES" if text else "FP64"
        tensors.append(
            {"name": column["name"], "shape": [len(rows)], "datatype": kind, "data": values}
        )
        feeds[column["name"]] = np.array(values, object if text else float)[:, None]
    session = onnxruntime.InferenceSession(export(local, model, "onnx").content)
    for answers in (
        local.predict(model, rows)["predictions"],
        through_v2(local, model, tensors),
        session.run(None, feeds)[0],
    ):
        recall = metrics.recall_score([row["y"] for row in rows], answers, pos_label="yes")
        assert recall == pytest.approx(described["validation"]["mean"])
