"""Every prediction belongs to its row, and the model's knowledge reads what is sent."""

import csv
import io

import polars as pl
import pytest

from tests.library.tables.samples import parquet, workbook
from tests.service import codes, problem
from tests.shared import shared

CSV = {"Accept": "text/csv"}


def sample(name):
    return shared(f"inputs/{name}").read_bytes()


def predict(api, model, content, **query):
    return api.ok("POST", f"{model}/predict", content=content, params=query)


def lines(api, model, content, **query):
    reply = api.post(f"{model}/predict", content=content, params=query, headers=CSV)
    return list(csv.reader(io.StringIO(reply.text)))


@pytest.fixture(scope="module")
def model(local):
    """It answers `low` where a is below 3."""
    return local.train(local.upload(b"a,b,y\n1,1,low\n1,2,low\n5,1,high\n5,2,high\n")["id"])


@pytest.mark.parametrize(
    ("file", "X"), [("bool.csv", [[1], [0]]), ("zero-one.csv", [[True], [False]])]
)
def test_truths_and_bits_stand_for_each_other(local, file, X):
    trained = local.train(local.upload(sample(file))["id"])
    assert local.predict(trained, X) == {
        "model": trained[11:],
        "predictions": ["yes", "no"],
        "warnings": [],
    }
    for text in (b"member\nTRUE\nfalse\n", b"member\n1\n0\n"):
        assert predict(local, trained, text)["predictions"] == ["yes", "no"]


def test_a_category_that_looks_like_a_gap_is_the_one_that_the_model_knows(local):
    trained = local.train(
        {"X": [{"region": each} for each in ("NA", "EU", "EU")], "y": [1, 2, 2]}, params={"C": 10}
    )
    reply = predict(local, trained, sample("na-serve.csv"))
    assert (reply["predictions"], codes(reply)) == ([1, 2], [])


def test_a_last_row_called_total_is_answered_if_the_model_can_read_it(local, model):
    shops = local.train(local.upload(sample("shop-named-total.csv"))["id"], target="kind")
    assert (
        len(predict(local, shops, b"region,units\nNorth,1\nSouth,5\nTotal,6\n")["predictions"]) == 3
    )
    assert lines(local, model, b"a,b\n1,2\n5,1\nTotal,3\n") == [
        ["prediction"],
        ["low"],
        ["high"],
        [""],
    ]


@pytest.mark.parametrize(
    "content",
    [
        "cleared-row.csv",
        b"a,b\n1,2\n\n5,1\n\n\n",
        b"Report\n\na;b\n1;2\na;b\n5;1\n",
        workbook({"rows": [["a", "b"], [1, 2], [], [5, 1]]}),
    ],
    ids=["cleared", "blank", "header", "sheet"],
)
def test_a_row_that_is_no_data_keeps_its_place(local, model, content):
    content = sample(content) if isinstance(content, str) else content
    assert lines(local, model, content) == [["prediction"], ["low"], [""], ["high"]]
    reply = predict(local, model, content)
    assert (reply["predictions"], reply["rows"]) == (["low", "high"], [0, 2])
    explained = local.ok("POST", f"{model}/explain", files={"file": content}, params={"top": 1})[
        "items"
    ]
    assert [
        (item["row"], item["prediction"], len(item["contributions"])) for item in explained
    ] == [(0, "low", 1), (2, "high", 1)]


def test_mlflows_csv_gets_a_prediction_for_each_line(local, model):
    reply = local.ok(
        "POST",
        f"{model}/invocations",
        content=sample("cleared-row.csv"),
        headers={"Content-Type": "text/csv"},
    )
    assert reply["predictions"] == ["low", None, "high"]


def test_kept_columns_come_back_as_they_were_sent(local, model):
    content = b"id,code,a,b,prediction\n7,1.10,1,2,=x\n9,007,5,1,y\n"
    reply = predict(local, model, content, keep=["ID", "code"], include="row")
    assert (reply["kept"], reply["rows"]) == ({"ID": [7, 9], "code": ["1.10", "007"]}, [0, 1])
    assert lines(local, model, content, keep=["code", "prediction"], include="row") == [
        ["row", "code", "kept_prediction", "prediction"],
        ["0", "1.10", "'=x", "low"],
        ["1", "007", "y", "high"],
    ]
    reply = predict(local, model, b'{"X": [{"id": "u", "a": 1, "b": 1}]}', keep="id")
    assert (reply["kept"], codes(reply)) == ({"id": ["u"]}, [])
    assert predict(local, model, b'{"X": [[5, 1]]}', keep="a")["kept"] == {"a": [5]}
    assert "'key'" in problem(local.post(f"{model}/predict?keep=key", content=content), 422)


def test_a_star_keeps_every_column_in_its_order(local, model):
    content = b"code,b,a\n1.10,2,1.0\n007,1,5\n"
    assert lines(local, model, content, keep="*") == [
        ["code", "b", "a", "prediction"],
        ["1.10", "2", "1.0", "low"],
        ["007", "1", "5", "high"],
    ]
    assert predict(local, model, b'{"X": [[5, 1]]}', keep="*")["kept"] == {"a": [5], "b": [1]}
    unread = predict(local, model, b'{"X": [5]}', keep="*", bad_rows="report")
    assert (unread["predictions"], "*" in unread.get("kept", {})) == ([None], False)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"a,b\n1,2\nforty,1\n5,1\n", "Row 1, column 'a': 'forty'"),
        (b"a,b\n1,2\n1,2,3\n5,1\n", "Line 3 has 3 values"),
        (b"a,b\n1,2\ninf,1\n5,1\n", "Row 1"),
        (b'{"X": [[1, 2], [1], [5, 1]]}', "Row 1 has 1 value"),
        (b'{"X": [[1, 2], [1, {}], [5, 1]]}', "not a single value"),
        (b'{"a": 1, "b": 2}\n{"a": \n{"a": 5, "b": 1}', "Line 2"),
        (parquet(pl.DataFrame({"a": ["1", "x", "5"], "b": [2, 1, 1]})), "'x' is not a number"),
    ],
    ids=lambda value: "",
)
def test_a_bad_row_is_refused_or_reported_in_its_place(local, model, content, words):
    assert words in problem(local.post(f"{model}/predict", content=content), 422)
    reply = predict(local, model, content, bad_rows="report", include="scores")
    assert (reply["predictions"], reply["scores"][1], codes(reply)) == (
        ["low", None, "high"],
        None,
        [],
    )
    assert [(error["row"], words in error["detail"]) for error in reply["errors"]] == [(1, True)]
    _, first, second, _ = lines(local, model, content, bad_rows="report")
    assert (first, second[0], words in second[1]) == (["low", ""], "", True)


def test_bad_rows_may_come_first_be_all_overflow_or_be_sparse(local, model):
    for content, expected in (
        (b'{"X": [[1], [5, 1]]}', [None, "high"]),
        (b'{"X": [7, "x"]}', [None, None]),
    ):
        assert predict(local, model, content, bad_rows="report")["predictions"] == expected
    poly = local.train(params={"kernel": "poly"})
    for content in (b'{"X": [[4, 4], [1e200, 0]]}', b"1 1:4 2:4\n1 1:x\n"):
        assert predict(local, poly, content, bad_rows="report")["predictions"] == [1, None]


def test_a_number_in_a_string_that_has_two_readings_is_refused(local):
    trained = local.train(local.upload(b"a;y\n0,5;low\n1,5;low\n2000;high\n2500;high\n")["id"])
    assert local.predict(trained, [["1,5"], ["2000.5"]])["predictions"] == ["low", "high"]
    assert "decimal" in problem(local.post(f"{trained}/predict", json={"X": [["2.000"]]}), 422)
    assert predict(local, trained, b'{"X": [["2.000"]]}', decimal=",")["predictions"] == ["high"]
