"""What the service adds to training. tests/library has the quality of the models."""

import numpy as np
import polars as pl
import pytest

from tests.library.quality.samples import columns, inline, rare
from tests.library.tables.samples import parquet
from tests.service import THREE_POINTS, codes, problem, slow_job, until
from tests.shared import shared


def through_v2(api, model, *inputs):
    reply = api.ok("POST", f"{model.replace('/v1/', '/v2/')}/infer", json={"inputs": inputs})
    return reply["outputs"][0]["data"]


def tensor(name, X):
    return {"name": name, "shape": X.shape, "datatype": "FP64", "data": X.tolist()}


def test_a_copy_of_the_target_is_left_out_and_the_job_says_so_at_once(local):
    dataset = local.upload(shared("inputs/target-copy.csv").read_bytes())["id"]
    job = local.submit(dataset, target="left")
    facts = local.read(f"/v1/models/{local.wait(job)['model']}")
    assert (facts["columns"], facts["choices"]) == (["age"], job["choices"])
    (choice,) = (each for each in job["choices"] if each["subject"] == "left_code")
    assert choice["choice"] == "left out"


def test_a_job_that_fails_has_the_facts_of_its_problem_and_no_model(local):
    rows = {"X": [[0], [1], [1], [2]], "y": [0, 0, 1, 1]}
    ended = local.run(rows, params={"kernel": "linear", "margin": "hard"})
    assert (ended["status"], ended["model"]) == ("failed", None)
    assert (ended["error"]["type"], ended["error"]["rows"]) == ("/problems/not-separable", [1, 2])


def test_cells_that_run_out_of_time_before_any_is_solved_make_no_model(local):
    X, y = rare(0, 100_000, share=0.5)
    dataset = local.upload(parquet(pl.DataFrame({"X": X, "y": y})))["id"]
    ended = local.run(dataset, params={"kernel": "rbf", "cells": "auto"}, time_limit=0.01)
    assert (ended["model"], ended["error"]["type"]) == (None, "/problems/time-limit")


@pytest.mark.usually_on("sqlite")
def test_a_holdout_dataset_gives_what_evaluate_does_even_if_deleted_meanwhile(api):
    rows, test = inline(*rare(0, 200, 0.4)), inline(*rare(1, 300, 0.4))
    holdout = api.ok("POST", "/v1/datasets", json=test)["id"]
    blocker = api.submit(**slow_job())
    until(lambda: api.read(f"/v1/jobs/{blocker['id']}")["status"] == "running")
    job = api.submit(rows, validation={"holdout": holdout})
    api.ok("DELETE", f"/v1/datasets/{holdout}")
    api.ok("POST", f"/v1/jobs/{blocker['id']}/cancel")
    model = f"/v1/models/{api.wait(job)['model']}"

    described = api.read(model)
    assert described["validation"]["metrics"] == api.evaluate(model, test)["metrics"]
    assert (described["n_rows"], described["validation"]["folds"]) == (200, 0)
    assert codes(api.evaluate(model, test)) == []
    assert codes(api.evaluate(model, rows)) == ["training-rows"]


def test_a_holdout_that_cannot_serve_is_refused_or_warned_of_at_once(local):
    rows = inline(*rare(0, 60, 0.4))
    for holdout, words in ((rows, "training rows themselves"), ({"X": [[1]], "y": [0]}, "holdout")):
        job = {"dataset": rows, "validation": {"holdout": holdout}}
        assert words in problem(local.post("/v1/jobs", json=job), 422)
    rows, later = (columns(np.arange(60) % 2, x=x, g=np.arange(60) // 3) for x in rare(0, 60)[0].T)
    job = local.submit(rows, validation={"group": "g", "holdout": later})
    assert "holdout-overlaps" in codes(job)
    assert "holdout-overlaps" in codes(local.wait(job))


def test_held_out_rows_and_the_curve_are_listed_for_a_validated_model(local):
    X, y = rare(0, 200, 0.3)
    model = local.train(inline(X, y), validation={})
    rows = local.read(f"{model}/held-out", limit=200)["items"]
    wrong = local.read(f"{model}/held-out", mistakes=True, sort="wrong")["items"]
    assert [each["label"] for each in rows] == y.tolist()
    assert {e["row"] for e in wrong} == {e["row"] for e in rows if e["label"] != e["prediction"]}
    assert local.read(f"{model}/precision-recall")["items"][-1]["recall"] == 1
    assert local.get(f"{model}/plot.svg?kind=roc").status_code == 200
    problem(local.get(f"{local.train()}/held-out"), 422, "not-validated")


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("threshold", [{"probability": 0.3}, {"score": -0.6}])
def test_a_threshold_holds_on_every_protocol(local, positive, threshold):
    rows, fresh = inline(*rare(0, 200, 0.2)), rare(1, 300, 0.5)[0]
    params = {"probability": "probability" in threshold}
    model = local.train(rows, positive=positive, threshold=threshold, params=params)
    reply = local.predict(model, fresh.tolist(), "scores")
    invoked = local.ok("POST", f"{model}/invocations", json={"instances": fresh.tolist()})
    assert reply["predictions"] != (np.array(reply["scores"]) > 0).tolist()
    assert reply["predictions"] == invoked["predictions"]
    assert reply["predictions"] == through_v2(local, model, tensor("X", fresh))


def test_a_vector_column_is_one_tensor(local):
    X, y = rare(0, 90, 0.5)
    model = local.train(local.upload(parquet(pl.DataFrame({"embedding": X, "y": y})))["id"])
    expected = local.predict(model, X.tolist())["predictions"]
    assert through_v2(local, model, tensor("embedding", X)) == expected


def test_penguins_are_inspected_with_a_dropped_column_and_predicted_from_a_form(local):
    dataset = local.upload("tables/penguins.csv")["id"]
    model = local.train(dataset, target="species", drop=["year"], params={"kernel": "linear"})
    rows = local.read(f"/v1/datasets/{dataset}/rows", limit=400)["items"]
    vector = local.read(f"{model}/support-vectors", label="Gentoo", boundary=1)["items"][0]
    assert {"species": "Gentoo", **vector["x"]} == rows[vector["row"]]
    weights = local.read(f"{model}/weights", boundary=1, limit=2)["items"]
    assert [each["boundary"] for each in weights] == [1, 1]

    file = shared("data/tables/penguins.csv").read_bytes()
    from_form = local.ok("POST", f"{model}/predict", files={"file": file})["predictions"]
    assert from_form == local.ok("POST", f"{model}/predict", content=file)["predictions"]
    assert from_form == local.predict(model, rows)["predictions"]


def test_an_unfinished_model_says_so_with_every_answer(local):
    job = slow_job()
    model, X = local.train(**job, time_limit=0.2), job["dataset"]["X"][:2]
    tensor = {"name": "X", "shape": [2, 6], "datatype": "FP64", "data": X}
    for route, body in {
        "predict": {"X": X},
        "explain": {"X": X},
        "invocations": {"instances": X},
        "evaluate": {"dataset": job["dataset"]},
    }.items():
        assert "unfinished-model" in codes(local.ok("POST", f"{model}/{route}", json=body))
    reply = local.ok("POST", f"{model.replace('/v1/', '/v2/')}/infer", json={"inputs": [tensor]})
    assert "unfinished-model" in reply["parameters"]["warnings"]


def test_a_temporary_model_never_hides_a_real_one(api):
    api.train(model="real")
    passing = api.train(THREE_POINTS | {"y": [-1, -1, 1]}, model="real", temporary=True)

    assert api.predict("/v1/models/real", [[4, 4]])["model"] == "real@1"
    assert api.predict(passing, [[4, 4]])["predictions"] == [-1]
    listed = api.read("/v1/models", limit=10_000)["items"]
    assert [each["version"] for each in listed if each["name"] == "real"] == [1]
    assert api.read("/v1/models/real/versions")["total"] == 1
    assert api.read("/v2/models/real")["versions"] == ["1"]


@pytest.mark.parametrize("job", [{"forget": ["x1"]}, {"drop": ["x1"], "forget": "unused"}])
def test_a_forgotten_column_is_nowhere_in_the_model(api, job):
    lines = [f"secret-{k % 9}{'.' * (k == 0)},{k % 7},{k % 2}\n" for k in range(40)]
    dataset = api.upload("".join(lines).encode())
    assert "secret" in str(dataset["warnings"])
    keeping = api.train(dataset["id"], drop=["x1"])
    assert "secret" in api.read(f"{keeping}/support-vectors")["items"][0]["x"]["x1"]

    model = api.train(dataset["id"], **job, validation={})
    assert list(api.read(f"{model}/support-vectors")["items"][0]["x"]) == ["x2"]
    api.ok("DELETE", f"/v1/datasets/{dataset['id']}")
    assert b"secret" not in api.get(f"{model}/export?rows=true").content
    assert (
        api.predict(model, [["anyone", 3]], "scores")["scores"]
        == api.predict(keeping, [[3]], "scores")["scores"]
    )
    api.ok("POST", "/v1/models/forgetful/versions", content=api.get(f"{model}/export").content)
    assert api.get(f"{model}/plot.svg").status_code == 200
