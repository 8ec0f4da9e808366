"""Training rows sway no figure and no promotion, and a bare name deletes no version by surprise."""

import uuid
from dataclasses import replace

import numpy as np
import pytest

from tests.service import codes, problem
from widemargin.model.artifact import from_bytes
from widemargin.prediction.schemas import EvaluateRequest
from widemargin.prediction.unseen import TrainingRows
from widemargin.tables import Limits, from_json


def noisy(count, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 3)).round(4)
    return {"X": X.tolist(), "y": (X[:, 0] + random.normal(size=count) > 0).tolist()}


def mixed(*parts):
    return {key: [each for part in parts for each in part[key]][::-1] for key in ("X", "y")}


OLD, NEW = noisy(300, 0), noisy(200, 1)


@pytest.fixture(scope="module")
def name(local):
    """The champion is sound, and version 2 has learned its rows by heart. Their dataset is gone."""
    name, dataset = uuid.uuid4().hex, local.ok("POST", "/v1/datasets", json=OLD)["id"]
    for params in ({"kernel": "linear"}, {"C": 1000, "gamma": 100}):
        local.train(dataset, model=name, params=params)
    local.ok("DELETE", f"/v1/datasets/{dataset}")
    local.ok("PUT", f"/v1/models/{name}/aliases/champion", json={"version": 1})
    return name


def test_an_overfit_model_is_not_promoted_on_its_training_rows(local, name):
    def promote(rows):
        body = {"version": 2, "if_better_on": rows}
        return local.put(f"/v1/models/{name}/aliases/champion", json=body)

    one_class = {"X": NEW["X"], "y": [True] * 200}
    for rows in (OLD, mixed(OLD, noisy(5, 2)), mixed(OLD, one_class), mixed(*[noisy(10, 2)] * 30)):
        assert "leave out `if_better_on`" in problem(promote(rows), 422, "too-few-unseen-rows")
    problem(refused := promote(mixed(OLD, NEW, OLD, NEW)), 409, "not-better")
    found = refused.json()["comparison"]
    assert [found[key] for key in ("n_rows", "n_seen", "n_copies")] == [200, 600, 200]
    assert found["better"] == f"{name}@1"
    assert local.read(f"/v1/models/{name}@champion")["version"] == 1


def test_evaluate_leaves_out_training_rows_or_calls_it_a_training_score(local, name):
    new, both, old = (
        local.evaluate(f"/v1/models/{name}@2", x) for x in (NEW, mixed(OLD, NEW), OLD)
    )
    about = [(x["n_rows"], x["n_seen"], x["training_score"]) for x in (new, both, old)]
    assert about == [(200, 0, False), (200, 300, False), (300, 300, True)]
    assert both["metrics"]["confusion_matrix"] == new["metrics"]["confusion_matrix"]
    assert (old["metrics"]["accuracy"], codes(old)) == (1, ["training-rows"])


def test_without_hashes_its_dataset_or_else_its_support_vectors_tell(local, name):
    exported = local.get(f"/v1/models/{name}@1/export", params={"rows": True})
    artifact = replace(from_bytes(exported.content), seen=None)

    def seen(rows, **known):
        table, request = from_json(rows["X"], rows["y"], Limits()), EvaluateRequest(dataset="any")
        return TrainingRows(artifact, **known).among(table, np.arange(table.n_rows), request)[0]

    found = seen(mixed(OLD, NEW), table=from_json(OLD["X"], OLD["y"], Limits()))
    assert found.tolist() == [False] * 200 + [True] * 300
    assert artifact.vectors.n_rows < 300
    assert seen(mixed(OLD, NEW)).all()
    assert not seen(NEW).any()


def test_history_keeps_no_warning_that_quotes_the_dataset(local, name):
    alias, rows = f"/v1/models/{name}/aliases/other", noisy(400, 3)
    rows["X"] = [{"x1": a, "x2": b, "x3": c, "marker": 1} for a, b, c in rows["X"]]
    local.ok("PUT", alias, json={"version": 2})
    assert "marker" in local.put(alias, json={"version": 1, "if_better_on": rows}).text
    history = local.get(f"{alias}/history")
    assert history.json()["items"][0]["comparison"]["better"] == f"{name}@1"
    assert "marker" not in history.text


def test_a_bare_name_with_several_versions_is_refused_and_both_cures_work(local):
    name = uuid.uuid4().hex
    model = f"/v1/models/{name}"
    for _ in range(3):
        local.train(model=name)
    detail = problem(local.delete(model), 409, "several-versions")
    assert local.read(f"{model}/versions")["total"] == 3
    for cure, left in ((f"{model}@3", 2), (f"{model}/versions?keep=0&aliased=true", None)):
        assert f"DELETE {cure}" in detail
        local.ok("DELETE", cure)
        assert local.get(f"{model}/versions").json().get("total") == left
    local.train(model=name)
    local.ok("DELETE", model)
    problem(local.get(model), 404)
