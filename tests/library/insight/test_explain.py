import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels

from tests.service import codes, problem
from widemargin.insight.schemas import Explanations

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3)) * [1, 10, 100] + [0, 5, 1000]
NEW = RANDOM.normal(size=(5, 3)) * [1, 10, 100] + [0, 5, 1000]
SIGNAL = X[:, 0] + X[:, 1] / 10 + RANDOM.normal(size=60) / 2
TARGETS = {"classification": (SIGNAL > 0.5).tolist(), "regression": (SIGNAL * 50 + 700).tolist()}
HARD = {"kernel": "linear", "margin": "hard"}


def explain(api, model, rows, **more):
    reply = api.ok("POST", f"{model}/explain", json={"X": rows, **more})
    assert Explanations.model_validate(reply).model_dump(exclude_unset=True) == reply
    return reply


def total(shares):
    return sum(share["value"] for share in shares)


def assert_complete(items, scores):
    """With every support vector listed, nothing may hide in `rest`."""
    for item, score in zip(items, scores, strict=True):
        assert item["score"] == pytest.approx(score)
        assert item["bias"] + total(item["contributions"]) == pytest.approx(score)
        assert item["rest"] == pytest.approx(0, abs=1e-8)
        if item["columns"] is not None:
            assert item["base"] + total(item["columns"]) == pytest.approx(score)


def test_the_three_points_are_explained_as_on_paper(api):
    reply = explain(api, api.train(params=HARD), [[4, 5]], top=1)
    near = pytest.approx
    share = {"row": 0, "label": 1, "value": near(6.75), "kernel": 27, "x": {"x1": 3, "x2": 3}}
    assert reply["items"] == [
        {
            "row": 0,
            "prediction": 1,
            "boundary": 0,
            "cell": None,
            "positive": 1,
            "negative": -1,
            "score": near(2.5),
            "bias": near(-2),
            "contributions": [share],
            "rest": near(-2.25),
            "base": near(0.5),
            "columns": [
                {"column": "x2", "value": near(4 / 3)},
                {"column": "x1", "value": near(2 / 3)},
            ],
        }
    ]


@pytest.mark.parametrize("task", ["classification", "regression", "novelty"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "laplacian", "precomputed"])
def test_shares_add_up_to_the_score_that_predict_gives(api, task, kernel):
    rows, new = X, NEW
    if kernel == "precomputed":
        rows, new = (pairwise_kernels(each, X, "rbf", gamma=1e-4) for each in (X, NEW))
    dataset = {"X": rows.tolist(), "y": TARGETS.get(task)}
    model = api.train(dataset, task=task, params={"kernel": kernel})
    predicted = api.predict(model, new.tolist(), "scores")
    items = explain(api, model, new.tolist(), top=60)["items"]

    assert_complete(items, predicted["scores"])
    assert [item["prediction"] for item in items] == predicted["predictions"]
    assert (items[0]["columns"] is not None) == (kernel == "linear")
    shares = items[0]["contributions"]
    assert shares == sorted(shares, key=lambda share: -abs(share["value"]))
    assert list(shares[0]["x"].values()) == rows[shares[0]["row"]].tolist()
    short = explain(api, model, new[:1].tolist(), top=3)["items"][0]
    assert [each["row"] for each in short["contributions"]] == [each["row"] for each in shares[:3]]
    assert short["rest"] == pytest.approx(total(shares[3:]))


@pytest.mark.parametrize("probability", [False, True])
def test_the_winner_is_explained_against_the_runner_up(api, probability):
    labels = [["a", "b", "c", "d"][k] for k in np.digitize(SIGNAL, [-0.5, 0.5, 1.5])]
    params = {"kernel": "linear", "probability": probability}
    model = api.train({"X": X.tolist(), "y": labels}, params=params)
    ranked_by = "probabilities" if probability else "scores"
    predicted = api.predict(model, X.tolist(), ranked_by)
    boundaries = api.read(f"{model}/boundaries")["items"]
    reply = explain(api, model, X.tolist(), top=60)

    overruled = False
    for x, item, ranks in zip(X, reply["items"], predicted[ranked_by], strict=True):
        second, first = ("abcd"[k] for k in np.argsort(ranks)[-2:])
        boundary = boundaries[item["boundary"]]
        assert item["prediction"] == first
        assert [item["negative"], item["positive"]] == sorted([first, second])
        assert {share["label"] for share in item["contributions"]} == {first, second}
        assert_complete([item], [x @ boundary["weights"] + boundary["bias"]])
        overruled |= (item["score"] > 0) != (first > second)
    assert codes(reply) == ["score-overruled"] * int(overruled)


def test_a_table_is_explained_in_its_own_columns(api):
    dataset = api.upload("tables/titanic_train.csv")["id"]
    columns = ["Sex", "Age", "Embarked"]
    model = api.train(dataset, target="Survived", columns=columns, params={"kernel": "linear"})
    row = {"Sex": "female", "Age": None, "Embarked": "Mars"}
    reply = explain(api, model, [row], top=891)
    item = reply["items"][0]

    assert_complete([item], api.predict(model, [row], "scores")["scores"])
    shares = {each["column"]: each["value"] for each in item["columns"]}
    assert [*shares] == columns
    assert shares["Sex"] == pytest.approx(1, abs=0.01)  # it alone decides, with scores of ±1
    assert [shares["Age"], shares["Embarked"]] == pytest.approx([0, 0], abs=0.01)
    assert set(codes(reply)) == {"unseen-category", "unfamiliar-rows"}
    assert "Name" in item["contributions"][0]["x"]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_wide_sparse_model_lists_only_what_is_not_zero(api, kernel):
    dataset = api.upload(b"1 1:2 900000:1\n-1 2:3\n1 1:1 5:1\n-1 2:1 5:4\n")["id"]
    model = api.train(dataset, params={"kernel": kernel})
    rows = [{"x1": 1, "x900000": 3}, {}, {"x2": 1, "x900007": 1}]
    items = explain(api, model, rows)["items"]

    assert_complete(items, api.predict(model, rows, "scores")["scores"])
    assert {"x1": 2, "x900000": 1} in [share["x"] for share in items[0]["contributions"]]
    if kernel == "linear":
        assert [len(item["columns"]) for item in items] == [2, 0, 1]


def test_a_model_with_no_support_vectors_is_its_bias(api):
    model = api.train({"X": [[0], [1]], "y": [5, 5]}, task="regression")
    item = explain(api, model, [[3]])["items"][0]
    assert (item["score"], item["bias"], item["contributions"]) == (5, 5, [])


def test_bad_and_oversized_requests_are_refused(api):
    path = f"{api.train(params=HARD)}/explain"
    assert "1,001 rows" in problem(api.post(path, json={"X": [[0, 0]] * 1001, "top": 0}), 422)
    assert "`top`" in problem(api.post(path, json={"X": [[0, 0]] * 101, "top": 100}), 422)
    assert "Row 1" in problem(api.post(path, json={"X": [[0, 0], [0, "a"]]}), 422)
    problem(api.post(path, json={"X": []}), 422)
    problem(api.post(path, json={"X": [[1e308, 0]]}), 422, "value-too-large")

    wide = np.eye(12, 200).tolist()
    path = f"{api.train({'X': wide, 'y': [0, 1] * 6})}/explain"
    problem(api.post(path, json={"X": wide[:1] * 600}), 422, "too-many-values")
