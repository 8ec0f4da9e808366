import numpy as np
import pytest
from sklearn import metrics

from tests.library.calls import evaluate, held_out, predict, refusal, train
from tests.library.quality.samples import inline, rare
from tests.service import codes


def readings(seed):
    X, y = rare(seed, 800, apart=3.5)
    return inline(X, np.where(y, "fault", "ok"))


@pytest.mark.parametrize("label", [{"positive": "fault"}, {"normal": "ok"}])
def test_validation_and_evaluation_report_on_finding_the_anomalies(label):
    rows, fresh = readings(0), readings(1)
    model = train(
        rows, task="novelty", params={"nu": 0.05}, validation={"metric": "recall"}, **label
    )
    described, scored = model.info, held_out(model)

    assert described["n_rows"] == rows["y"].count("ok")
    assert (scored["label"] == -1).tolist() == [each == "fault" for each in rows["y"]]
    assert described["validation"]["mean"] > 0.9
    assert codes(described) == ["anomalies-left-out"]

    reply, found = predict(model, fresh["X"], "scores"), evaluate(model, fresh)["metrics"]
    faults, flagged = np.array(fresh["y"]) == "fault", np.array(reply["predictions"]) == -1
    assert found["precision"] == pytest.approx(metrics.precision_score(faults, flagged))
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(~faults, reply["scores"]))


def test_a_search_tunes_nu_and_a_threshold_sets_the_precision():
    job = {"task": "novelty", "normal": "ok"}
    tuned = train(readings(0), **job, search="auto")
    assert evaluate(tuned, readings(1))["metrics"]["balanced_accuracy"] > 0.95
    strict = train(readings(0), **job, params={"nu": 0.3}, threshold={"precision": 0.9})
    assert evaluate(strict, readings(1))["metrics"]["precision"] > 0.8


def test_labels_that_mean_nothing_to_the_model_are_not_scored_until_one_is_named():
    X, y = rare(0, 400, apart=6)
    model = train({"X": X[y == 0].tolist()}, task="novelty")

    rows = inline(*rare(1, 400, apart=6))  # where 1 is an anomaly, and not the model's "inside"
    found = evaluate(model, rows)
    assert (list(found["metrics"]), codes(found)) == (
        ["inside_share"],
        ["unseen-label", "unfamiliar-rows"],
    )
    named = evaluate(model, rows, positive=1)
    assert (named["metrics"]["recall"], named["positive"]) == (1, -1)


def test_a_label_that_no_row_has_is_refused():
    job = {"dataset": readings(0), "task": "novelty", "positive": "falt"}
    assert "'fault'" in refusal(train, **job, slug="unknown-label")
