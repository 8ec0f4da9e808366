"""The real tritonclient.http, on its defaults, against a running server."""

import json

import gevent.monkey
import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service import THREE_POINTS

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)

ROWS = np.array([[4.0, 4.0], [0.0, 1.0]])


def tensor(values, name="input-0", **options):
    made = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, **options)


def warning_codes(result):
    warnings = result.get_response()["parameters"].get("warnings", "[]")
    return [warning["code"] for warning in json.loads(warnings)]


def test_health_and_metadata(client, points, penguins):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert client.is_model_ready(points)
    assert client.is_model_ready(points, "1")
    assert not client.is_model_ready(points, "99")
    assert not client.is_model_ready("nobody")
    assert client.get_model_metadata(points)["inputs"] == [
        {"name": "X", "datatype": "FP64", "shape": [-1, 2]}
    ]
    described = client.get_model_metadata(penguins[0])
    assert [tuple(each.values()) for each in described["inputs"][:2]] == [
        ("island", "BYTES", [-1]),
        ("bill_length_mm", "FP64", [-1]),
    ]
    assert [tuple(each.values()) for each in described["outputs"]] == [
        ("predict", "BYTES", [-1]),
        ("decision_function", "FP64", [-1, 3]),
        ("predict_proba", "FP64", [-1, 3]),
    ]


@pytest.mark.parametrize("binary", [True, False])
def test_a_matrix_of_any_number_type(client, points, binary):
    for dtype in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"):
        inputs = [tensor(ROWS.astype(dtype), binary_data=binary)]
        result = client.infer(points, inputs, request_id="r-1")
        assert result.as_numpy("predict").tolist() == [1, -1]
        assert result.as_numpy("decision_function") == pytest.approx([2, -1.5])
        assert "data" not in result.get_output("predict")
        assert result.get_response()["id"] == "r-1"
        assert warning_codes(result) == []


@pytest.mark.parametrize("binary", [True, False])
def test_a_frame_with_text_and_gaps_by_column_and_as_one_matrix(client, penguins, binary):
    name, frame, expected = penguins
    columns = [
        tensor(frame[column].to_numpy()[:, None], column, binary_data=binary)
        for column in reversed(frame.columns)
    ]
    for inputs in (columns, [tensor(frame.to_numpy(), binary_data=binary)]):
        result = client.infer(name, inputs)
        assert [label.decode() for label in result.as_numpy("predict")] == expected["predictions"]
        np.testing.assert_allclose(result.as_numpy("decision_function"), expected["scores"])
        np.testing.assert_allclose(result.as_numpy("predict_proba"), expected["probabilities"])
        assert json.loads(result.get_response()["parameters"]["classes"]) == expected["classes"]
        assert "gaps-filled" in warning_codes(result)


def test_only_the_requested_outputs_come_each_in_its_own_form(client, penguins):
    name, frame, expected = penguins
    outputs = [
        triton.InferRequestedOutput("predict_proba"),
        triton.InferRequestedOutput("predict", binary_data=False),
    ]
    result = client.infer(name, [tensor(frame.to_numpy())], outputs=outputs)
    probabilities, labels = result.get_response()["outputs"]
    assert probabilities["parameters"] == {"binary_data_size": 344 * 3 * 8}
    assert labels["data"] == expected["predictions"]
    np.testing.assert_allclose(result.as_numpy("predict_proba"), expected["probabilities"])


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("algorithm", [None, "gzip", "deflate"])
def test_a_large_body_compressed_or_not(client, points, algorithm, binary):
    rows = np.random.default_rng(0).normal(2, size=(20_000, 2))
    result = client.infer(
        points,
        [tensor(rows, binary_data=binary)],
        request_compression_algorithm=algorithm,
        response_compression_algorithm=algorithm,
    )
    scores = result.as_numpy("decision_function")
    np.testing.assert_allclose(scores, rows.sum(axis=1) / 2 - 2, atol=1e-6)


@pytest.mark.parametrize(
    ("job", "datatype"),
    [
        ({"task": "regression"}, "FP64"),
        ({"task": "novelty"}, "INT64"),
        ({"y": [True, True, False]}, "BOOL"),
        ({"y": [0.5, 0.5, 2]}, "FP64"),
        ({"y": ["007", "007", "größer"]}, "BYTES"),
    ],
)
def test_every_task_and_label_type_agrees_with_predict(api, client, job, datatype):
    dataset = THREE_POINTS | {"y": job.get("y", THREE_POINTS["y"])}
    path = api.train(dataset, task=job.get("task", "classification"), params={"tol": 1e-6})
    rows = np.array([[3.5, 3.0], [0.0, 0.0]])
    expected = api.predict(path, rows.tolist(), "scores")
    assert len(set(expected["predictions"])) == 2
    result = client.infer(expected["model"], [tensor(rows)])
    labels = result.as_numpy("predict").tolist()
    assert [v.decode() if datatype == "BYTES" else v for v in labels] == expected["predictions"]
    assert result.get_output("predict")["datatype"] == datatype
    if job.get("task") == "regression":
        assert result.get_output("decision_function") is None
    else:
        assert result.as_numpy("decision_function").tolist() == expected["scores"]


def test_a_model_trained_on_libsvm(api, client):
    path = api.train(api.upload("libsvm/heart_scale")["id"], model="wire-heart")
    rows = np.random.default_rng(0).uniform(-1, 1, (5, 13))
    expected = api.predict(path, rows.tolist(), "scores")["scores"]
    columns = [tensor(column, f"x{j}") for j, column in enumerate(rows.T, 1)]
    for inputs in ([tensor(rows)], [tensor(rows.astype(object))], columns):
        scores = client.infer("wire-heart", inputs).as_numpy("decision_function")
        np.testing.assert_allclose(scores, expected)
    with pytest.raises(InferenceServerException, match="takes the columns x1 to x13"):
        client.infer("wire-heart", columns[:-1])


def test_refusals_reach_the_user_in_words(client, points, penguins):
    name, frame, _ = penguins
    stray = frame.to_numpy()
    stray[7, 1] = "forty"
    proba = triton.InferRequestedOutput("predict_proba")
    top = triton.InferRequestedOutput("predict", class_count=2)
    for model, values, outputs, status, words in [
        ("nobody", ROWS, None, "404", "no model 'nobody'"),
        (points, np.ones((2, 3)), None, "422", "3 values, but the model takes 2"),
        (points, np.ones((0, 2)), None, "422", "no rows"),
        (points, np.diag([1, np.inf]), None, "422", "Row 1, column 'x2'.* infinite"),
        (points, ROWS > 1, None, "422", "Row 0, column 'x1': true is not a number"),
        (points, ROWS, [proba], "422", "no output 'predict_proba'.*probability"),
        (points, ROWS, [top], "422", "classification"),
        (name, stray, None, "422", "Row 7, column 'bill_length_mm': 'forty'"),
    ]:
        with pytest.raises(InferenceServerException, match=words) as refusal:
            client.infer(model, [tensor(values)], outputs=outputs)
        assert refusal.value.status() == status


def test_the_client_leaves_the_process_unpatched(client):
    assert client.is_server_live()
    assert not gevent.monkey.is_anything_patched()
