import numpy as np
import pandas as pd
import pytest

from tests.library.calls import export, load, refusal, train
from tests.shared import shared
from widemargin import read

pytestmark = pytest.mark.filterwarnings("ignore::widemargin.WidemarginWarning")


def prices(seed, count):
    """The noise is ten times as large at one end."""
    random = np.random.default_rng(seed)
    size, age = random.uniform(0, 1, (2, count))
    price = 100 * size - 20 + (1 + 9 * size) * random.normal(size=count)
    return pd.DataFrame({"size": size, "age": age, "price": price})


def kinds(seed, count, labels=(10, 20, 30, 40)):
    random = np.random.default_rng(seed)
    y = random.integers(len(labels), size=count)
    a, b = 2.2 * np.array([y % 2, y // 2]) + random.normal(size=(2, count))
    return pd.DataFrame({"a": a, "b": b, "kind": np.array([*labels])[y]})


def table_of(dataset, tmp_path):
    dataset.download(tmp_path / "out.csv")
    return pd.read_csv(tmp_path / "out.csv")


@pytest.fixture(scope="module")
def pricer():
    return train(read(prices(0, 1500)), target="price")


@pytest.fixture(scope="module")
def careful():
    job = {"target": "kind", "abstain": {"accuracy": 0.93}}
    return train(read(kinds(0, 1500)), **job)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_ranges_cover_the_cheap_and_the_dear_alike(pricer, coverage):
    fresh = prices(1, 4000)
    ends = pricer.intervals(fresh, coverage)
    inside = fresh.price.between(ends.interval_low, ends.interval_high)
    assert inside.mean() == pytest.approx(coverage, abs=0.04)
    for quarter in (fresh["size"] < 0.25, fresh["size"] > 0.75):
        assert inside[quarter].mean() == pytest.approx(coverage, abs=0.08)


@pytest.mark.parametrize("params", [{}, {"kernel": "rbf"}, {"kernel": "linear"}])
def test_a_range_is_wider_far_from_the_training_rows(params):
    rows = prices(0, 400).assign(
        price=lambda own: 30 * own["size"] + own.price.sample(frac=1, random_state=0).values / 10
    )
    model = train(read(rows), target="price", params=params, validation={})
    ends = model.intervals(pd.DataFrame({"size": [0.5, 30], "age": [0.5, 30]}))
    near, far = ends.interval_high - ends.interval_low
    assert far > 2 * near


def test_ranges_respect_a_log_target_and_a_floor():
    rows, fresh = (prices(seed, 600).eval("price = exp(price / 20)") for seed in (0, 1))
    ends = train(read(rows), target="price").intervals(fresh)
    assert (ends.interval_low > 0).all()
    assert fresh.price.between(ends.interval_low, ends.interval_high).mean() > 0.85
    floored = train(read(prices(0, 300).clip(0)), target="price")
    assert floored.intervals(fresh).interval_low.min() == 0


def test_ranges_travel_in_a_file_without_rows_and_into_a_batch(pricer, tmp_path):
    fresh = prices(1, 20)
    ends = pricer.intervals(fresh, 0.8)
    pd.testing.assert_frame_equal(load(export(pricer)).intervals(fresh, 0.8), ends)
    found = table_of(pricer.batch(fresh, include=["interval"], coverage=0.8), tmp_path)
    pd.testing.assert_frame_equal(found[[*ends]], ends)


def test_groups_count_as_one_and_too_few_are_refused_with_the_cure():
    rows = prices(0, 150).assign(street=np.arange(150) % 15)
    model = train(read(rows), target="price", validation={"group": "street"})
    assert len(model.intervals(rows, 0.93)) == 150
    detail = refusal(model.intervals, rows, 0.95, slug="too-few-held-out")
    assert "needs 19 held-out rows or groups, and the model has 15" in detail
    assert "at most 0.9375" in detail
    assert "`interval`" in refusal(model.sets, rows, slug="no-sets")
    plain = train(read(rows), target="price", validation=False)
    refusal(plain.intervals, rows, slug="not-validated")


@pytest.mark.parametrize("labels", [("no", "yes"), (10, 20, 30, 40)])
@pytest.mark.parametrize("params", [{}, {"kernel": "rbf"}])
def test_sets_cover_and_begin_with_the_prediction(labels, params):
    job = {"target": "kind", "task": "classification", "params": params, "validation": {}}
    model, fresh = train(read(kinds(0, 800, labels)), **job), kinds(1, 4000, labels)
    found = model.answers(fresh, include=["set"], coverage=0.95)
    assert np.mean([*map(list.__contains__, found["set"], fresh.kind)]) == pytest.approx(
        0.95, abs=0.02
    )
    assert found["set"].str[0].tolist() == found.prediction.tolist()
    assert found["set"].map(len).mean() < 0.75 * len(labels)


def test_answers_have_the_accuracy_that_was_asked_for_and_reported(careful):
    fresh, said = kinds(1, 6000), careful.info["abstain"]
    found = careful.predict(fresh)
    accuracy, answered = (found == fresh.kind).mean(), found.notna().mean()  # gaps are skipped
    assert accuracy == pytest.approx(0.93, abs=0.025)
    assert said["accuracy_interval"][0] < accuracy < said["accuracy_interval"][1]
    assert 0.2 < answered == pytest.approx(said["answered"], abs=0.1)
    measured = careful.evaluate(fresh)
    assert measured["accuracy"] < 0.8
    assert (measured["abstain"]["accuracy"], measured["abstain"]["answered"]) == pytest.approx(
        (accuracy, answered)
    )


def test_it_declines_alike_in_a_file_a_batch_and_an_explanation(careful, tmp_path):
    rows = pd.DataFrame({"a": [-1, 1.1, -400], "b": [-1, 1.1, -1]})
    assert load(export(careful)).predict(rows.to_dict("records")) == [10, None, None]
    assert table_of(careful.batch(rows), tmp_path).prediction.isna().tolist() == [False, True, True]
    assert [item["prediction"] for item in careful.explain(rows).items] == [10, None, None]
    for format in ("onnx", "libsvm"):
        assert "declines" in refusal(export, careful, format, slug="not-exportable")


def test_a_holdout_gives_the_figures_and_impossible_requests_are_refused():
    rows, fresh = read(kinds(0, 400, "ab")), kinds(1, 500, "ab")
    job = {"target": "kind", "params": {"kernel": "rbf"}, "abstain": {"accuracy": 0.95}}
    model = train(rows, **job, validation={"holdout": read(fresh)})
    assert model.info["abstain"]["answered"] == model.predict(fresh).notna().mean() < 1
    refusal(train, rows, **job, threshold={"recall": 0.8}, slug="invalid-abstain")
    refusal(train, rows, **job | {"target": "a", "task": "regression"}, slug="invalid-abstain")
    job["abstain"] = {"accuracy": 0.9999}
    assert "The most is 0.9" in refusal(train, rows, **job, slug="abstain-unreachable")


def test_a_text_on_another_topic_is_unfamiliar_and_declined():
    rows = pd.read_csv(shared("data/text/banking77.train.csv.gz"))[:1500]
    model = train(read(rows), target="category", abstain={"accuracy": 0.8})
    texts = [{"text": "What is the best pizza in Rome"}, {"text": "When will my new card arrive?"}]
    assert model.answers(texts, include=["unfamiliar"]) == {
        "prediction": [None, "card_arrival"],
        "unfamiliar": [["text"], []],
    }


def test_a_batch_gives_the_largest_reasons(pricer, tmp_path):
    fresh = prices(1, 5)
    found, values = (
        table_of(pricer.batch(fresh, include=["reasons"]), tmp_path),
        pricer.explain(fresh).values,
    )
    assert found.reason_1.tolist() == values.abs().idxmax(axis=1).tolist()
    np.testing.assert_allclose(found.reason_1_value + found.reason_2_value, values.sum(axis=1))
    assert found.reason_3.isna().all()


def test_rows_to_label_are_unsure_distinct_new_and_unlabelled():
    known, pool = kinds(0, 100, "ab"), kinds(1, 500, "ab")
    model = train(read(known), target="kind")
    pool.loc[100:, "kind"] = None
    pool = pd.concat([pool, pool[100:], known.assign(kind=None)], ignore_index=True)
    found = model.to_label(pool, 20)
    chosen = pool.loc[[each["row"] for each in found]]
    assert len(chosen.drop_duplicates()) == 20
    assert 100 <= chosen.index.min() <= chosen.index.max() < 900
    assert [each["score"] for each in found] == pytest.approx(model.scores(chosen).tolist())
    assert model.scores(chosen).abs().mean() < model.scores(pool).abs().mean() / 3
    assert len(model.to_label(pool[100:103], 20)) == 3
    assert model.to_label(known) == []
