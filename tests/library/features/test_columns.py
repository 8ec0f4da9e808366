"""Text, vectors, transforms and forgotten columns."""

import numpy as np
import onnxruntime
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from tests.library.calls import (
    boundaries_of,
    evaluate,
    export,
    load,
    predict,
    read,
    refusal,
    train,
    weights_of,
)
from tests.library.insight.views import by_vectors, plotted
from tests.library.quality.samples import columns, inline
from tests.library.tables.samples import parquet
from tests.service import codes
from tests.shared import shared
from widemargin.features import fit_recipe, select
from widemargin.tables import Limits, from_json

RANDOM = np.random.default_rng(0)
TOPICS = {
    "card": ["card", "pin", "atm", "银行卡丢了", "कार्ड"],
    "loan": ["loan", "mortgage", "interest", "贷款利率", "ऋण"],
    "app": ["login", "password", "crash", "无法登录", "पासवर्ड"],
}
FILLERS = ["please", "help", "my", "the", "today", "again", "with", "about", "problem", "question"]
LABELS = [*TOPICS] * 40
TEXTS = [" ".join([*RANDOM.choice(FILLERS, 4), RANDOM.choice(TOPICS[label])]) for label in LABELS]
TICKETS = columns(LABELS, ticket=TEXTS)


def test_text_features_are_scikit_learns():
    texts = [text for text in TEXTS if text.isascii()] + ["Aa aa, AA bb!"]
    table = from_json([[text] for text in texts], [k % 2 for k in range(len(texts))], Limits())
    recipe = fit_recipe(table, select(table, task="classification"))
    X, encoder = recipe.apply(table)[0].toarray(), recipe.inputs[0]
    peer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts)
    order = [peer.vocabulary_[term] for term in encoder.words.terms]
    assert len(order) == len(peer.vocabulary_)
    np.testing.assert_allclose(
        X[:, : len(order)], peer.transform(texts).toarray()[:, order], atol=1e-6
    )
    peer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True).fit(texts)
    runs = [peer.vocabulary_[term] for term in encoder.characters.terms]
    np.testing.assert_allclose(
        X[:, len(order) :], peer.transform(texts).toarray()[:, runs], atol=1e-6
    )


@pytest.fixture(scope="module")
def tickets():
    return train(TICKETS, validation={}, params={"probability": True})


def test_text_alone_trains_with_no_settings_in_any_script(tickets):
    described = tickets.info
    assert described["params"].items() >= {"kernel": "linear", "multiclass": "ovr"}.items()
    assert (described["text"], described["certificate"]["status"]) == (["ticket"], "optimal")
    assert described["validation"]["mean"] > 0.95
    asked = ["my MORGAGE", "我的银行卡丢了怎么办", "मेरा पासवर्ड", "Hello, my card"]
    expected = ["loan", "card", "app", "card"]
    assert predict(tickets, [[text] for text in asked])["predictions"] == expected
    for header in ("", "ticket\n"):
        lines = (header + "\n".join(asked)).encode()
        assert predict(tickets, lines)["predictions"] == expected
    assert codes(predict(tickets, [[None], ["§§"]])) == ["empty-text"]


def test_lines_of_text_are_each_answered_and_a_header_never_is(tickets):
    lines = b'"my card\nloan, please\nscreen is 15" at login\n'
    assert predict(tickets, lines)["predictions"] == [
        "card",
        "loan",
        "app",
    ]
    for content in (b"text\ncard\nloan\n", b"id,text\n1,my card\n2,a loan\n"):
        assert "header=false" in refusal(predict, tickets, content)
    assert predict(tickets, b"card\nloan\n", header=False)["predictions"] == ["card", "loan"]


def test_weights_and_explanations_name_words(tickets):
    (loan,) = [each for each in boundaries_of(tickets) if each["positive"] == "loan"]
    weights = weights_of(tickets, boundary=loan["index"], limit=10)
    assert loan["negative"] is None
    assert {each["term"] for each in weights if each["weight"] > 0} & {*TOPICS["loan"]}

    (item,) = by_vectors(tickets, [["please, my mortgage"]])["items"]
    (column,) = item["columns"]
    assert (item["positive"], column["terms"][0]["term"]) == ("loan", "mortgage")
    assert sum(term["value"] for term in column["terms"]) + item["base"] == pytest.approx(
        item["score"]
    )
    assert item["contributions"][0]["x"]["ticket"] == TEXTS[item["contributions"][0]["row"]]
    for query in ({}, {"boundary": 1}, {"kind": "roc"}):
        assert plotted(tickets, **query).texts


@pytest.mark.parametrize("params", [{}, {"kernel": "rbf", "multiclass": "ovo"}])
def test_text_beside_other_columns_travels_natively_and_no_other_way(params):
    urgent = RANDOM.normal(size=120)
    y = [label if level < 0.5 else "urgent" for label, level in zip(LABELS, urgent, strict=True)]
    rows = columns(y, ticket=TEXTS, level=50 + 10 * urgent, shop=RANDOM.choice(["n", "s"], 120))
    model = train(rows, params={"C": 10, **params})
    before = predict(model, rows["X"], "scores")
    assert np.mean(np.array(before["predictions"]) == y) > 0.95

    assert predict(load(export(model)), rows["X"], "scores")["scores"] == before["scores"]
    for format in ("onnx", "libsvm"):
        assert refusal(export, model, format).endswith("as `native`.")
    assert plotted(model, x="level", y="shop").texts


def test_a_text_that_is_a_mark_for_a_gap_is_one_in_training_and_in_prediction():
    rows = [(f"good x{k}", "p") for k in range(30)] + [(f"N/A {k}", "p") for k in range(10)]
    rows += [(f"bad y{k}", "n") for k in range(30)] + [("N/A", "none")] * 15
    file = "".join(f"{text},{label}\n" for text, label in [("comment", "y"), *rows]).encode()
    model = train(read(file, header=True), target="y")
    answers = predict(model, file)["predictions"]
    assert answers == [label for _, label in rows]


@pytest.mark.parametrize("spelled", [str, lambda row: str(np.array(row))])
def test_embeddings_in_a_csv_file_are_vectors(spelled):
    vectors = np.random.default_rng(0).normal(size=(30, 12)).round(3).tolist()
    frame = pl.DataFrame({"e": [*map(spelled, vectors)], "y": [0, 1] * 15})
    file = frame.write_csv().encode()
    dataset = read(file)
    assert [row["e"] for row in dataset.rows()] == vectors


def test_banking77_from_its_raw_file():
    model = train(read("text/banking77.train.csv.gz"), target="category")
    assert evaluate(model, read("text/banking77.test.csv.gz"))["metrics"]["accuracy"] >= 0.91
    assert len(export(model, "native")) < 30e6


def run_onnx(model, **feeds):
    session = onnxruntime.InferenceSession(export(model, "onnx", input_type="float64"))
    return session.run(None, feeds)


def test_a_vector_column_is_the_matrix_of_its_numbers():
    X, y = RANDOM.normal(size=(90, 4)), np.arange(90) % 3
    params = {"multiclass": "ovr", "probability": True}
    expected = predict(train(inline(X, y), params=params), X.tolist(), "scores", "probabilities")
    file = parquet(pl.DataFrame({"embedding": X, "y": y}))
    assert read(file).info["columns"][0].items() >= {"type": "vector", "length": 4}.items()
    model = train(read(file), params=params)

    for rows in (X.tolist(), [{"embedding": row} for row in X.tolist()]):
        assert predict(model, rows, "scores")["scores"] == expected["scores"]
    assert predict(model, file)["predictions"] == expected["predictions"]

    _, scores, chances = run_onnx(model, embedding=X)
    np.testing.assert_allclose(scores, expected["scores"], atol=1e-9)
    np.testing.assert_allclose(chances, expected["probabilities"], atol=1e-9)
    assert codes(predict(model, [{"embedding": None}])) == ["gaps-filled"]
    assert "4 numbers" in refusal(predict, model, [{"embedding": [1]}])
    assert "against the rest" in refusal(export, model, "libsvm")


def test_a_power_law_is_linear_in_logs_and_no_price_is_negative():
    carat = RANDOM.lognormal(size=200)
    rows, job = (
        columns(3000 * carat**2, carat=carat),
        {"task": "regression", "params": {"kernel": "linear", "epsilon": 0.001}},
    )
    assert predict(train(rows, **job), [[0.05]])["predictions"][0] < 0
    model = train(
        rows,
        **job,
        transforms={"carat": "log"},
        target_scaling="log",
        validation={"metric": "mape"},
    )

    X = np.array([[0.05], [2.0]])
    assert predict(model, X.tolist())["predictions"] == pytest.approx([7.5, 12_000], rel=0.01)
    assert run_onnx(model, X=X)[0] == pytest.approx(predict(model, X.tolist())["predictions"])
    assert model.info["validation"]["mean"] < 0.01
    assert codes(predict(model, [[0]])) == ["out-of-range"]
    assert plotted(model).texts


def test_cycles_carry_over_to_later_dates_and_quantiles_tame_outliers():
    hours = RANDOM.integers(0, 24 * 730, 400)
    income = RANDOM.lognormal(0, 4, 400)
    y = (hours % 24 < 12) & (income > 1)
    when = (np.datetime64("2022-01-01T00:00") + hours * np.timedelta64(1, "h")).astype(str)
    model = train(
        columns(y, when=when, income=income),
        transforms={"when": "cycles", "income": "quantile"},
        params={"C": 10},
    )
    later = [
        ["2031-05-05 06:00", 30],
        ["2031-05-05 18:00", 30],
        ["2031-05-05 06:00", 0.03],
        [None, 1e30],
    ]
    reply = predict(model, later, "scores")

    assert reply["predictions"][:3] == [True, False, False]
    assert "date-column" not in codes(model.info)
    days = np.datetime64("2031-05-05").astype(float) + np.array([[0.25], [0.75], [0.25], [np.nan]])
    scores = run_onnx(model, when=days, income=np.array([[30], [30], [0.03], [1e30]]))[1]
    np.testing.assert_allclose(scores, reply["scores"], atol=1e-8)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"transforms": {"x": "log"}}, "Use `quantile`"),
        ({"transforms": {"x": "cycles"}}, "Use log or quantile"),
        ({"transforms": {"y": "log"}}, "not a column"),
        ({"text": ["x"]}, "types=x:text"),
        ({"forget": ["y"]}, "needs"),
        ({"task": "regression", "target_scaling": "log"}, "has 0, which has no log"),
    ],
)
def test_what_does_not_suit_a_column_is_refused(job, words):
    rows = columns([0, 1, 0], x=[-1, 2, 3])
    assert words in refusal(train, rows, **job)


def test_two_spellings_can_be_one_label():
    rows = inline([[0], [1], [5], [6]], ["no", "no.", "yes", "Y"])
    model = train(rows, labels={"no.": "no", "Y": "yes"})
    assert model.info["classes"] == ["no", "yes"]
    assert evaluate(model, rows)["metrics"]["accuracy"] == 1


def test_amounts_that_a_model_knows_as_categories_are_found_in_an_upload_of_numbers():
    file = b"rate,fee\n" + b"10%,$5\n20%,$10\n" * 5
    dataset = read(file, types=["rate:category", "fee:category"])
    model = train(dataset, target="fee")
    assert evaluate(model, read(file))["metrics"]["accuracy"] == 1


def test_arff_trains_and_predicts():
    model = train(read("arff/vote.arff"), validation={})
    assert model.info["validation"]["mean"] > 0.94
    assert len(predict(model, shared("data/arff/vote.arff").read_bytes())["predictions"]) == 435
