import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels

from tests.library.calls import boundaries_of, predict, read, train
from tests.library.insight.views import by_vectors
from tests.service import codes

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3)) * [1, 10, 100] + [0, 5, 1000]
NEW = RANDOM.normal(size=(5, 3)) * [1, 10, 100] + [0, 5, 1000]
SIGNAL = X[:, 0] + X[:, 1] / 10 + RANDOM.normal(size=60) / 2
TARGETS = {"classification": (SIGNAL > 0.5).tolist(), "regression": (SIGNAL * 50 + 700).tolist()}
HARD = {"kernel": "linear", "margin": "hard"}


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


def test_the_three_points_are_explained_as_on_paper():
    reply = by_vectors(train(params=HARD), [[4, 5]], top=1)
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
def test_shares_add_up_to_the_score_that_predict_gives(task, kernel):
    rows, new = X, NEW
    if kernel == "precomputed":
        rows, new = (pairwise_kernels(each, X, "rbf", gamma=1e-4) for each in (X, NEW))
    dataset = {"X": rows.tolist(), "y": TARGETS.get(task)}
    model = train(dataset, task=task, params={"kernel": kernel})
    predicted = predict(model, new.tolist(), "scores")
    items = by_vectors(model, new.tolist(), top=60)["items"]

    assert_complete(items, predicted["scores"])
    assert [item["prediction"] for item in items] == predicted["predictions"]
    assert (items[0]["columns"] is not None) == (kernel == "linear")
    shares = items[0]["contributions"]
    assert shares == sorted(shares, key=lambda share: -abs(share["value"]))
    assert list(shares[0]["x"].values()) == rows[shares[0]["row"]].tolist()
    short = by_vectors(model, new[:1].tolist(), top=3)["items"][0]
    assert [each["row"] for each in short["contributions"]] == [each["row"] for each in shares[:3]]
    assert short["rest"] == pytest.approx(total(shares[3:]))


@pytest.mark.parametrize("probability", [False, True])
def test_the_winner_is_explained_against_the_runner_up(probability):
    labels = [["a", "b", "c", "d"][k] for k in np.digitize(SIGNAL, [-0.5, 0.5, 1.5])]
    params = {"kernel": "linear", "probability": probability}
    model = train({"X": X.tolist(), "y": labels}, params=params)
    ranked_by = "probabilities" if probability else "scores"
    predicted = predict(model, X.tolist(), ranked_by)
    boundaries = boundaries_of(model)
    reply = by_vectors(model, X.tolist(), top=60)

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


def test_a_table_is_explained_in_its_own_columns():
    dataset = read("tables/titanic_train.csv")
    columns = ["Sex", "Age", "Embarked"]
    model = train(dataset, target="Survived", columns=columns, params={"kernel": "linear"})
    row = {"Sex": "female", "Age": None, "Embarked": "Mars"}
    reply = by_vectors(model, [row], top=891)
    item = reply["items"][0]

    assert_complete([item], predict(model, [row], "scores")["scores"])
    shares = {each["column"]: each["value"] for each in item["columns"]}
    assert [*shares] == columns
    assert shares["Sex"] == pytest.approx(1, abs=0.01)  # it alone decides, with scores of ±1
    assert [shares["Age"], shares["Embarked"]] == pytest.approx([0, 0], abs=0.01)
    assert set(codes(reply)) == {"unseen-category", "unfamiliar-rows"}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_wide_sparse_model_lists_only_what_is_not_zero(kernel):
    dataset = read(b"1 1:2 900000:1\n-1 2:3\n1 1:1 5:1\n-1 2:1 5:4\n")
    model = train(dataset, params={"kernel": kernel})
    rows = [{"x1": 1, "x900000": 3}, {}, {"x2": 1, "x900007": 1}]
    items = by_vectors(model, rows)["items"]

    assert_complete(items, predict(model, rows, "scores")["scores"])
    assert {"x1": 2, "x900000": 1} in [share["x"] for share in items[0]["contributions"]]
    if kernel == "linear":
        assert [len(item["columns"]) for item in items] == [2, 0, 1]


def test_a_model_with_no_support_vectors_is_its_bias():
    model = train({"X": [[0], [1]], "y": [5, 5]}, task="regression")
    item = by_vectors(model, [[3]])["items"][0]
    assert (item["score"], item["bias"], item["contributions"]) == (5, 5, [])
