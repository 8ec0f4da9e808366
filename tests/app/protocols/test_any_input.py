"""Well-formed requests with any values in them, against each kind of recipe."""

import json

import numpy as np
import pytest
import tritonclient.http as triton
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from tritonclient.utils import np_to_triton_dtype

from app.protocols.tensors import DTYPES, JSON_LENGTH

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)

words = st.sampled_from(["", "a", "1", "2.5", "nan", "None", "inf", "1e999", "2024-01-31", "\0"])
values = st.one_of(words, st.none(), st.booleans(), st.integers(), st.floats(), st.just([1]))


@pytest.fixture(scope="session")
def models(api):
    files = [b"1 1:1 2:3\n-1 1:-1\n", b"x1,x2,y\n1,2,p\n3,5,q\n"]
    files += [b"x1,x2,y\na,2024-01-31,p\nb,2024-03-31,q\n"]
    return [api.run(api.upload(content)["id"])["model"] for content in files]


def tensors(shape):
    numbers = st.sampled_from([dtype for dtype in DTYPES.values() if dtype != "O"])
    return arrays(numbers, shape) | arrays(object, shape, elements=words)


@settings(max_examples=60)
@given(data=st.data(), rows=st.integers(1, 3))
def test_binary_tensors_are_answered_or_refused(api, models, data, rows):
    by_column = st.fixed_dictionaries({"x1": tensors(rows), "x2": tensors((rows, 1))})
    sent = data.draw(by_column | st.fixed_dictionaries({"X": tensors((rows, 2))}))
    inputs = [
        triton.InferInput(name, list(v.shape), np_to_triton_dtype(v.dtype)).set_data_from_numpy(v)
        for name, v in sent.items()
    ]
    outputs = [triton.InferRequestedOutput("decision_function", binary_data=False)]
    body, length = triton.InferenceServerClient.generate_request_body(inputs, outputs)
    path = f"/v2/models/{data.draw(st.sampled_from(models))}/infer"
    reply = api.post(path, content=body, headers={JSON_LENGTH: str(length)})
    if reply.status_code == 200:
        assert np.isfinite(reply.json()["outputs"][0]["data"]).sum() == rows
    else:
        assert reply.status_code == 422, reply.text
        assert reply.json()["error"].startswith("Row ")


@settings(max_examples=60)
@given(data=st.data(), X=st.lists(st.tuples(values, values), min_size=1, max_size=2))
def test_json_values_fare_as_they_do_in_predict(api, models, data, X):
    path = f"/v1/models/{data.draw(st.sampled_from(models))}"
    forms = [
        {"inputs": X},
        {"dataframe_split": {"columns": ["x2", "x1"], "data": [row[::-1] for row in X]}},
        {"dataframe_records": [{"x1": first, "x2": second} for first, second in X]},
    ]
    reply = api.post(f"{path}/invocations", content=json.dumps(data.draw(st.sampled_from(forms))))
    expected = api.post(f"{path}/predict", content=json.dumps({"X": X}).replace("NaN", "null"))
    assert reply.status_code == expected.status_code < 500, (reply.text, expected.text)
    assert reply.json().get("predictions") == expected.json().get("predictions")
