"""The real kserve client against a running server."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput
from kserve.utils.numpy_codec import from_np_dtype

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def call(service, method, *arguments, **options):
    async def once():
        async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
            return await getattr(client, method)(service.url, *arguments, **options)

    with ThreadPoolExecutor(1) as thread:  # a browser test may keep a loop running in this one
        return thread.submit(asyncio.run, once()).result()


def test_health_and_readiness(service, points):
    assert call(service, "is_server_live") is True
    assert call(service, "is_server_ready") is True
    assert call(service, "is_model_ready", points) is True
    assert call(service, "is_model_ready", "nobody") is False


@pytest.mark.parametrize("data", [[4, 4, 0, 1], [[4, 4], [0, 1]]])
def test_a_matrix_flat_or_nested(service, points, data):
    request = InferRequest(points, [InferInput("any", [2, 2], "FP32", data)], request_id="r-2")
    reply = call(service, "infer", request, points)
    assert (reply.model_name, reply.id) == (points, "r-2")
    assert reply.outputs[0].as_numpy().tolist() == [1, -1]
    assert reply.get_output_by_name("decision_function").data == pytest.approx([2, -1.5])


@pytest.mark.parametrize("binary", [True, False])
def test_a_frame_by_column(service, penguins, binary):
    name, frame, expected = penguins
    inputs = []
    for column, values in frame.items():
        inputs.append(InferInput(column, [len(values)], from_np_dtype(values.dtype)))
        inputs[-1].set_data_from_numpy(values.to_numpy(), binary_data=binary)
    outputs = [RequestedOutput("predict"), RequestedOutput("predict_proba")]
    parameters = {"binary_data_output": binary}
    request = InferRequest(name, inputs, parameters=parameters, request_outputs=outputs)
    headers = {}
    reply = call(service, "infer", request, name, response_headers=headers)
    assert ("inference-header-content-length" in headers) == binary
    labels, probabilities = reply.outputs
    assert labels.data == expected["predictions"]
    np.testing.assert_allclose(probabilities.as_numpy(), expected["probabilities"])
    assert json.loads(reply.parameters["warnings"])[-1] == expected["warnings"][-1]


def test_a_refusal_reaches_the_user_in_words(service, points):
    request = InferRequest(points, [InferInput("X", [2, 2], "FP64", [1, 2, 3])])
    with pytest.raises(httpx.HTTPStatusError, match=r"^The input 'X' is FP64 of the shape \[2, 2]"):
        call(service, "infer", request, points)
