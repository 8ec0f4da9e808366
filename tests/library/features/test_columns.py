"""Text, vectors, transforms and forgotten columns, through the service."""

import numpy as np
import onnxruntime
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from tests.library.exchange.travel import export
from tests.library.quality.samples import columns, inline
from tests.library.tables.samples import parquet
from tests.service import codes, problem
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
def tickets(local):
    return local.train(TICKETS, validation={}, params={"probability": True})


def test_text_alone_trains_with_no_settings_in_any_script(local, tickets):
    described = local.read(tickets)
    assert described["params"].items() >= {"kernel": "linear", "multiclass": "ovr"}.items()
    assert (described["text"], described["certificate"]["status"]) == (["ticket"], "optimal")
    assert described["validation"]["mean"] > 0.95
    asked = ["my MORGAGE", "我的银行卡丢了怎么办", "मेरा पासवर्ड", "Hello, my card"]
    expected = ["loan", "card", "app", "card"]
    assert local.predict(tickets, [[text] for text in asked])["predictions"] == expected
    for header in ("", "ticket\n"):
        lines = (header + "\n".join(asked)).encode()
        assert local.ok("POST", f"{tickets}/predict", content=lines)["predictions"] == expected
    assert codes(local.predict(tickets, [[None], ["§§"]])) == ["empty-text"]


def test_lines_of_text_are_each_answered_and_a_header_never_is(local, tickets):
    lines = b'"my card\nloan, please\nscreen is 15" at login\n'
    assert local.ok("POST", f"{tickets}/predict", content=lines)["predictions"] == [
        "card",
        "loan",
        "app",
    ]
    for content in (b"text\ncard\nloan\n", b"id,text\n1,my card\n2,a loan\n"):
        assert "header=false" in problem(local.post(f"{tickets}/predict", content=content), 422)
    assert local.ok("POST", f"{tickets}/predict?header=false", content=b"card\nloan\n")[
        "predictions"
    ] == ["card", "loan"]


def test_weights_and_explanations_name_words(local, tickets):
    (loan,) = [
        each for each in local.read(f"{tickets}/boundaries")["items"] if each["positive"] == "loan"
    ]
    weights = local.read(f"{tickets}/weights", boundary=loan["index"], limit=10)["items"]
    assert loan["negative"] is None
    assert {each["term"] for each in weights if each["weight"] > 0} & {*TOPICS["loan"]}

    (item,) = local.ok("POST", f"{tickets}/explain", json={"X": [["please, my mortgage"]]})["items"]
    (column,) = item["columns"]
    assert (item["positive"], column["terms"][0]["term"]) == ("loan", "mortgage")
    assert sum(term["value"] for term in column["terms"]) + item["base"] == pytest.approx(
        item["score"]
    )
    assert item["contributions"][0]["x"]["ticket"] == TEXTS[item["contributions"][0]["row"]]
    for query in ("", "?boundary=1", "?kind=roc"):
        assert local.get(f"{tickets}/plot.svg{query}").status_code == 200


@pytest.mark.parametrize("params", [{}, {"kernel": "rbf", "multiclass": "ovo"}])
def test_text_beside_other_columns_travels_natively_and_no_other_way(local, params):
    urgent = RANDOM.normal(size=120)
    y = [label if level < 0.5 else "urgent" for label, level in zip(LABELS, urgent, strict=True)]
    rows = columns(y, ticket=TEXTS, level=50 + 10 * urgent, shop=RANDOM.choice(["n", "s"], 120))
    model = local.train(rows, params={"C": 10, **params})
    before = local.predict(model, rows["X"], "scores")
    assert np.mean(np.array(before["predictions"]) == y) > 0.95

    local.ok("POST", "/v1/models/tickets/versions", content=export(local, model, "native"))
    assert local.predict("/v1/models/tickets", rows["X"], "scores")["scores"] == before["scores"]
    for format in ("onnx", "libsvm"):
        assert problem(local.get(f"{model}/export?format={format}"), 422).endswith("as `native`.")
    assert local.get(f"{model}/plot.svg?x=level&y=shop").status_code == 200


def test_a_text_that_is_a_mark_for_a_gap_is_one_on_every_route(local):
    rows = [(f"good x{k}", "p") for k in range(30)] + [(f"N/A {k}", "p") for k in range(10)]
    rows += [(f"bad y{k}", "n") for k in range(30)] + [("N/A", "none")] * 15
    file = "".join(f"{text},{label}\n" for text, label in [("comment", "y"), *rows]).encode()
    model = local.train(local.upload(file, header=True)["id"], target="y")
    answers = local.ok("POST", f"{model}/predict", content=file)["predictions"]
    assert answers == [label for _, label in rows]


@pytest.mark.parametrize("spelled", [str, lambda row: str(np.array(row))])
def test_embeddings_in_a_csv_file_are_vectors(local, spelled):
    vectors = np.random.default_rng(0).normal(size=(30, 12)).round(3).tolist()
    frame = pl.DataFrame({"e": [*map(spelled, vectors)], "y": [0, 1] * 15})
    file = frame.write_csv().encode()
    dataset = local.upload(file)["id"]
    assert [row["e"] for row in local.read(f"/v1/datasets/{dataset}/rows")["items"]] == vectors


def test_banking77_from_its_raw_file(local):
    model = local.train(local.upload("text/banking77.train.csv.gz")["id"], target="category")
    assert (
        local.evaluate(model, local.upload("text/banking77.test.csv.gz")["id"])["metrics"][
            "accuracy"
        ]
        >= 0.91
    )
    assert len(export(local, model, "native")) < 30e6


def run_onnx(api, model, **feeds):
    session = onnxruntime.InferenceSession(export(api, model, "onnx", input_type="float64"))
    return session.run(None, feeds)


def test_a_vector_column_is_the_matrix_of_its_numbers(local):
    X, y = RANDOM.normal(size=(90, 4)), np.arange(90) % 3
    params = {"multiclass": "ovr", "probability": True}
    expected = local.predict(
        local.train(inline(X, y), params=params), X.tolist(), "scores", "probabilities"
    )
    file = parquet(pl.DataFrame({"embedding": X, "y": y}))
    assert local.upload(file)["columns"][0].items() >= {"type": "vector", "length": 4}.items()
    model = local.train(local.upload(file)["id"], params=params)

    for rows in (X.tolist(), [{"embedding": row} for row in X.tolist()]):
        assert local.predict(model, rows, "scores")["scores"] == expected["scores"]
    assert (
        local.ok("POST", f"{model}/predict", content=file)["predictions"] == expected["predictions"]
    )
    tensor = {"name": "embedding", "shape": [90, 4], "datatype": "FP64", "data": X.tolist()}
    reply = local.ok("POST", f"{model.replace('/v1/', '/v2/')}/infer", json={"inputs": [tensor]})
    assert reply["outputs"][0]["data"] == expected["predictions"]
    _, scores, chances = run_onnx(local, model, embedding=X)
    np.testing.assert_allclose(scores, expected["scores"], atol=1e-9)
    np.testing.assert_allclose(chances, expected["probabilities"], atol=1e-9)
    assert codes(local.predict(model, [{"embedding": None}])) == ["gaps-filled"]
    assert "4 numbers" in problem(
        local.post(f"{model}/predict", json={"X": [{"embedding": [1]}]}), 422
    )
    assert "against the rest" in problem(local.get(f"{model}/export?format=libsvm"), 422)


def test_a_power_law_is_linear_in_logs_and_no_price_is_negative(local):
    carat = RANDOM.lognormal(size=200)
    rows, job = (
        columns(3000 * carat**2, carat=carat),
        {"task": "regression", "params": {"kernel": "linear", "epsilon": 0.001}},
    )
    assert local.predict(local.train(rows, **job), [[0.05]])["predictions"][0] < 0
    model = local.train(
        rows,
        **job,
        transforms={"carat": "log"},
        target_scaling="log",
        validation={"metric": "mape"},
    )

    X = np.array([[0.05], [2.0]])
    assert local.predict(model, X.tolist())["predictions"] == pytest.approx([7.5, 12_000], rel=0.01)
    assert run_onnx(local, model, X=X)[0] == pytest.approx(
        local.predict(model, X.tolist())["predictions"]
    )
    assert local.read(model)["validation"]["mean"] < 0.01
    assert codes(local.predict(model, [[0]])) == ["out-of-range"]
    assert local.get(f"{model}/plot.svg").status_code == 200


def test_cycles_carry_over_to_later_dates_and_quantiles_tame_outliers(local):
    hours = RANDOM.integers(0, 24 * 730, 400)
    income = RANDOM.lognormal(0, 4, 400)
    y = (hours % 24 < 12) & (income > 1)
    when = (np.datetime64("2022-01-01T00:00") + hours * np.timedelta64(1, "h")).astype(str)
    model = local.train(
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
    reply = local.predict(model, later, "scores")

    assert reply["predictions"][:3] == [True, False, False]
    assert "date-column" not in codes(local.read(model))
    days = np.datetime64("2031-05-05").astype(float) + np.array([[0.25], [0.75], [0.25], [np.nan]])
    scores = run_onnx(local, model, when=days, income=np.array([[30], [30], [0.03], [1e30]]))[1]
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
def test_what_does_not_suit_a_column_is_refused(local, job, words):
    rows = columns([0, 1, 0], x=[-1, 2, 3])
    assert words in problem(local.post("/v1/jobs", json={"dataset": rows, **job}), 422)


@pytest.mark.parametrize("job", [{"forget": ["x1"]}, {"drop": ["x1"], "forget": "unused"}])
def test_a_forgotten_column_is_nowhere_in_the_model(api, job):
    lines = [f"secret-{k % 9}{'.' * (k == 0)},{k % 7},{k % 2}\n" for k in range(40)]
    dataset = api.upload("".join(lines).encode())
    assert "secret" in str(dataset["warnings"])
    keeping = api.train(dataset["id"], drop=["x1"])
    assert "secret" in api.read(f"{keeping}/support-vectors")["items"][0]["x"]["x1"]

    model = api.train(dataset["id"], **job, validation={})
    assert list(api.read(f"{model}/support-vectors")["items"][0]["x"]) == ["x2"]
    api.ok("DELETE", f"/v1/datasets/{dataset['id']}")
    assert b"secret" not in export(api, model, "native", rows=True)
    assert (
        api.predict(model, [["anyone", 3]], "scores")["scores"]
        == api.predict(keeping, [[3]], "scores")["scores"]
    )
    api.ok("POST", "/v1/models/forgetful/versions", content=export(api, model, "native"))
    assert api.get(f"{model}/plot.svg").status_code == 200


def test_two_spellings_can_be_one_label(local):
    rows = inline([[0], [1], [5], [6]], ["no", "no.", "yes", "Y"])
    model = local.train(rows, labels={"no.": "no", "Y": "yes"})
    assert local.read(model)["classes"] == ["no", "yes"]
    assert local.evaluate(model, rows)["metrics"]["accuracy"] == 1


def test_amounts_that_a_model_knows_as_categories_are_found_in_an_upload_of_numbers(local):
    file = b"rate,fee\n" + b"10%,$5\n20%,$10\n" * 5
    dataset = local.upload(file, types=["rate:category", "fee:category"])["id"]
    model = local.train(dataset, target="fee")
    assert local.evaluate(model, local.upload(file)["id"])["metrics"]["accuracy"] == 1


def test_arff_trains_and_predicts(local):
    model = local.train(local.upload("arff/vote.arff")["id"], validation={})
    assert local.read(model)["validation"]["mean"] > 0.94
    assert (
        len(
            local.ok(
                "POST", f"{model}/predict", content=shared("data/arff/vote.arff").read_bytes()
            )["predictions"]
        )
        == 435
    )
