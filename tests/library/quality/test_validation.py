"""The reported figures against what the served model does on fresh rows."""

import numpy as np
import pytest
from scipy.stats import beta
from sklearn import metrics

from tests.library.calls import (
    as_dataset,
    evaluate,
    held_out,
    predict,
    read,
    refusal,
    train,
    vectors_of,
)
from tests.library.quality.samples import columns, inline, rare
from tests.service import codes
from tests.solver.reference import blobs

RARE, FRESH = inline(*rare(0, 3000)), inline(*rare(1, 40_000))
THRESHOLDS = [
    None,
    {"score": -0.5},
    {"probability": 0.2},
    {"recall": 0.8},
    {"precision": 0.4},
    {"best": "f1"},
    {"cost": {"false_positive": 1, "false_negative": 20}},
]


@pytest.fixture(scope="module")
def stored():
    return [as_dataset(rows) for rows in (RARE, FRESH)]


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    ("probability", "threshold"),
    [(p, t) for p in (False, True) for t in THRESHOLDS if p or "probability" not in (t or ())],
)
def test_the_reported_figures_are_the_served_models(stored, class_weight, probability, threshold):
    params = {"class_weight": class_weight, "probability": probability, "gamma": 0.1}
    model = train(stored[0], params=params, threshold=threshold, validation={"metric": "recall"})
    described, served = model.info, evaluate(model, stored[1])["metrics"]
    reported = described["validation"]["metrics"]

    flagged = sum(row[1] for row in reported["confusion_matrix"])
    for name, rows in (("recall", sum(RARE["y"])), ("precision", max(1, flagged))):
        error = (served[name] * (1 - served[name]) / rows) ** 0.5
        assert reported[name] == pytest.approx(served[name], abs=3 * error + 1 / rows)


def patients(seed=0):
    """Six near copies of each of 40 patients, whose labels are random."""
    random, patient = np.random.default_rng(seed), np.repeat(np.arange(40), 6)
    X = random.normal(size=(40, 6))[patient] + random.normal(0, 0.05, (240, 6))
    features = {f"v{j}": X[:, j] for j in range(6)}
    return columns(random.permutation(40)[patient] % 2, patient=patient, **features)


def test_grouped_random_labels_score_at_chance():
    leaky = train(patients(), drop=["patient"], params={"C": 10}, validation={}).info
    model = train(patients(), params={"C": 10}, validation={"group": "patient"})
    described, rows = model.info, held_out(model)
    low, high = described["validation"]["interval"]

    assert leaky["validation"]["mean"] > 0.95
    assert low < 0.5 < high
    assert high - low > 0.25  # that of 40 patients, not of 240 rows
    assert "patient" not in described["columns"]
    assert (rows["fold"].reshape(40, 6) == rows["fold"][::6, None]).all()
    assert np.bincount(rows["fold"]).tolist() == [48] * 5


def test_most_grouped_random_labels_are_called_no_better_than_the_baseline():
    job = {"params": {"C": 10}, "validation": {"group": "patient"}}
    models = [train(patients(seed), **job).info for seed in range(10)]
    assert np.mean([model["validation"]["mean"] for model in models]) == pytest.approx(
        0.5, abs=0.07
    )
    assert sum("no-better-than-baseline" in codes(model) for model in models) >= 7


def test_probabilities_are_calibrated_on_whole_groups():
    params, fresh = {"C": 10, "probability": True}, patients(1)["X"]
    model = train(patients(), params=params, validation={"group": "patient"})
    assert (
        np.abs(np.array(predict(model, fresh, "probabilities")["probabilities"]) - 0.5).mean()
        < 0.15
    )


def test_a_target_that_reverses_scores_badly_only_in_time():
    random = np.random.default_rng(0)
    day, x = random.permutation(600), random.normal(size=600)
    rows = columns((x > 0) ^ (day // 100 % 2 == 1), x=x, day=day)
    job = {"columns": ["x", "day"], "params": {"C": 100, "gamma": 3}}
    shuffled = train(rows, **job, validation={}).info
    model = train(rows, **job, validation={"time": "day"})
    scored = held_out(model)

    assert shuffled["validation"]["mean"] > 0.85
    assert model.info["validation"]["mean"] < 0.5
    assert scored["fold"].tolist() == (day[scored["row"]] // 100 - 1).tolist()
    assert len(scored["row"]) == 500


def test_a_holdout_in_time_takes_the_latest_whole_groups():
    random, shop = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    days = np.datetime64("2024-01-01") + 3 * shop + np.tile(np.arange(4), 30)
    x = random.normal(size=120)
    rows = columns(x > 0, x=x, shop=shop, day=days.astype(str))
    model = train(rows, validation={"time": "day", "group": "shop", "holdout": 0.2, "folds": 3})
    assert held_out(model)["row"].tolist() == list(range(96, 120))
    assert (model.info["columns"], len(model.info["validation"]["scores"])) == (
        ["x", "day"],
        3,
    )


@pytest.mark.parametrize("is_panel", [False, True])
def test_groups_that_last_are_scored_by_earlier_rows_of_other_groups(is_panel):
    random, day = np.random.default_rng(0), np.arange(1200) // (50 if is_panel else 1)
    shop = np.arange(1200) % 50 if is_panel else random.integers(0, 100, 1200)
    x = random.normal(size=1200)
    rows = columns((x > 0) ^ (np.arange(1200) >= 1000), x=x, shop=shop, day=day)
    asked = {"time": "day", "group": "shop"}

    model = train(rows, validation=asked)
    scored, scores = held_out(model), model.info["validation"]["scores"]
    assert (scored["fold"] == scored["row"] // 200 - 1).all()
    assert len({*zip(shop[scored["row"]], scored["fold"], strict=True)}) == len({*shop})
    assert min(scores[:4]) > 0.85 > 0.15 > scores[4]

    model = train(rows, validation=asked | {"holdout": 1 / 6})
    held, described = held_out(model)["row"], model.info
    learned = [each["row"] for each in vectors_of(model)]
    assert day[learned].max() < day[held].min()
    assert not {*shop[learned]} & {*shop[held]}
    assert described["validation"]["mean"] < 0.15
    assert "rows-set-aside" in codes(described)


def test_rows_of_gaps_are_not_taken_for_training_rows():
    random = np.random.default_rng(0)
    x, z = random.normal(size=400), random.integers(0, 2, 400)
    X = [[None if at % 4 == 0 else a, int(b)] for at, (a, b) in enumerate(zip(x, z, strict=True))]
    y = (x > 0).tolist()
    model = train({"X": X[:300], "y": y[:300]})
    assert "training-rows" not in codes(evaluate(model, {"X": X[300:], "y": y[300:]}))
    assert "training-rows" in codes(evaluate(model, {"X": X[200:], "y": y[200:]}))
    whole = {"X": np.column_stack([x, z]).tolist(), "y": y}
    twice = {name: 2 * values[::-1] for name, values in whole.items()}
    assert "training-rows" in codes(evaluate(train(whole), twice))


@pytest.mark.parametrize("spellings", [("{}", "{}"), ("p{}", "P{}")])
def test_a_group_is_one_however_each_dataset_typed_it(spellings):
    files = [
        "g,x,y\n" + "".join(f"{form.format(k)},{k + shift},{k % 2}\n" for k in range(100)) + last
        for form, shift, last in zip(spellings, (0, 0.01), ("", "007,-1,0\n"), strict=True)
    ]
    datasets = [read(file.encode()) for file in files]
    scored = held_out(train(datasets, target="y", validation={"group": "g"}))
    assert (scored["fold"][:100] == scored["fold"][100:200]).all()


def test_a_holdout_is_scored_by_the_served_model_and_sways_nothing():
    X, y = rare(2, 500, share=0.3)
    job = {"search": {"C": [0.1, 10]}, "threshold": {"best": "f1"}, "validation": {"holdout": 0.2}}
    model = train(inline(X, y), **job)
    described, rows = model.info, held_out(model)

    assert (described["n_rows"], len(rows["row"]), set(rows["fold"])) == (400, 100, {None})
    assert rows["label"].mean() == pytest.approx(y.mean(), abs=0.01)
    assert predict(model, X[rows["row"]].tolist())["predictions"] == rows["prediction"].tolist()
    assert described["validation"]["mean"] == pytest.approx(
        metrics.f1_score(rows["label"], rows["prediction"])
    )

    X[rows["row"]] *= -5
    other = train(inline(X, y), **job).info
    assert (other["params"], other["threshold"]["value"]) == (
        described["params"],
        described["threshold"]["value"],
    )


def test_a_holdout_dataset_gives_what_evaluate_does():
    rows, test = inline(*rare(0, 200, 0.4)), inline(*rare(1, 300, 0.4))
    model = train(rows, validation={"holdout": test})
    assert model.info["validation"]["metrics"] == evaluate(model, test)["metrics"]
    assert (model.info["n_rows"], model.info["validation"]["folds"]) == (200, 0)
    assert codes(evaluate(model, test)) == []
    assert codes(evaluate(model, rows)) == ["training-rows"]


def test_a_holdout_dataset_is_scored_on_its_new_rows_and_says_how_else_it_overlaps():
    rows = patients()
    fresh = patients(1)
    mixed = {name: values[:100][::-1] + fresh[name][:60] for name, values in rows.items()}
    model = train(rows, validation={"group": "patient", "time": "v0", "holdout": mixed})
    found = " ".join(
        each["detail"] for each in model.info["warnings"] if each["code"] == "holdout-overlaps"
    )
    assert all(words in found for words in ("shares 17 groups", "before the last"))

    assert held_out(model)["row"].tolist() == list(range(100, 160))
    assert "training-rows" in codes(evaluate(model, mixed))


@pytest.mark.parametrize("positive", [0, 1])
def test_held_out_metrics_are_scikit_learns(positive):
    model = train(
        inline(*rare(0, 400, 0.3)), positive=positive, params={"probability": True}, validation={}
    )
    found, rows = model.info["validation"], held_out(model)
    truth, flagged = rows["label"] == positive, rows["prediction"] == positive
    chance, scores = (
        np.where(flagged, rows["probability"], 1 - rows["probability"]),
        rows["score"] * (2 * positive - 1),
    )
    expected = {
        "accuracy": metrics.accuracy_score(truth, flagged),
        "precision": metrics.precision_score(truth, flagged),
        "recall": metrics.recall_score(truth, flagged),
        "f1": metrics.f1_score(truth, flagged),
        "roc_auc": metrics.roc_auc_score(truth, scores),
        "average_precision": metrics.average_precision_score(truth, scores),
        "log_loss": metrics.log_loss(truth, chance),
        "brier": metrics.brier_score_loss(truth, chance),
    }
    assert {name: found["metrics"][name] for name in expected} == pytest.approx(expected)
    assert found["baseline"] == pytest.approx(1 - rows["label"].mean())
    half = 1.2 * 1.96 * (found["mean"] * (1 - found["mean"]) / 400) ** 0.5
    assert found["interval"] == pytest.approx(
        [found["mean"] - half, found["mean"] + half], abs=0.012
    )


@pytest.mark.parametrize(
    ("metric", "baseline"),
    [
        ("balanced_accuracy", 0.5),
        ("roc_auc", 0.5),
        ("average_precision", 0.25),
        ("precision", 0.25),
        ("f1", 0.4),
        ("brier", 0.1875),
        ("log_loss", 0.5623),
    ],
)
def test_the_baseline_is_the_best_that_ignores_the_input(metric, baseline):
    y = np.arange(200) % 4 == 0
    rows = inline(np.random.default_rng(0).normal(size=(200, 2)) + 2 * y[:, None], y)
    model = train(rows, params={"probability": True}, validation={"metric": metric}).info
    assert model["validation"]["baseline"] == pytest.approx(baseline, abs=1e-4)
    assert codes(model) == []


def test_a_perfect_score_on_few_rows_has_a_wide_interval():
    rows = inline([[x] for x in [*range(10), *range(30, 40)]], [0] * 10 + [1] * 10)
    assert train(rows, validation={}).info["validation"]["interval"] == pytest.approx(
        [beta.ppf(0.025, 20, 0.5), 1], abs=0.005
    )


@pytest.mark.parametrize(
    ("metric", "score"), [("balanced_accuracy", 0.5), ("f1", 0), ("recall", 0)]
)
def test_a_fold_that_lacks_a_class_is_not_perfect(metric, score):
    rows = inline(np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) < 2)
    model = train(rows, validation={"metric": metric}).info
    assert (model["validation"]["mean"], set(model["validation"]["scores"])) == (score, {score})
    assert {"rare-class", "never-predicted"} <= set(codes(model))


def test_a_class_that_a_folds_model_never_met_counts_as_missed():
    X, y = blobs(0, rows=60, apart=8)
    rows = inline([*X, [40, 40, 40]], [*(y + 1), 0])
    model = train(rows, params={"probability": True}, validation={})
    assert held_out(model, sort="wrong")["row"][0] == 60
    assert model.info["validation"]["metrics"]["confusion_matrix"][0][0] == 0


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("probability", [False, True])
def test_wrong_labels_come_first(classes, probability):
    y = np.arange(200) % classes
    X = np.random.default_rng(0).normal(size=(200, classes)) + 7 * np.eye(classes)[y]
    y[[7, 90, 151]] = (y[[7, 90, 151]] + 1) % classes
    model = train(inline(X, y), params={"probability": probability}, validation={})
    assert set(held_out(model, sort="wrong")["row"][:3]) == {7, 90, 151}
    assert held_out(model)["row"].tolist() == list(range(200))


def test_a_regression_lists_its_largest_errors_first():
    x = np.linspace(1, 2, 100)
    y = 10 * x + 5 * (np.arange(100) == 33)
    model = train(inline(x[:, None], y), task="regression", validation={"metric": "mape"})
    rows, found = held_out(model, sort="wrong"), model.info["validation"]
    assert rows["row"][0] == 33
    assert found["mean"] == pytest.approx(
        metrics.mean_absolute_percentage_error(rows["label"], rows["prediction"])
    )
    assert found["interval"][0] < found["mean"] < found["interval"][1] < found["baseline"]
    assert "validation" in refusal(held_out, train(), slug="not-validated")


SMALL = columns(np.arange(12) // 6, x=np.arange(12), word=["a", "b"] * 6)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"validation": {"group": "wurd"}}, "Did you mean 'word'"),
        ({"validation": {"group": "word"}}, "2 groups cannot make 5 folds"),
        ({"validation": {"time": "word"}}, "neither dates nor numbers"),
        ({"validation": {"time": "x"}}, "no row before fold 0 has class 1"),
        ({"validation": {"time": "x", "holdout": 0.6}}, "every row of class 1"),
        ({"validation": {"time": "x", "holdout": 0.2, "metric": "f1"}}, "all of one class"),
        ({"validation": {"holdout": 0.01}}, "leaves none to score"),
        ({"validation": {"holdout": 20}}, "less than 1"),
        ({"validation": {"holdout": SMALL}}, "the training rows themselves"),
        (
            {"validation": {"holdout": {"X": [{"x": 1}], "y": [0]}}},
            "validation.holdout: The model needs",
        ),
        ({"validation": {"metric": "brier"}, "params": {"probability": False}}, "probability"),
        ({"validation": {"metric": "cost"}}, "threshold.cost"),
        ({"validation": {"metric": "mape"}, "task": "regression"}, "is 0 in some rows"),
        ({"validation": {}, "task": "novelty"}, "`normal`"),
        ({"positive": 7}, "The classes are 0, 1"),
        ({"normal": 0}, "for novelty"),
        ({"threshold": {"probability": 0.2}, "params": {"probability": False}}, "probability"),
        ({"threshold": {"recall": 0.2, "precision": 0.5}}, "exactly one"),
        ({"threshold": {"score": 1}, "task": "regression"}, "two classes"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_cause(job, words):
    assert words in refusal(train, SMALL, **job)
