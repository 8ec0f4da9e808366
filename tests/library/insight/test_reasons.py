import json
from itertools import permutations, product

import numpy as np
import pytest

from tests.library.calls import export, inputs_of, load, predict, read, refusal, train
from tests.library.insight.views import by_columns, by_vectors, importance, plotted, scores, values
from tests.service import codes
from tests.shared import ROOT, shared
from widemargin.tables.dates import to_days

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3)) * [1, 10, 100] + [0, 5, 1000]
SIGNAL = X[:, 0] + X[:, 1] / 30
CLASSES = ["abc"[k] for k in np.digitize(SIGNAL, [-0.5, 0.5])]
SIX = ["Pclass", "Sex", "Age", "SibSp", "Fare", "Embarked"]
PASSENGER = dict(zip(SIX, [1, "female", 58, 1, 146.5, "C"], strict=True))


def assert_scores_are_predicts(model, row, item):
    expected = scores(model, [row]) + scores(model, [item["base_row"]])
    assert [item["score"], item["base"]] == pytest.approx(expected, abs=1e-9)


@pytest.fixture(scope="module")
def titanic():
    return read("tables/titanic_train.csv")


@pytest.fixture(scope="module")
def survival(titanic):
    return train(titanic, target="Survived", columns=SIX)


@pytest.mark.parametrize(
    "params", [{"kernel": "rbf"}, {"kernel": "laplacian"}, {"kernel": "linear"}, {"cells": 200}]
)
def test_values_equal_brute_force_over_all_orders_of_six_columns(titanic, params):
    model = train(titanic, target="Survived", columns=SIX, params=params)
    (item,) = by_columns(model, [PASSENGER], base_row="typical")
    subsets, ends = list(product([0, 1], repeat=6)), (item["base_row"], PASSENGER)
    mixed = [{name: ends[k][name] for name, k in zip(SIX, own, strict=True)} for own in subsets]
    score, expected = dict(zip(subsets, scores(model, mixed), strict=True)), np.zeros(6)
    for order in permutations(range(6)):
        taken = [0] * 6
        for k in order:
            before, taken[k] = score[tuple(taken)], 1
            expected[k] += (score[tuple(taken)] - before) / 720

    assert item["method"] == "shapley"
    assert [values(item)[name] for name in SIX] == pytest.approx(expected, abs=1e-9, rel=0)
    assert_scores_are_predicts(model, PASSENGER, item)
    assert values(item, "x") == PASSENGER
    assert (item["cell"] is not None) == ("cells" in params)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_a_regression_is_explained_in_its_units_or_their_log(kernel):
    dataset = {"X": X.tolist(), "y": np.exp(SIGNAL + 5).tolist()}
    for scaling, unit in (("standard", float), ("log", np.log)):
        job = {"task": "regression", "target_scaling": scaling, "params": {"kernel": kernel}}
        model = train(dataset, **job)
        (item,) = by_columns(model, [[2, 6, 1010]], base_row="typical")
        (usual,) = predict(model, [item["base_row"]])["predictions"]
        assert [item["score"], item["base"]] == pytest.approx(
            [unit(item["prediction"]), unit(usual)]
        )
        assert item["method"] == ("shapley" if kernel == "rbf" else "integrated_gradients")
        assert (item["columns"][0]["column"], item["columns"][0]["x"]) == ("x1", 2)


@pytest.mark.parametrize("params", [{}, {"multiclass": "ovr"}, {"cells": 60}])
def test_many_classes_are_explained_on_the_boundary_that_support_vectors_are(params):
    model, rows = train({"X": X.tolist(), "y": CLASSES}, params=params), X[:20].tolist()
    by_vector = by_vectors(model, rows)["items"]
    for item, other in zip(by_columns(model, rows), by_vector, strict=True):
        same = ["row", "prediction", "boundary", "cell", "positive", "negative", "score"]
        assert [item[name] for name in same] == pytest.approx([other[name] for name in same])


def test_a_novelty_model_names_the_sensor_that_is_off():
    random = np.random.default_rng(0)
    readings = (random.normal(size=(500, 1)) + random.normal(size=(500, 8))) * np.arange(1, 9) + 50
    model = train({"X": readings.tolist()}, task="novelty", params={"nu": 0.05})
    faulty = readings[:8] + np.diag(8 * readings.std(axis=0))
    for k, item in enumerate(by_columns(model, faulty.tolist(), top=1)):
        ((column, value),) = values(item).items()
        assert (item["prediction"], column, value < 0) == (-1, f"x{k + 1}", True)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_every_type_of_column_is_shown_in_the_users_own_terms(kernel):
    rows = [
        {
            "note": ["lost card", "new card please", "card was stolen"][k % 3],
            "price": [10, 50, 900][k // 3 % 3],
            "rank": k,
            "day": f"2024-01-{k + 1:02}",
            "seen": f"2024-02-{k + 1:02}",
            "place": [k % 2, 1.5],
            "y": k % 3 == 1,
        }
        for k in range(27)
    ]
    dataset = read(json.dumps(rows).encode(), types={"note": "text"})
    transforms = {"price": "log", "rank": "quantile", "seen": "cycles"}
    job = {"target": "y", "text": ["note"], "transforms": transforms, "params": {"kernel": kernel}}
    model = train(dataset, **job)
    row = rows[2] | {"note": "Stolen card!", "rank": 99, "price": None}
    del row["y"]
    assert values(by_columns(model, [row])[0], "x") == row
    (item,) = by_columns(model, [row], base_row="typical")

    assert_scores_are_predicts(model, row, item)
    assert values(item, "x") == row
    usual = {"note": "", "price": 50, "rank": 13, "day": None, "seen": None}
    assert item["base_row"] == usual | {"place": item["base_row"]["place"]}
    (note,) = (share for share in item["columns"] if "terms" in share)
    terms = {each["term"]: each["value"] for each in note["terms"]}
    assert sum(terms.values()) == pytest.approx(note["value"])
    assert terms["stolen"] < min(0, terms["card"])


@pytest.mark.parametrize("kernel", ["linear", "laplacian", "poly"])
def test_a_wide_sparse_model_lists_only_the_features_that_differ(kernel):
    dataset = read(b"1 1:2 7:1 900000:1\n-1 2:3 7:1\n1 5:1 7:1\n-1 3:1 7:1\n1 4:1 7:1\n")
    model = train(dataset, params={"kernel": kernel})
    rows = [{"x1": 1, "x900000": 3}, {"x7": 1}, {"x2": 1, "x7": 1, "x900007": 1}]
    items = by_columns(model, rows, base_row="typical")
    assert [values(item, "x") for item in items] == [
        {"x1": 1, "x7": 0, "x900000": 3},
        {},
        {"x2": 1, "x900007": 1},
    ]
    assert_scores_are_predicts(model, rows[2], items[2])


def test_a_libsvm_row_may_have_more_features_than_a_tables_model():
    model = train()
    (item,) = by_columns(model, b"1 1:4 2:4 5:2\n")
    assert values(item, "x") == {"x1": 4, "x2": 4, "x5": 2}
    assert item["base"] + sum(values(item).values()) == pytest.approx(item["score"])


def test_top_leaves_a_rest(survival):
    (whole,), (short,) = (by_columns(survival, [PASSENGER], top) for top in (None, 2))
    assert (short["columns"], whole["rest"]) == (whole["columns"][:2], 0)
    assert short["rest"] != 0


def test_importance_is_the_mean_size_of_the_values_and_says_of_which_rows():
    model = train({"X": X.tolist(), "y": CLASSES})
    items, page = by_columns(model, X.tolist()), importance(model)
    sizes = {name: np.mean([abs(values(item)[name]) for item in items]) for name in ("x1", "x2")}
    ranked = [(each["column"], each["importance"]) for each in page["items"]]

    assert ranked[:2] == [(name, pytest.approx(size)) for name, size in sizes.items()]
    assert (page["computed_on"], page["n_rows"], page["total"]) == ("training_rows", 200, 3)

    plot = plotted(model, kind="importance")
    assert [text for text in plot.texts if text.startswith("x")] == ["x1", "x2", "x3"]
    assert f"{sizes['x1']:.4g}" in plot.texts
    assert "200 training rows" in plot.words

    page = importance(load(export(model, rows=True)))
    assert (page["computed_on"], codes(page)) == ("support_vectors", ["support-vectors-only"])
    assert page["n_rows"] == model.info["n_support"]


def test_an_imported_model_has_a_base_row_and_importance():
    content = shared("data/models/heart.svmmodel").read_bytes()
    model, row = load(content), {"x1": 0.5, "x3": -1, "x13": 1}
    (item,) = by_columns(model, [row])
    assert_scores_are_predicts(model, row, item)
    assert item["base_row"]["x2"] == 1  # most patients are men
    assert importance(model)["total"] == 13


def test_a_model_of_the_first_release_is_compared_with_its_means():
    folder = ROOT / "tests/fixtures/1"
    model = load((folder / "trees.widemargin").read_bytes())
    row = json.loads((folder / "answers.json").read_text())["X"][0]
    (item,) = by_columns(model, [row])
    fills = {each["name"]: each["fill"] for each in inputs_of(model)}
    days = to_days(item["base_row"]["seen"], None)
    assert item["base_row"] | {"seen": days} == pytest.approx(fills, abs=1e-4)


def test_unnamed_values_go_to_the_columns_that_the_model_reads_them_as():
    dataset = {"X": X.tolist(), "y": CLASSES}
    model = train(dataset, columns=["x3", "x1"], transforms={"x3": "log"})
    (named,) = by_columns(model, [{"x1": 2, "x3": 900}])
    order = [each["name"] for each in inputs_of(model)]
    for row in ([2, 7, 900], [values(named, "x")[name] for name in order]):
        assert by_columns(model, [row]) == [named]


def test_one_rows_reasons_are_drawn_with_its_values_as_text(survival):
    row = PASSENGER | {"Embarked": "<b>\x00"}
    (item,) = by_columns(survival, [row])
    plot = plotted(survival, kind="reasons", values=json.dumps(row))
    assert {"Sex = female", "Fare = 146.5", "Embarked = <b>\\x00"} <= set(plot.texts)
    assert f"+{values(item)['Sex']:.4g}" in plot.texts
    assert f"this row: {item['score']:.4g}" in plot.texts


def test_a_row_that_would_take_too_long_is_refused():
    lines = "".join(f"{label} 1:{x[0]} 2:{x[1]}\n" for label, x in zip(SIGNAL > 0, X, strict=True))
    lines = lines.replace("True", "1").replace("False", "0")
    model = train(read(lines.encode()), params={"cells": 60})
    rows = [{"x1": 1}, {f"x{j + 1}": 1 for j in range(20_000)}]
    assert "first 1 row " in refusal(by_columns, model, rows, slug="too-much-work")
