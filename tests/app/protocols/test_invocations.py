"""MLflow's forms, written as its client and its manual write them."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.service import codes, problem

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)

CSV = {"Content-Type": "text/csv"}


def invoke(api, model, document, **options):
    """json.dumps writes a gap as NaN, and so does MLflow's client."""
    content = document if isinstance(document, str) else json.dumps(document)
    return api.post(f"/v1/models/{model}/invocations", content=content, **options)


def test_every_form_agrees_with_predict(api, penguins):
    name, frame, expected = penguins
    backwards, include = frame[frame.columns[::-1]], {"include": ["scores", "probabilities"]}
    for document in [
        {"dataframe_split": backwards.to_dict("split")},
        {"dataframe_split": {"data": frame.to_numpy().tolist()}},
        {"dataframe_records": backwards.to_dict("records")},
        {"instances": backwards.to_dict("records")},
        {"instances": frame.to_numpy().tolist()},
        {"instances": [{"any": row} for row in frame.to_numpy().tolist()]},
        {"instances": backwards.map(lambda value: [value]).to_dict("records")},
        {"inputs": frame.to_numpy().tolist()},
        {"inputs": backwards.to_dict("list")},
        {"inputs": {"any": frame.to_numpy().tolist()}},
        backwards.to_csv(index=False),
        backwards.to_csv(),
    ]:
        headers = CSV if isinstance(document, str) else {}
        reply = invoke(api, name, document, params=include, headers=headers).json()
        assert reply["model"] == expected["model"]
        assert reply["predictions"] == expected["predictions"]
        np.testing.assert_allclose(reply["scores"], expected["scores"])
        np.testing.assert_allclose(reply["probabilities"], expected["probabilities"])
        assert "gaps-filled" in codes(reply)


def test_one_row_and_frames_without_names(api, points):
    for document in [
        {"inputs": [4, 4]},
        {"instances": [{"X": [4, 4]}]},
        {"instances": [{"x1": [4], "x2": 4}]},
        {"inputs": {"x1": 4, "x2": 4}},
        {"inputs": {"x1": [[4]], "x2": [[4]]}, "params": {}},
        {"dataframe_split": pd.DataFrame([[4, 4]]).to_dict("split")},
    ]:
        expected = {"model": f"{points}@1", "predictions": [1], "warnings": []}
        assert invoke(api, points, document).json() == expected


def test_numbers_are_matched_by_name_in_a_large_frame(api):
    params = {"kernel": "linear", "margin": "hard"}
    api.train({"X": [[1, 0], [-1, 0]], "y": [1, -1]}, model="wire-first", params=params)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 2)), columns=["x2", "x1"])
    for form, orient in (("dataframe_split", "split"), ("dataframe_records", "records")):
        reply = invoke(api, "wire-first", {form: frame.to_dict(orient)}, params="include=scores")
        np.testing.assert_allclose(reply.json()["scores"], frame["x1"], atol=1e-6)


def test_what_is_ignored_gets_a_warning(api, points):
    reply = invoke(api, points, {"inputs": [[4, 4]], "params": {"predict_method": "scores"}})
    assert codes(reply.json()) == ["ignored-field"]


def test_faults_are_named(api, points):
    for document, words in [
        ({"X": [[1, 2]]}, "exactly one of"),
        ([[1, 2]], "exactly one of"),
        ({"inputs": [[1, 2]], "instances": [[1, 2]]}, "exactly one of"),
        ({"inputs": []}, "no rows"),
        ({"inputs": {}}, "no rows"),
        ({"inputs": 3}, "inputs"),
        ({"inputs": [[1, 2], [3]]}, "row 1 is not a list of 2 values"),
        ({"inputs": [[1, [2]]]}, "Row 0, column 'x2'"),
        ({"inputs": {"x1": [1, 2], "x2": [1]}}, "'x2' has the shape [1]"),
        ({"instances": [{"X": [1, 2]}, {"X": [3]}]}, "row 1 is not a list of 2 values"),
        ({"instances": [{"x1": [1]}, {"x1": [2]}]}, "needs 'x2'"),
        ({"instances": [{"x1": [1, 2], "x2": [3, 4]}]}, "Row 0, column 'x1'"),
        ({"instances": [{"X": [1, 2]}, 3]}, "Row 1 is 3"),
        ({"dataframe_records": [{"x1": 1}]}, "needs 'x2'"),
        ({"dataframe_split": {"columns": ["x1", "x2"]}}, "dataframe_split.data"),
        ({"dataframe_split": {"columns": ["x1"], "data": [[1, 2]]}}, "1 name in `columns`"),
        ({"dataframe_split": {"columns": ["x1", "x1"], "data": [[1, 2]]}}, "more than once"),
    ]:
        assert words in problem(invoke(api, points, document), 422)
    unnamed = pd.DataFrame([[4, 4]]).to_csv(index=False)
    problem(invoke(api, points, unnamed, headers=CSV), 422, "missing-column")
    problem(invoke(api, "nobody", {"inputs": [[1, 2]]}), 404, "model-not-found")
