"""What a frame holds reaches the model unchanged, and answers come back in the frame's terms."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest

from widemargin_client import Client, Problem, ServiceWarning, pieces

pytestmark = pytest.mark.filterwarnings("ignore::widemargin_client.ServiceWarning")

X = [0.0, 0.1, 0.2, 5.0, 5.1, 5.2]
INDEX = pd.Index(["b", "b", "a", "c", "a", "b"], name="key")
PARIS = pd.to_datetime(["2024-01-01 12:00", "2024-07-01 12:00"]).tz_localize("Europe/Paris")


def twice(first, second):
    return [first] * 3 + [second] * 3


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(twice(True, False)),
        pd.Series(twice(True, False), dtype="boolean"),
        pd.Series(twice(7, -1), dtype="int8"),
        pd.Series(twice(2**60, 2**60 + 1), dtype="Int64"),
        pd.Series(twice(0.1, 1.0), dtype="float32"),
        pd.Series(twice("007", "7")),
        pd.Series(twice("NA", "null"), dtype="string"),
        pd.Series(twice(2, 1), dtype="category"),
        pd.Series(twice("low", "high"), dtype=pd.CategoricalDtype(["low", "mid", "high"], True)),
        pd.cut(pd.Series(X), [-np.inf, 0.25, 9]),
        pd.Series(twice(*PARIS)),
        pd.Series(twice("2024-01", "2024-02"), dtype="period[M]"),
        pd.Series(twice("1500-01-01", "3000-01-01"), dtype="datetime64[s]"),
        *(pd.Series(np.array(twice(3600, 1), f"m8[{u}]")) for u in ("s", "ms", "us", "ns")),
        pd.Series(twice(date(2024, 1, 2), date(2024, 2, 1)), dtype="category"),
    ],
    ids=lambda labels: f"{labels.dtype} {labels[0]}",
)
def test_a_model_fetched_later_answers_with_the_index_and_the_targets_dtype(client, url, labels):
    frame = pd.DataFrame({"x": X, "y": labels}).set_axis(INDEX)
    name = client.train(frame, target="y").name
    with Client(url) as later:
        pd.testing.assert_series_equal(later.model(name).predict(frame[["x"]]), frame.y)
        pd.testing.assert_series_equal(later.model(name).predict(frame[:0]), frame.y[:0])


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series(twice(True, False)),
        pl.Series(twice(7, 1), dtype=pl.UInt8),
        pl.Series(twice("1", "01"), dtype=pl.Categorical),
        pl.Series(twice("low", "high"), dtype=pl.Enum(["low", "mid", "high"])),
        pl.Series(twice(date(2024, 1, 2), date(2024, 2, 1))),
        pl.Series(twice(*PARIS.to_pydatetime()), dtype=pl.Datetime("ms", "Europe/Paris")),
        pl.Series(twice(datetime(2024, 1, 2, 3), datetime(2024, 1, 2)), dtype=pl.Datetime("ns")),
        pl.Series(twice(time(9, 30), time(0))),
        pl.Series(twice(Decimal("0.10"), Decimal("2.00")), dtype=pl.Decimal(9, 2)),
        *(pl.Series(twice(3_600_000, 1000)).cast(pl.Duration(u)) for u in ("ms", "us", "ns")),
    ],
    ids=lambda labels: str(labels.dtype.base_type()),
)
def test_polars_gets_polars_and_the_same_model_serves_pandas(client, labels):
    frame = pl.DataFrame({"x": X, "y": labels})
    model = client.train(frame, target="y")
    pl.testing.assert_series_equal(model.predict(frame), frame["y"])
    assert model.predict(pd.DataFrame({"x": X})).tolist() == labels.to_list()


@pytest.mark.parametrize(
    "pair",
    [
        (date(2024, 1, 2), date(2024, 2, 1)),
        (datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5, 6)),
        (datetime(2024, 1, 2, tzinfo=UTC), datetime(2024, 7, 2, tzinfo=UTC)),
        (time(0), time(9, 30, 0, 5)),
        (timedelta(0), timedelta(hours=1, microseconds=1)),
        (Decimal("0.00"), Decimal("1.10")),
        (Decimal("0.5"), Decimal("1.25")),
        (Decimal(2**60), Decimal(2**60 + 1)),
        (UUID(int=1), UUID(int=2**100)),
    ],
    ids=lambda pair: repr(pair[1]),
)
def test_pythons_objects_come_back_as_they_were_sent(client, pair):
    labels = twice(*pair)
    frame = pd.DataFrame({"x": [*X, 2], "y": pd.Series([*labels, np.nan], dtype=object)})
    rows = [{"x": x, "y": y} for x, y in zip(X, labels, strict=True)]
    for model in (client.train(frame, "y"), client.train(rows, "y")):
        assert repr(model.predict(frame[:6]).tolist()) == repr(model.predict(rows)) == repr(labels)
        assert model.predict(pl.DataFrame({"x": X})).to_list() == labels
    found = model.answers(pd.DataFrame({"x": [0, "five"]}), bad_rows="report")
    assert found.prediction.tolist() == [labels[0], None]


def test_nanoseconds_of_polars_are_kept(client):
    frame = pl.DataFrame({"x": X, "y": pl.Series(twice(1, 2)).cast(pl.Duration("ns"))})
    pl.testing.assert_series_equal(client.train(frame, "y").predict(frame), frame["y"])


def test_more_categorical_columns_than_a_url_could_name_are_all_categories(client, tmp_path):
    names = [f"answer to question\n{k}: é" for k in range(2500)]
    frame = pd.DataFrame(dict.fromkeys(names, (1, 2, 1))).astype("category")
    dataset = client.upload(frame, types={names[0]: "number"}, missing=["2"])
    assert [each["type"] for each in dataset.info["columns"]] == ["number"] + ["category"] * 2499
    assert (dataset.info["name"], dataset.info["columns"][0]["missing"]) == (dataset.id, 1)

    (path := tmp_path / "codes.csv").write_text("zip,n\n1,2\n3,4\n")
    info = client.upload(path, types={"zip": "category"}).info
    assert (info["name"], info["options"]) == ("codes.csv", {"types": ["zip:category"]})
    with pytest.raises(Problem, match=r"types.*write column:type"):
        client.upload(path, types={"zip": "code"})


def test_too_many_categories_for_a_tag_stay_categorical_but_claim_no_order(client):
    kind = pd.CategoricalDtype([f"grade {k}" for k in range(60)], ordered=True)
    frame = pd.DataFrame({"x": X, "y": pd.Series(twice("grade 9", "grade 10"), dtype=kind)})
    found = client.train(frame, target="y").predict(frame)
    assert (found.tolist(), found.cat.ordered) == (frame.y.tolist(), False)


def test_a_regression_on_integers_is_not_rounded_and_one_on_durations_gives_durations(client):
    frame = pd.DataFrame({"x": X, "y": np.array([1, 2, 2, 8, 9, 9], "int16")})
    found = client.train(frame, target="y", task="regression").predict(frame)
    assert found.dtype == "float64"
    assert (found != found.round()).any()
    frame["y"] = pd.to_timedelta(frame.y, unit="h")
    timed = client.train(frame, target="y", task="regression").predict(frame)
    np.testing.assert_allclose(timed / pd.Timedelta(hours=1), found, atol=1e-3)


def test_cells_are_stored_as_they_were_meant(client):
    frame = pd.DataFrame(
        {
            "zip": ["02134", "2134", None],
            "country": ["NA", "None", np.nan],
            "count": pd.array([2**60 + 1, 2, None], "Int64"),
            "grade": pd.Categorical([1, 2, None]),
            "when": [*PARIS, pd.NaT],
            "took": pd.to_timedelta([90, 0.5, None], unit="s"),
            "price": [Decimal("1.50"), Decimal("2"), Decimal("NaN")],
            "embedding": [np.array([0.5, 1], "float32"), [2, np.int8(3)], None],
            7: [np.datetime64("2024-01-31", "ns"), date(2024, 2, 1), pd.NA],
        }
    )
    dataset = client.upload(frame)
    assert {column["name"]: column["type"] for column in dataset.info["columns"]} == {
        **dict.fromkeys(["zip", "country", "grade"], "category"),
        **dict.fromkeys(["count", "took", "price"], "number"),
        **{"when": "date", "7": "date", "embedding": "vector"},
    }
    first, second, gaps = (list(row.values()) for row in dataset.rows())
    noon = "2024-01-01T12:00:00+01:00"
    assert first == ["02134", "NA", 2**60 + 1, 1, noon, 90, 1.5, [0.5, 1], "2024-01-31T00:00:00"]
    assert (second[:2], type(second[3]), second[7]) == (["2134", "None"], int, [2, 3])
    assert gaps == [None] * 9


def test_polars_cells_are_stored_as_they_were_meant(client):
    frame = pl.DataFrame(
        {
            "x": [0.5, float("nan")],
            "when": [datetime(2024, 1, 1, tzinfo=UTC), None],
            "took": [timedelta(minutes=1), None],
            "embedding": pl.Series([[1, 2], None], dtype=pl.Array(pl.Float32, 2)),
        }
    )
    first, gaps = (list(row.values()) for row in client.upload(frame).rows())
    assert (first, gaps) == ([0.5, "2024-01-01T00:00:00+00:00", 60, [1, 2]], [None] * 4)


def test_one_moment_gets_one_score_in_any_zone(client):
    when = pd.date_range("2024-03-30 22:00", periods=6, freq="h", tz="Europe/Paris")
    frame = pd.DataFrame({"when": when, "y": twice(0, 1)})
    model = client.train(frame, target="y")
    tokyo = frame.assign(when=when.tz_convert("Asia/Tokyo"))
    assert model.scores(tokyo).equals(model.scores(frame))
    assert not model.scores(frame.assign(when=when.tz_localize(None))).equals(model.scores(frame))


def test_na_is_a_word_when_predicting_and_a_row_of_gaps_keeps_its_place(client):
    frame = pd.DataFrame({"country": twice("FR", "DE"), "x": X, "y": twice(0, 1)})
    model = client.train(frame, target="y")
    rows = pd.DataFrame({"country": [None, "NA", "FR"], "x": [np.nan, 5, 0]}, index=[9, 9, 1])
    with pytest.warns(ServiceWarning) as caught:
        found = model.predict(rows)
    assert (found.index.tolist(), found.tolist()[1:]) == ([9, 9, 1], [1, 0])
    assert {"gaps-filled", "unseen-category"} <= {each.message.code for each in caught}
    assert {each.filename for each in caught} == {__file__}


def test_columns_may_be_numbered_but_not_called_alike(client):
    frame = pd.DataFrame({0: X, 1: range(6), 2: twice("a", "b")})
    model = client.train(frame, target=2, drop=[1])
    pd.testing.assert_series_equal(model.predict(frame), frame[2])
    assert model.explain(frame).values.columns.tolist() == [0]
    with pytest.raises(ValueError, match="More than one column is called '0'"):
        model.predict(frame.assign(**{"0": 1}))


def test_what_cannot_be_sent_or_read_is_named_unless_the_model_has_no_use_for_it(client):
    frame = pd.DataFrame({"x": X, "y": np.array(twice(0, 1), "int8")})
    model, odd = client.train(frame, target="y"), frame.assign(blob=[None, *[b"\0"] * 5])
    assert model.predict(odd).equals(frame.y)
    with pytest.raises(TypeError, match="Row 1, column 'blob': a value of type bytes"):
        client.train(odd, target="y")
    with pytest.raises(TypeError, match="cannot be a ndarray"):
        model.predict(frame.to_numpy())

    for count in (1, 4):
        endless = frame.assign(x=X[: 6 - count] + [np.inf] * count)
        with pytest.raises(Problem, match=f"Row {6 - count}, column 'x'"):
            client.train(endless, target="y")
    found = model.answers(endless, bad_rows="report")
    assert found.prediction.equals(pd.Series([0, 0, *[None] * 4], dtype="Int8"))
    assert found.error.notna().tolist() == [False] * 2 + [True] * 4


def test_scores_and_probabilities_have_a_column_for_each_class(client):
    frame = pd.DataFrame({"x": np.repeat([0, 5, 9], 8) + np.tile(np.arange(8) / 9, 3)})
    frame = frame.assign(y=np.repeat([30, 10, 20], 8)).set_axis([0, 1] * 12)
    model = client.train(frame, target="y", params={"probability": True})
    for found in (model.probabilities(frame), model.scores(frame)):
        assert found.idxmax(axis=1).equals(frame.y)
    both = model.answers(frame, include=["probabilities", "unfamiliar"])
    assert both.probability_20.equals(model.probabilities(frame)[20])
    assert both.unfamiliar.tolist() == [[]] * 24
    assert model.predict([{"x": 9}, {"x": 0}]) == [20, 30]


def test_a_file_is_read_by_the_service_and_its_empty_row_keeps_its_place(client, tmp_path):
    (path := tmp_path / "rows.csv").write_text("a;b;kind\n0,1;1;u\n0,2;2;u\n;;\n5,1;1;v\n5,2;2;v\n")
    model = client.train(path, target="kind")
    assert model.predict(str(path)) == ["u", "u", None, "v", "v"]
    assert model.evaluate(path)["accuracy"] == 1
    assert model.explain(path).score == pytest.approx(model.scores(path))
    other = client.upload([{"a": 0, "b": 1, "kind": "u"}, {"a": 5, "b": 2, "kind": "v"}])
    assert client.train(path, target="kind", validation={"holdout": other.id}).info["validation"]


def test_a_frame_past_the_limit_on_a_body_is_answered_whole(client):
    """Long names make 70 MB of few cells."""
    name = "x" * 1000
    model = client.train(pd.DataFrame({name: X, "y": twice(0, 1)}), target="y")
    truth = pd.Series(np.random.default_rng(0).integers(0, 2, 70_000), name="y")
    pd.testing.assert_series_equal(model.predict(pd.DataFrame({name: 5 * truth})), truth)


def test_rows_are_numbered_as_in_the_frame_whichever_request_took_them(client, monkeypatch):
    model = client.train(pd.DataFrame({"x": X, "y": twice(0, 1)}), target="y")
    monkeypatch.setattr(pieces, "_BYTES", 30)
    rows = pd.DataFrame({"x": [0] * 7 + ["five", 5, 1e6]})
    with pytest.raises(Problem, match=r"^Row 7, column 'x'"):
        model.predict(rows)
    with pytest.warns(ServiceWarning, match="unfamiliar-rows: Row 9 is"):
        found = model.answers(rows, bad_rows="report")
    assert found.error.dropna().str[:5].to_dict() == {7: "Row 7"}
    assert [item["row"] for item in model.explain(rows[:7]).items] == [*range(7)]
