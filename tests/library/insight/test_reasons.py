import json
from itertools import permutations, product

import numpy as np
import pytest

from tests.library.insight.test_plots import Plot
from tests.service import codes, problem
from tests.shared import ROOT, shared
from widemargin.insight.schemas import ColumnExplanations
from widemargin.tables.dates import to_days

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3)) * [1, 10, 100] + [0, 5, 1000]
SIGNAL = X[:, 0] + X[:, 1] / 30
CLASSES = ["abc"[k] for k in np.digitize(SIGNAL, [-0.5, 0.5])]
SIX = ["Pclass", "Sex", "Age", "SibSp", "Fare", "Embarked"]
PASSENGER = dict(zip(SIX, [1, "female", 58, 1, 146.5, "C"], strict=True))


def explain(api, model, rows, **more):
    reply = api.ok("POST", f"{model}/explain", json={"X": rows, "by": "columns", **more})
    assert ColumnExplanations.model_validate(reply).model_dump(exclude_unset=True) == reply
    for item in reply["items"]:
        total = item["base"] + sum(values(item).values()) + item["rest"]
        assert total == pytest.approx(item["score"], rel=1e-9, abs=1e-9)
    return reply["items"]


def values(item, field="value"):
    return {share["column"]: share[field] for share in item["columns"]}


def scores(api, model, rows):
    return api.predict(model, rows, "scores")["scores"]


def assert_scores_are_predicts(api, model, row, item):
    expected = scores(api, model, [row]) + scores(api, model, [item["base_row"]])
    assert [item["score"], item["base"]] == pytest.approx(expected, abs=1e-9)


@pytest.fixture(scope="module")
def titanic(api):
    return api.upload("tables/titanic_train.csv")["id"]


@pytest.fixture(scope="module")
def survival(api, titanic):
    return api.train(titanic, target="Survived", columns=SIX)


@pytest.mark.parametrize(
    "params", [{"kernel": "rbf"}, {"kernel": "laplacian"}, {"kernel": "linear"}, {"cells": 200}]
)
def test_values_equal_brute_force_over_all_orders_of_six_columns(api, titanic, params):
    model = api.train(titanic, target="Survived", columns=SIX, params=params)
    (item,) = explain(api, model, [PASSENGER], base_row="typical")
    subsets, ends = list(product([0, 1], repeat=6)), (item["base_row"], PASSENGER)
    mixed = [{name: ends[k][name] for name, k in zip(SIX, own, strict=True)} for own in subsets]
    score, expected = dict(zip(subsets, scores(api, model, mixed), strict=True)), np.zeros(6)
    for order in permutations(range(6)):
        taken = [0] * 6
        for k in order:
            before, taken[k] = score[tuple(taken)], 1
            expected[k] += (score[tuple(taken)] - before) / 720

    assert item["method"] == "shapley"
    assert [values(item)[name] for name in SIX] == pytest.approx(expected, abs=1e-9, rel=0)
    assert_scores_are_predicts(api, model, PASSENGER, item)
    assert values(item, "x") == PASSENGER
    assert (item["cell"] is not None) == ("cells" in params)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_a_regression_is_explained_in_its_units_or_their_log(api, kernel):
    dataset = {"X": X.tolist(), "y": np.exp(SIGNAL + 5).tolist()}
    for scaling, unit in (("standard", float), ("log", np.log)):
        job = {"task": "regression", "target_scaling": scaling, "params": {"kernel": kernel}}
        model = api.train(dataset, **job)
        (item,) = explain(api, model, [[2, 6, 1010]], base_row="typical")
        (usual,) = api.predict(model, [item["base_row"]])["predictions"]
        assert [item["score"], item["base"]] == pytest.approx(
            [unit(item["prediction"]), unit(usual)]
        )
        assert item["method"] == ("shapley" if kernel == "rbf" else "integrated_gradients")
        assert (item["columns"][0]["column"], item["columns"][0]["x"]) == ("x1", 2)


@pytest.mark.parametrize("params", [{}, {"multiclass": "ovr"}, {"cells": 60}])
def test_many_classes_are_explained_on_the_boundary_that_support_vectors_are(api, params):
    model, rows = api.train({"X": X.tolist(), "y": CLASSES}, params=params), X[:20].tolist()
    by_vector = api.ok("POST", f"{model}/explain", json={"X": rows})["items"]
    for item, other in zip(explain(api, model, rows), by_vector, strict=True):
        same = ["row", "prediction", "boundary", "cell", "positive", "negative", "score"]
        assert [item[name] for name in same] == pytest.approx([other[name] for name in same])


def test_a_novelty_model_names_the_sensor_that_is_off(api):
    random = np.random.default_rng(0)
    readings = (random.normal(size=(500, 1)) + random.normal(size=(500, 8))) * np.arange(1, 9) + 50
    model = api.train({"X": readings.tolist()}, task="novelty", params={"nu": 0.05})
    faulty = readings[:8] + np.diag(8 * readings.std(axis=0))
    for k, item in enumerate(explain(api, model, faulty.tolist(), top=1)):
        ((column, value),) = values(item).items()
        assert (item["prediction"], column, value < 0) == (-1, f"x{k + 1}", True)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_every_type_of_column_is_shown_in_the_users_own_terms(api, kernel):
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
    dataset = api.upload(json.dumps(rows).encode(), types="note:text")["id"]
    transforms = {"price": "log", "rank": "quantile", "seen": "cycles"}
    job = {"target": "y", "text": ["note"], "transforms": transforms, "params": {"kernel": kernel}}
    model = api.train(dataset, **job)
    row = rows[2] | {"note": "Stolen card!", "rank": 99, "price": None}
    del row["y"]
    assert values(explain(api, model, [row])[0], "x") == row
    (item,) = explain(api, model, [row], base_row="typical")

    assert_scores_are_predicts(api, model, row, item)
    assert values(item, "x") == row
    usual = {"note": "", "price": 50, "rank": 13, "day": None, "seen": None}
    assert item["base_row"] == usual | {"place": item["base_row"]["place"]}
    (note,) = (share for share in item["columns"] if "terms" in share)
    terms = {each["term"]: each["value"] for each in note["terms"]}
    assert sum(terms.values()) == pytest.approx(note["value"])
    assert terms["stolen"] < min(0, terms["card"])


@pytest.mark.parametrize("kernel", ["linear", "laplacian", "poly"])
def test_a_wide_sparse_model_lists_only_the_features_that_differ(api, kernel):
    dataset = api.upload(b"1 1:2 7:1 900000:1\n-1 2:3 7:1\n1 5:1 7:1\n-1 3:1 7:1\n1 4:1 7:1\n")
    model = api.train(dataset["id"], params={"kernel": kernel})
    rows = [{"x1": 1, "x900000": 3}, {"x7": 1}, {"x2": 1, "x7": 1, "x900007": 1}]
    items = explain(api, model, rows, base_row="typical")
    assert [values(item, "x") for item in items] == [
        {"x1": 1, "x7": 0, "x900000": 3},
        {},
        {"x2": 1, "x900007": 1},
    ]
    assert_scores_are_predicts(api, model, rows[2], items[2])


def test_a_libsvm_row_may_have_more_features_than_a_tables_model(api):
    model = api.train()
    (item,) = api.ok("POST", f"{model}/explain?by=columns", content="1 1:4 2:4 5:2\n")["items"]
    assert values(item, "x") == {"x1": 4, "x2": 4, "x5": 2}
    assert item["base"] + sum(values(item).values()) == pytest.approx(item["score"])


def test_a_file_is_explained_by_a_query_option_and_top_leaves_a_rest(api, survival):
    file = "Pclass,Sex,Age,SibSp,Fare,Embarked\n1,female,58,1,146.50,C\n3,male,,0,7.25,Mars\n"
    (whole,) = explain(api, survival, [PASSENGER])
    for body in ({"content": file}, {"files": {"file": file}}):
        reply = api.ok("POST", f"{survival}/explain?by=columns", **body)
        first, second = reply["items"]
        assert values(first) == pytest.approx(values(whole))
        assert values(first, "x") == PASSENGER
        assert [values(second, "x")[name] for name in ("Age", "Embarked")] == [None, "Mars"]
        assert {"gaps-filled", "unseen-category"} & set(codes(reply)) == {"unseen-category"}
    (short,) = explain(api, survival, [PASSENGER], top=2)
    assert (short["columns"], whole["rest"]) == (whole["columns"][:2], 0)
    assert short["rest"] != 0


def test_importance_is_the_mean_size_of_the_values_and_says_of_which_rows(api):
    dataset = api.ok("POST", "/v1/datasets", json={"X": X.tolist(), "y": CLASSES})["id"]
    model = api.train(dataset)
    items, page = explain(api, model, X.tolist()), api.read(f"{model}/importance")
    sizes = {name: np.mean([abs(values(item)[name]) for item in items]) for name in ("x1", "x2")}
    ranked = [(each["column"], each["importance"]) for each in page["items"]]

    assert ranked[:2] == [(name, pytest.approx(size)) for name, size in sizes.items()]
    assert (page["computed_on"], page["n_rows"], page["total"]) == ("training_rows", 200, 3)
    assert api.read(f"{model}/importance", offset=1, limit=1)["items"] == page["items"][1:2]
    plot = Plot(api, model, kind="importance")
    assert [text for text in plot.texts if text.startswith("x")] == ["x1", "x2", "x3"]
    assert f"{sizes['x1']:.4g}" in plot.texts
    assert "200 training rows" in plot.words

    api.ok("DELETE", f"/v1/datasets/{dataset}")
    page = api.read(f"{model}/importance")
    assert (page["computed_on"], codes(page)) == ("support_vectors", ["support-vectors-only"])
    assert page["n_rows"] == api.read(model)["n_support"]


def test_an_imported_model_has_a_base_row_and_importance(api):
    content = shared("data/models/heart.svmmodel").read_bytes()
    api.ok("POST", "/v1/models/reasons-heart/versions", content=content)
    model, row = "/v1/models/reasons-heart", {"x1": 0.5, "x3": -1, "x13": 1}
    (item,) = explain(api, model, [row])
    assert_scores_are_predicts(api, model, row, item)
    assert item["base_row"]["x2"] == 1  # most patients are men
    assert api.read(f"{model}/importance")["total"] == 13


def test_a_model_of_the_first_release_is_compared_with_its_means(api):
    folder, model = ROOT / "tests/fixtures/1", "/v1/models/reasons-trees"
    api.ok("POST", f"{model}/versions", content=(folder / "trees.widemargin").read_bytes())
    row = json.loads((folder / "answers.json").read_text())["X"][0]
    (item,) = explain(api, model, [row])
    fills = {each["name"]: each["fill"] for each in api.read(f"{model}/inputs")["items"]}
    days = to_days(item["base_row"]["seen"], None)
    assert item["base_row"] | {"seen": days} == pytest.approx(fills, abs=1e-4)


def test_unnamed_values_go_to_the_columns_that_the_model_reads_them_as(api):
    dataset = {"X": X.tolist(), "y": CLASSES}
    model = api.train(dataset, columns=["x3", "x1"], transforms={"x3": "log"})
    (named,) = explain(api, model, [{"x1": 2, "x3": 900}])
    order = [each["name"] for each in api.read(f"{model}/inputs")["items"]]
    for row in ([2, 7, 900], [values(named, "x")[name] for name in order]):
        assert explain(api, model, [row]) == [named]


def test_one_rows_reasons_are_drawn_with_its_values_as_text(api, survival):
    row = PASSENGER | {"Embarked": "<b>\x00"}
    (item,) = explain(api, survival, [row])
    plot = Plot(api, survival, kind="reasons", values=json.dumps(row))
    assert {"Sex = female", "Fare = 146.5", "Embarked = <b>\\x00"} <= set(plot.texts)
    assert f"+{values(item)['Sex']:.4g}" in plot.texts
    assert f"this row: {item['score']:.4g}" in plot.texts
    for query in ({"kind": "reasons"}, {"values": "1,2"}, {"kind": "margins", "values": "[1]"}):
        assert "values" in problem(api.get(f"{survival}/plot.svg", params=query), 422)


def test_what_cannot_be_explained_is_refused(api, survival):
    def refusal(model, rows, slug):
        return problem(api.post(f"{model}/explain?by=columns", json={"X": rows}), 422, slug)

    assert "The model needs 'Pclass'" in refusal(survival, [{"Sex": "male"}], "missing-column")
    assert "1,001 rows" in refusal(survival, [PASSENGER] * 1001, "too-many-rows")
    refusal(api.train(params={"kernel": "poly"}), [[1e200, 1]], "value-too-large")
    problem(api.post(f"{survival}/explain", json={"X": [PASSENGER], "by": "rows"}), 422)
    gram = api.train({"X": [[1, 0], [0, 1]], "y": [0, 1]}, params={"kernel": "precomputed"})
    assert "without `by`" in refusal(gram, [[1, 0]], "no-columns")
    for path in ("importance", "plot.svg?kind=importance", "plot.svg?values=[1,0]"):
        problem(api.get(f"{gram}/{path}"), 422, "no-columns")


def test_a_row_that_would_take_too_long_is_refused(api):
    lines = "".join(f"{label} 1:{x[0]} 2:{x[1]}\n" for label, x in zip(SIGNAL > 0, X, strict=True))
    lines = lines.replace("True", "1").replace("False", "0")
    model = api.train(api.upload(lines.encode())["id"], params={"cells": 60})
    rows = [{"x1": 1}, {f"x{j + 1}": 1 for j in range(20_000)}]
    reply = api.post(f"{model}/explain?by=columns", json={"X": rows})
    assert "first 1 row " in problem(reply, 422, "too-much-work")
