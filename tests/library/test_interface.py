"""`widemargin.train`, `read`, `load` and `Model`, on all that a notebook may hand them."""

import os
import pickle
import re
import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import widemargin
from tests.shared import ROOT
from widemargin import InvalidInput, WidemarginWarning, train
from widemargin_client import Client

X = np.random.default_rng(0).normal(size=(80, 3))
Y = np.where(X[:, 0] > 0, "yes", "no")
ROWS = pd.DataFrame(X, range(80, 0, -1), [*"xyz"])
TABLE = ROWS.assign(left=Y)
NEW = TABLE.assign(x=TABLE.x + 0.01)
QUICK = {"params": {"C": 1}}


@pytest.fixture(scope="module")
def model():
    return train(TABLE, "left", params={"probability": True})


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_kind_of_rows_gives_the_same_model_and_answers_in_its_own_kind():
    TABLE.to_csv("rows.csv", index=False)
    polars, records = pl.DataFrame(TABLE.to_dict("list")), TABLE.to_dict("records")
    wanted = train(TABLE, "left", **QUICK).scores(ROWS)
    assert wanted.index.equals(ROWS.index)
    for data, target, rows, kind in [
        ("rows.csv", "left", "rows.csv", list),
        (polars, "left", polars, pl.Series),
        (records, "left", records, list),
        ([TABLE[:30], polars[30:]], "left", ROWS, pd.Series),
        (ROWS, Y, ROWS, pd.Series),
        (polars.drop("left"), polars["left"], polars, pl.Series),
        (X, Y, X, np.ndarray),
        (X.tolist(), tuple(Y), X.tolist(), np.ndarray),
        (sparse.coo_matrix(X), pd.Series(Y), sparse.csc_array(X), np.ndarray),
    ]:
        scores = train(data, target, **QUICK).scores(rows)
        assert type(scores) is kind
        assert list(scores) == pytest.approx(list(wanted), abs=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_results_are_those_of_the_clients_model(local, model):
    with Client(str(local.base_url)) as client:
        served = client.train(TABLE, "left", params={"probability": True})
        for method in ("predict", "scores", "probabilities"):
            assert getattr(model, method)(NEW).equals(getattr(served, method)(NEW)), method
        for ask in (
            lambda each: each.answers(NEW, include=["scores", "unfamiliar"]).to_dict(),
            lambda each: each.explain(NEW[:3]).values.to_dict(),
            lambda each: each.importance(),
            lambda each: each.evaluate(pd.concat([NEW, TABLE[:9]])),
            lambda each: each.drift(NEW),
            lambda each: [*each.batch(NEW, keep=["x"], include=["probabilities"]).rows()],
        ):
            assert ask(model) == ask(served)
        model.save("ours")
        served.export("theirs")
        assert widemargin.load("theirs").scores(NEW).equals(model.scores(NEW))
    assert widemargin.load("ours").scores(NEW).equals(model.scores(NEW))


@pytest.mark.parametrize(
    "labels",
    [
        pd.Categorical(Y, ["yes", "no"], ordered=True),
        pd.to_datetime(np.where(Y == "yes", "2020-01-01", "2021-06-01"), utc=True),
        np.where(Y == "yes", "01", "1").astype(object),
        Y == "yes",
        (Y == "yes").astype("int8"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back_with_their_name_and_dtype(labels):
    y = pd.Series(labels, ROWS.index, name="left")
    for found in (train(ROWS, y, **QUICK), train(ROWS.assign(left=y), "left", **QUICK)):
        predicted = pickle.loads(pickle.dumps(found)).predict(ROWS)
        assert (predicted.name, predicted.dtype) == ("left", y.dtype)
        assert (predicted == y).mean() > 0.9


def test_numpys_floats_datetimes_and_masks():
    assert np.corrcoef(train(X, X[:, 0] + X[:, 1]).predict(X), X[:, 0] + X[:, 1])[0, 1] > 0.9
    assert train(ROWS, 2 * X[:, 0] + X[:, 1]).info["task"] == "regression"
    days = np.where(Y == "yes", "2020-01-01", "2021-06-01").astype("M8[ns]")
    assert train(X, days, **QUICK).predict([[2, 0, 0]]).tolist() == [datetime(2020, 1, 1)]
    plain = train(X, Y, **QUICK)
    with pytest.warns(WidemarginWarning, match="gaps-filled"):
        masked, gap = map(plain.scores, [np.ma.masked_equal([[9, 1, 1]], 9), [[None, 1, 1]]])
    assert masked == gap


@pytest.mark.filterwarnings("error")
def test_labels_apart_serve_to_evaluate_and_as_a_holdout(model):
    assert model.evaluate(NEW[[*"xyz"]], Y) == model.evaluate(NEW)
    held = widemargin.read(X[:60] + 0.01, Y[:60])
    assert train(X, Y, validation={"holdout": held}).info["validation"]["n_rows"] == 60


@pytest.mark.filterwarnings("error")
def test_a_warm_start_from_a_model_or_its_file(model):
    model.save("m", rows=True)
    for start in (model, "m"):
        again = train(TABLE, "left", warm_start=start, **QUICK)
        assert again.info["origin"]["warm_start"]
        assert list(again.scores(NEW)) == pytest.approx(list(model.scores(NEW)), abs=1e-4)


def test_reading_options_go_with_the_rows(model):
    marked = ROWS.assign(x=[-999, *ROWS.x[1:]])
    marked.to_csv("rows", sep="|", index=False)
    for rows in (widemargin.read("rows", missing=-999), widemargin.read(marked, missing=[-999])):
        with pytest.warns(WidemarginWarning, match="gaps-filled") as told:
            found, wanted = model.scores(rows), model.scores(marked.replace(-999, np.nan))
        assert list(found) == pytest.approx(list(wanted))
        assert told[0].filename == __file__


def test_a_saved_model_says_what_it_knows_of_its_training_rows(model):
    model.save("bare")
    model.save("whole", rows=True)
    with pytest.warns(WidemarginWarning, match="training-rows-unknown"):
        assert widemargin.load("bare").evaluate(TABLE[:40])["n_seen"] == 0
    for name, rows in [("bare", TABLE), ("whole", TABLE[:40])]:
        with pytest.warns(WidemarginWarning, match="training score"):
            assert widemargin.load(name).evaluate(rows)["n_seen"] == len(rows)


def test_no_rows_get_no_answers(model):
    assert model.probabilities(ROWS[:0]).shape == (0, 2)
    assert model.predict([]) == []


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda: train("none.csv", "left"), FileNotFoundError, "none.csv"),
        (lambda: widemargin.load("none"), FileNotFoundError, "none"),
        (lambda: os.mkfifo("pipe") or widemargin.read("pipe"), InvalidInput, "pipe"),
        (lambda: train(TABLE[:0], "left"), InvalidInput, "no rows"),
        (lambda: train(X[:0], Y[:0]), InvalidInput, "0 rows"),
        (lambda: train(X, Y[:5]), InvalidInput, "80 rows"),
        (lambda: train(X, Y[:, None]), InvalidInput, "shape"),
        (lambda: train(TABLE, "gone"), InvalidInput, "no such column"),
        (lambda: train(TABLE, "left", y=Y), TypeError, "place of `target`"),
        (lambda: train([X, X], Y), TypeError, "one set of rows"),
        (lambda: train(widemargin.read(TABLE), Y), TypeError, "holds its labels"),
        (lambda: train(X, Y, C=1), InvalidInput, "no such field"),
        (lambda: train(X, Y, validation=True), TypeError, "folds"),
        (lambda: train(X, Y, warm_start=3), TypeError, "a model"),
        (lambda: train(X, Y, **QUICK).predict(X[0]), InvalidInput, "one row"),
        (lambda: train(X, Y, **QUICK).predict(sparse.csr_array(X[:, :2])), InvalidInput, "takes 3"),
        (lambda: train(X, Y, **QUICK).batch(sparse.csr_array(X[:, :2])), InvalidInput, "takes 3"),
    ],
)
def test_mistakes_are_named(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()


def test_the_docs_run_and_print_what_they_show_with_no_service_loaded(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / "library.md").read_text()
    for block in re.findall(r"(?s)```sh\n(.*?)```", page):
        if "pip install" not in block:
            path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
            subprocess.run(["bash", "-ec", block], env=os.environ | path, check=True)
    code = "".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text() + page))
    code += "import sys; assert not {'app', 'dbos', 'fastapi', 'sqlalchemy'} & {*sys.modules}"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.splitlines() == re.findall(r"(?m)^print\(.*  # (.*)$", code)
