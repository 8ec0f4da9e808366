"""The same table and request give the same model through the library and the service."""

import numpy as np
import polars as pl
import pytest

import widemargin
from tests.library.calls import as_file
from tests.library.features.test_columns import LABELS, TEXTS
from tests.shared import shared

pytestmark = pytest.mark.filterwarnings("ignore::widemargin.WidemarginWarning")

PENGUINS = shared("data/tables/penguins.csv")
TICKETS = pl.DataFrame({"ticket": TEXTS, "y": LABELS})


@pytest.fixture(autouse=True)
def _as_many_threads_as_the_one_worker(monkeypatch):
    monkeypatch.delenv("WIDEMARGIN_THREADS", raising=False)


def waves(rows, seed=0):
    a, b = np.random.default_rng(seed).normal(size=(2, rows)).round(4)
    return pl.DataFrame({"a": a, "b": b, "y": np.where(np.sin(2 * a) > b, "above", "below")})


def file_of(frame):
    return as_file(frame.write_csv().encode())


def upload(api, file):
    return api.upload(file.read_bytes())["id"]


def without(fields, value):
    if isinstance(value, dict):
        return {key: without(fields, each) for key, each in value.items() if key not in fields}
    return [without(fields, each) for each in value] if isinstance(value, list) else value


def assert_same_answers(api, path, model, file):
    theirs = api.ok("POST", f"{path}/predict?include=scores", content=file.read_bytes())
    scores = model.scores(file)
    scores = np.array([*scores.values()]).T if isinstance(scores, dict) else np.array(scores)
    assert model.predict(file) == theirs["predictions"]
    np.testing.assert_allclose(scores, theirs["scores"], rtol=1e-12, atol=1e-12)


def assert_same(api, job, model, file):
    assert job["status"] == "succeeded", job
    path = f"/v1/models/{job['model']}"
    described, trials = api.read(path), api.read(f"/v1/jobs/{job['id']}/trials")["items"]
    # Times, and the names by which each knows its datasets and models.
    own = {"seconds", "fit_seconds", "origin", "holdout"}
    assert without(own, {key: described[key] for key in model.info}) == without(own, model.info)
    assert without(own, trials) == without(own, model.trials)
    assert_same_answers(api, path, model, file)


def train_both(api, file, **job):
    model = widemargin.train(file, **job)
    assert_same(api, api.run(upload(api, file), **job), model, file)
    return model


def test_a_plain_fit(local):
    model = train_both(local, PENGUINS, target="species", params={"C": 3}, validation=False)
    assert model.info["validation"] is None


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_an_automatic_job(local, target):
    assert train_both(local, PENGUINS, target=target).info["validation"]["mean"] > 0.8


def test_a_validated_job_with_probabilities_and_a_threshold(api):
    job = {"params": {"probability": True}, "threshold": {"recall": 0.9}}
    model = train_both(api, file_of(waves(300)), **job, validation={"folds": 3, "seed": 5})
    assert len(model.info["validation"]["scores"]) == 3


@pytest.mark.parametrize("search", ["auto", {"C": [0.1, 1, 10], "gamma": [0.1, 1]}], ids=str)
def test_a_search(local, search):
    params = {"solver": "smo"} if search == "auto" else {}  # quicker, for its 500 small fits
    assert len(train_both(local, file_of(waves(300)), search=search, params=params).trials) >= 6


def test_a_search_that_races_on_samples(local):
    frame = waves(12_000).with_columns(a=pl.col("a") + 9 * (pl.col("y") == "above"))
    model = train_both(
        local, file_of(frame), search="auto", params={"kernel": "rbf"}, validation={"folds": 2}
    )
    assert len({trial["rows"] for trial in model.trials}) > 1


def test_cells(api):
    job = {"params": {"cells": 200}, "search": {"C": [1, 10]}, "validation": {"folds": 2}}
    assert train_both(api, file_of(waves(1200)), **job).info["cells"] == 6


def test_a_holdout_dataset(local):
    file, held = file_of(waves(300)), file_of(waves(100, seed=1))
    model = widemargin.train(file, validation={"holdout": held})
    job = local.run(upload(local, file), validation={"holdout": upload(local, held)})
    assert_same(local, job, model, file)
    assert model.info["validation"]["n_rows"] == 100


def test_a_warm_start(local):
    first, whole = file_of(waves(400)[:300]), file_of(waves(400))
    job = {"params": {"C": 10, "gamma": 1, "solver": "smo"}, "scaling": "none"}
    model = widemargin.train(whole, **job, warm_start=widemargin.train(first, **job))
    start = local.run(upload(local, first), **job)["model"]
    assert_same(local, local.run(upload(local, whole), **job, warm_start=start), model, whole)
    cold = widemargin.train(whole, **job)
    assert model.info["iterations"] < cold.info["iterations"]


def test_a_frame_is_the_rows_inside_a_request(local):
    frame = waves(200)
    job = local.run({"X": frame.drop("y").to_dicts(), "y": frame["y"].to_list()})
    path, model = f"/v1/models/{job['model']}", widemargin.train(frame, "y")
    assert local.read(path)["validation"] == model.info["validation"]
    assert_same_answers(local, path, model, file_of(frame))


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize(
    ("frame", "job"),
    [(waves(200), {}), (waves(600), {"params": {"cells": 200}}), (TICKETS, {"text": ["ticket"]})],
    ids=["numbers", "cells", "text"],
)
def test_files_pass_both_ways(local, tmp_path, frame, job, rows):
    file, saved = file_of(frame), tmp_path / "saved.widemargin"
    model = widemargin.train(file, **job, validation=False)
    model.save(saved, rows=rows)
    imported = local.ok("POST", "/v1/models/from-library/versions", content=saved.read_bytes())
    assert_same_answers(local, f"/v1/models/from-library@{imported['version']}", model, file)

    path = local.train(upload(local, file), **job, validation=False)
    saved.write_bytes(local.get(f"{path}/export", params={"rows": rows}).content)
    assert_same_answers(local, path, widemargin.load(saved), file)
