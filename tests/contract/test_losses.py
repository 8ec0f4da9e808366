"""The comparisons with a release notice each kind of loss, in broken copies of its record."""

import copy

import pytest

from tests.contract.releases import losses
from tests.contract.releases.questions import load
from tests.shared import ROOT

FIRST, GONE = ROOT / "tests" / "fixtures" / "releases" / "0.1.0", object()
JOB, REPLY = "components schemas JobRequest", "components schemas Job"


def broken(document, place, value):
    """`place` has the keys that lead to a part, with a comma for a space within one."""
    node = changed = copy.deepcopy(document)
    *keys, last = [
        int(key[1:]) if key[0] == "#" else key.replace(",", " ") for key in place.split()
    ]
    for key in keys:
        node = node[key]
    if value is GONE:
        del node[last]
    else:
        node[last] = value
    return changed


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        ("paths /v1/jobs get", GONE, "GET /v1/jobs is gone"),
        ("paths /v1/jobs get operationId", "other", "operationId"),
        ("paths /v1/jobs get parameters #0", GONE, "query limit is gone"),
        ("paths /v1/jobs get parameters #0 required", True, "query limit is newly required"),
        ("paths /v1/jobs get responses 200", GONE, "200 is gone"),
        ("paths /v1/datasets post requestBody content text/csv", GONE, "text/csv is gone"),
        (f"{JOB} properties weight", GONE, "body.weight is gone"),
        (f"{JOB} required", ["dataset", "model"], "body.model is newly required"),
        (f"{JOB} properties task enum #2", GONE, "novelty is gone"),
        (f"{JOB} properties task default", "regression", "default was"),
        (f"{JOB} properties weight anyOf #1", GONE, "null is gone"),
        (f"{JOB} properties weight anyOf #0 enum", ["w"], "string is gone"),
        (f"{JOB} properties weight anyOf #0 pattern", "w", "pattern has changed"),
        (f"{JOB} properties drop anyOf #0 items maxLength", 9, "drop[]: maxLength is narrower"),
        (f"{JOB} properties time_limit type", "integer", "number is gone"),
        (f"{JOB} properties time_limit maximum", 5, "maximum is narrower"),
        ("components schemas Folds properties folds minimum", 3, "minimum is narrower"),
        (f"{REPLY} properties attempts", GONE, "attempts is gone"),
        (f"{REPLY} properties attempts type", "string", "integer is gone"),
        (f"{REPLY} properties status enum #0", GONE, "queued is gone"),
        (f"{REPLY} required", [], "id may be absent"),
    ],
)
def test_a_loss_in_the_openapi_document(place, value, words):
    then = load(FIRST / "openapi.json.gz")
    then["paths"] = {path: then["paths"][path] for path in ("/v1/jobs", "/v1/datasets")}
    assert words in "\n".join(losses.in_openapi(then, broken(then, place, value)))


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        ("commands widemargin,worker", GONE, "widemargin worker is gone"),
        ("commands widemargin,serve properties --port", GONE, "--port is gone"),
        ("commands widemargin,serve properties --port default", 80, "default was 8000"),
        ("commands widemargin,keys,create properties --scope enum #0", GONE, "predict is gone"),
        ("settings properties WIDEMARGIN_MAX_ROWS", GONE, "WIDEMARGIN_MAX_ROWS is gone"),
    ],
)
def test_a_loss_in_commands_or_settings(place, value, words):
    then = load(FIRST / "interface.json.gz")
    assert words in "\n".join(losses.in_interface(then, broken(then, place, value)))


def test_an_answer_may_gain_but_not_change():
    then = {"labels": [1, True], "score": 0.5, "warnings": ["gaps-filled"]}
    gained = then | {"score": 0.5 + 1e-12, "warnings": ["new", "gaps-filled"], "more": 1}
    assert not [*losses.in_answer(then, gained, "")]
    for place, value in [
        ("labels #1", GONE),
        ("labels #1", 1),
        ("labels #0", "1"),
        ("score", 0.5001),
        ("score", None),
        ("score", GONE),
        ("warnings", []),
    ]:
        assert len([*losses.in_answer(then, broken(then, place, value), "")]) == 1
