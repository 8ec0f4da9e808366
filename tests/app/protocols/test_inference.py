"""The Open Inference Protocol as it is on the wire."""

import gzip
import json

import numpy as np
import pytest
import tritonclient.http as triton

from tests.service import THREE_POINTS

once = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def tensor(name, shape, data, datatype="FP64", **more):
    return {"name": name, "shape": shape, "datatype": datatype, "data": data, **more}


def infer(api, model, *inputs, **more):
    return api.post(f"/v2/models/{model}/infer", json={"inputs": inputs, **more})


def error(reply, status=422):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/json"
    assert list(reply.json()) == ["error"]
    return reply.json()["error"]


def test_versions_and_aliases_name_the_version_that_answered(api, client):
    for y in (["old", "old", "no"], ["new", "new", "no"]):
        api.train(THREE_POINTS | {"y": y}, model="wire-churn")
    inputs = [triton.InferInput("X", [1, 2], "FP64").set_data_from_numpy(np.array([[4.0, 3.0]]))]

    def answer(name, version=""):
        result = client.infer(name, inputs, version)
        reply = result.get_response()
        return reply["model_name"], reply["model_version"], result.as_numpy("predict")[0]

    old, new = ("wire-churn", "1", b"old"), ("wire-churn", "2", b"new")
    assert (answer("wire-churn"), answer("wire-churn", "1")) == (new, old)
    for version, expected in ((1, old), (2, new)):
        api.ok("PUT", "/v1/models/wire-churn/aliases/champion", json={"version": version})
        assert answer("wire-churn@champion") == answer("wire-churn", "champion") == expected
        assert client.get_model_metadata("wire-churn", "champion")["versions"] == [str(version)]
    assert client.get_model_metadata("wire-churn")["versions"] == ["1", "2"]


@once
def test_a_frame_as_mlserver_sends_it(api, penguins):
    name, frame, expected = penguins
    kinds = {"O": ("BYTES", {"content_type": "str"}), "f": ("FP64", None), "i": ("INT64", None)}
    inputs = []
    for column, values in frame.items():
        datatype, parameters = kinds[values.dtype.kind]
        data = json.loads(values.to_json(orient="values"))
        inputs.append(tensor(column, [len(data), 1], data, datatype, parameters=parameters))
    inputs.append(tensor("ring", [len(frame), 1], ["0012"] * len(frame), "BYTES"))
    reply = infer(api, name, *inputs, parameters={"content_type": "pd"})
    assert reply.json()["outputs"][0]["data"] == expected["predictions"]
    assert reply.json()["id"] == reply.headers["x-request-id"]
    warnings = json.loads(reply.json()["parameters"]["warnings"])
    assert [warning["code"] for warning in warnings] == ["unknown-column", "gaps-filled"]


@once
def test_a_lone_vector_is_a_row_unless_it_is_a_column(api, points):
    assert infer(api, points, tensor("X", [2], [4, 4])).json()["outputs"][0]["data"] == [1]
    assert "needs 'x2'" in error(infer(api, points, tensor("x1", [2], [4, 4])))
    frame = {"parameters": {"content_type": "pd"}}
    assert "needs 'x1', 'x2'" in error(infer(api, points, tensor("a", [2], [4, 4]), **frame))
    api.train({"X": [[0], [5]], "y": [0, 1]}, model="wire-line")
    reply = infer(api, "wire-line", tensor("X", [3], [5, 0, 5]))
    assert reply.json()["outputs"][0]["data"] == [1, 0, 1]


@once
def test_numbers_that_mean_a_gap_or_a_category_are_not_taken_as_features(api):
    content = b"a,b,y\n1,10,p\n2,20,q\n0,10,p\n3,20,q\n"
    for options, code in (({"missing": "-999"}, "gaps"), ({"types": "b:category"}, "unseen")):
        path = api.train(api.upload(content, **options)["id"])
        expected = api.predict(path, [[-999, 30], [2, 20]], "scores")
        reply = infer(api, expected["model"], tensor("X", [2, 2], [-999, 30, 2, 20])).json()
        assert reply["outputs"][1]["data"] == expected["scores"]
        assert any(w["code"].startswith(code) for w in json.loads(reply["parameters"]["warnings"]))


@once
def test_faulty_tensors_are_named(api, points):
    x1, x2 = tensor("x1", [2], [4, 0]), tensor("x2", [2], [4, 1])
    as_json = {"content_type": "pd_json"}
    for inputs, words in [
        ([x1, x2, x1], "'x1' is sent more than once"),
        ([x1, tensor("x2", [3], [1, 2, 3])], "'x2' has the shape [3]"),
        ([tensor("X", [2, 2], [1, 2, 3, 4]), x2], "'X' has the shape [2, 2]"),
        ([tensor("X", [3, 2], [[1, 2, 3], [4, 5, 6]])], "`data` has the shape [2, 3]"),
        ([tensor("X", [2, 2], [[1, 2, 3], [4]])], "row 1 is not a list of 3 values"),
        ([tensor("X", [1, 2], [1, True])], "Row 0, column 'x2': true is not a number"),
        ([tensor("X", [1, 2], [1, "two"])], "Row 0, column 'x2': 'two' is not a number"),
        ([tensor("X", [2**39, 2**39], [1, 2])], "`data` has the shape [2]"),
        ([tensor("X", [2**39, 0], [])], "no rows"),
        ([tensor("X", [-1, 2], [1, 2])], "inputs.0.shape.0"),
        ([tensor("X", [1, 2], None)], "either `data` or `binary_data_size`"),
        ([tensor("X", [1, 2], [1, 2], "FP8")], "inputs.0.datatype"),
        ([x1, x2 | {"parameters": {"content_type": "base64"}}], "content_type"),
        ([x1, tensor("x2", [1], [4], parameters=as_json)], "one string of JSON"),
        ([x1, tensor("x2", [1], ["[4"], "BYTES", parameters=as_json)], "JSON in element 0"),
        ([], "inputs"),
    ]:
        assert words in error(infer(api, points, *inputs))


@once
def test_faulty_bodies_are_refused(api, points):
    path, body = f"/v2/models/{points}/infer", json.dumps({"inputs": [tensor("X", [2], [4, 4])]})
    packed, huge = gzip.compress(body.encode()), gzip.compress(bytes(65 << 20), 1)
    for content, headers, status, words in [
        (body, {"Inference-Header-Content-Length": "9999"}, 422, "is 9999"),
        (body, {"Inference-Header-Content-Length": "many"}, 422, "Inference-Header"),
        (body + "xx", {"Inference-Header-Content-Length": str(len(body))}, 422, "by 2 bytes"),
        (packed[:-4], {"Content-Encoding": "gzip"}, 422, "whole gzip stream"),
        (packed * 2, {"Content-Encoding": "gzip"}, 422, "whole gzip stream"),
        (packed, {"Content-Encoding": "br"}, 422, "gzip or deflate"),
        (huge, {"Content-Encoding": "gzip"}, 413, "WIDEMARGIN_MAX_BODY_BYTES"),
    ]:
        assert words in error(api.post(path, content=content, headers=headers), status)


@once
def test_the_console_examples_succeed_and_errors_are_described_as_they_are(api, points):
    paths = api.read("/openapi.json")["paths"]
    ours = {p: item for p, item in paths.items() if p.startswith("/v2") or "}/invocations" in p}
    assert len(ours) == 10
    for path, item in ours.items():
        ((method, operation),) = item.items()
        url = path.format(ref=points, version=1)
        bodies = operation.get("requestBody", {}).get("content", {})
        examples = {kind: body["example"] for kind, body in bodies.items() if "example" in body}
        for kind, example in examples.items() or [("", "")]:
            content = example if isinstance(example, str) else json.dumps(example)
            api.ok(method, url, content=content, headers={"Content-Type": kind})
        for status, reply in operation["responses"].items():
            if status != "200" and path.startswith("/v2"):
                schema = {"$ref": "#/components/schemas/InferenceError"}
                assert reply["content"] == {"application/json": {"schema": schema}}
