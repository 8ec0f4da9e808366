"""The routes of explanations and plots. tests/library/insight has what they compute."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.library.insight.test_reasons import PASSENGER, SIX
from tests.library.insight.views import Plot, adding_up, near, values
from tests.service import THREE_POINTS, codes, problem
from widemargin.insight.schemas import USUAL_TOP, Explanations

HARD = {"kernel": "linear", "margin": "hard"}


def explain(api, model, rows, **more):
    body = {"X": rows, "by": "columns", **more}
    return adding_up(api.ok("POST", f"{model}/explain", json=body))


def svg(api, model, **query):
    reply = api.get(f"{model}/plot.svg", params=query)
    assert reply.status_code == 200, reply.text
    assert reply.headers["content-type"] == "image/svg+xml"
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    return reply.content


@pytest.fixture(scope="module")
def survival(local):
    dataset = local.upload("tables/titanic_train.csv")["id"]
    return local.train(dataset, target="Survived", columns=SIX)


def test_support_vectors_explain_unless_told_otherwise_with_their_datasets_columns(local, survival):
    for more, count in (({}, USUAL_TOP), ({"top": 2}, 2)):
        reply = local.ok("POST", f"{survival}/explain", json={"X": [PASSENGER], **more})
        assert Explanations.model_validate(reply).model_dump(exclude_unset=True) == reply
        assert len(shares := reply["items"][0]["contributions"]) == count
        assert "Name" in shares[0]["x"]


def test_a_linear_model_of_text_is_explained_by_its_words(local):
    rows = {"X": [{"note": note} for note in ("lost card", "new loan")] * 3, "y": [0, 1] * 3}
    model = local.train(rows, text=["note"], params={"kernel": "linear"})
    (item,) = local.ok("POST", f"{model}/explain", json={"X": [["my loan"]]})["items"]
    assert item["columns"][0]["terms"][0]["term"] == "loan"


def test_columns_explain_a_model_that_came_without_rows(local, survival):
    local.ok("POST", "/v1/models/bare/versions", content=local.get(f"{survival}/export").content)
    path, body = "/v1/models/bare/explain", {"X": [PASSENGER]}
    (item,) = local.ok("POST", path, json=body)["items"]
    assert values(item) == pytest.approx(values(explain(local, survival, [PASSENGER])[0]))
    problem(local.post(path, json=body | {"by": "vectors"}), 422, "no-rows")


def test_a_file_is_explained_by_a_query_option_and_top_leaves_a_rest(local, survival):
    file = "Pclass,Sex,Age,SibSp,Fare,Embarked\n1,female,58,1,146.50,C\n3,male,,0,7.25,Mars\n"
    (whole,) = explain(local, survival, [PASSENGER])
    for body in ({"content": file}, {"files": {"file": file}}):
        reply = local.ok("POST", f"{survival}/explain?by=columns", **body)
        first, second = reply["items"]
        assert values(first) == pytest.approx(values(whole))
        assert values(first, "x") == PASSENGER
        assert [values(second, "x")[name] for name in ("Age", "Embarked")] == [None, "Mars"]
        assert {"gaps-filled", "unseen-category"} & set(codes(reply)) == {"unseen-category"}
    (short,) = explain(local, survival, [PASSENGER], top=2)
    assert (short["columns"], whole["rest"]) == (whole["columns"][:2], 0)
    assert short["rest"] != 0


def test_a_base_row_goes_in_the_body_or_the_query(local):
    model, other = local.train(), {"x1": 1, "x2": 4}
    (item,) = explain(local, model, [[4, 4]], base_row=other)
    assert (item["base_row"], values(item)["x2"]) == (other, 0)
    assert explain(local, model, [[4, 4]], base_row="typical")[0]["base_row"]
    query = {"base_row": json.dumps(other)}
    reply = local.ok("POST", f"{model}/explain", params=query, content="x1,x2\n4,4\n")
    assert values(reply["items"][0]) == pytest.approx(values(item))
    plot = Plot(svg(local, model, values="[4, 4]", **query))
    assert f"base row: {item['base']:.4g}" in plot.texts
    for more in (
        {"base_row": {"x1": 1}},
        {"base_row": "usual"},
        {"base_row": other, "by": "vectors"},
    ):
        reply = local.post(f"{model}/explain", json={"X": [[4, 4]], **more})
        assert "base_row" in problem(reply, 422)


def test_bad_and_oversized_requests_are_refused(local):
    path = f"{local.train(params=HARD)}/explain"
    assert "1,001 rows" in problem(local.post(path, json={"X": [[0, 0]] * 1001, "top": 0}), 422)
    assert "`top`" in problem(local.post(path, json={"X": [[0, 0]] * 101, "top": 100}), 422)
    assert "Row 1" in problem(local.post(path, json={"X": [[0, 0], [0, "a"]]}), 422)
    problem(local.post(path, json={"X": []}), 422)
    problem(local.post(path, json={"X": [[1e308, 0]]}), 422, "value-too-large")

    wide = np.eye(12, 200).tolist()
    path = f"{local.train({'X': wide, 'y': [0, 1] * 6})}/explain"
    problem(local.post(path, json={"X": wide[:1] * 600}), 422, "too-many-values")


def test_what_cannot_be_explained_is_refused(local, survival):
    def refusal(model, rows, slug):
        return problem(local.post(f"{model}/explain?by=columns", json={"X": rows}), 422, slug)

    assert "The model needs 'Pclass'" in refusal(survival, [{"Sex": "male"}], "missing-column")
    assert "1,001 rows" in refusal(survival, [PASSENGER] * 1001, "too-many-rows")
    refusal(local.train(params={"kernel": "poly"}), [[1e200, 1]], "value-too-large")
    problem(local.post(f"{survival}/explain", json={"X": [PASSENGER], "by": "rows"}), 422)
    gram = local.train({"X": [[1, 0], [0, 1]], "y": [0, 1]}, params={"kernel": "precomputed"})
    assert "without `by`" in refusal(gram, [[1, 0]], "no-columns")
    for path in ("importance", "plot.svg?kind=importance", "plot.svg?values=[1,0]"):
        problem(local.get(f"{gram}/{path}"), 422, "no-columns")


def test_plots_and_importance_use_the_dataset_and_outlive_it(local):
    dataset = local.ok("POST", "/v1/datasets", json=THREE_POINTS)["id"]
    model = local.train(dataset, params=HARD)
    page = local.read(f"{model}/importance")
    assert (page["computed_on"], page["n_rows"], page["total"]) == ("training_rows", 3, 2)
    assert local.read(f"{model}/importance", offset=1, limit=1)["items"] == page["items"][1:]
    assert "3 training rows" in Plot(svg(local, model, kind="importance")).words
    assert Plot(svg(local, model)).marks("other") == near([[4, 3]])

    local.ok("DELETE", f"/v1/datasets/{dataset}")
    page, plot = local.read(f"{model}/importance"), Plot(svg(local, model))
    assert (page["computed_on"], codes(page)) == ("support_vectors", ["support-vectors-only"])
    assert (len(plot.marks("on_margin")), len(plot.marks("other"))) == (2, 0)
    assert "Shows 2 support vectors. The other rows are missing" in plot.words


def test_plots_at_the_same_time_are_the_same_bytes(local):
    model = local.train(params=HARD)
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: svg(local, model), range(3)))) == 1


def test_what_cannot_be_drawn_is_refused_with_the_cure(local):
    path = f"{local.train(params=HARD)}/plot.svg"
    for query, words in {
        "x=x9": "'x1', 'x2'",
        "x=x1&y=x1": "same column",
        "boundary=1": "the last is 0",
        "kind=predicted": "for regression",
        "kind=margins&x=x1": "takes no `x`",
        "kind=reasons": "values",
        "values=1,2": "values",
        "kind=margins&values=[1]": "values",
        "colour=red": "no such field",
    }.items():
        assert words in problem(local.get(f"{path}?{query}"), 422)
