"""Runs where MLServer is installed. Prints what its codecs decode from the replies, as JSON."""

import json
import sys
from datetime import datetime
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
from mlserver import codecs
from mlserver.codecs.string import StringRequestCodec
from mlserver.types import InferenceRequest, InferenceResponse, Parameters, RequestOutput

url, given = sys.argv[1], json.loads(sys.argv[2])
frame, Pandas, Numpy = pd.DataFrame(given["rows"]), codecs.PandasCodec, codecs.NumpyRequestCodec


def infer(model, request, **outputs):
    """Each keyword names an output, and gives the content type to ask for."""
    request = request.model_copy()
    if outputs:
        request.outputs = [
            RequestOutput(name=name, parameters=kind and Parameters(content_type=kind))
            for name, kind in outputs.items()
        ]
    body = request.model_dump_json().encode()
    with urlopen(Request(f"{url}/v2/models/{given[model]}/infer", body)) as reply:
        return InferenceResponse.model_validate_json(reply.read())


def as_frame(reply):
    return Pandas.decode_response(reply).to_dict("list")


def as_array(reply):
    return Numpy.decode_response(reply).tolist()


matrix = Numpy.encode_request(frame[["a", "b"]].to_numpy())
table = Pandas.encode_request(frame)
assert [each.name for each in table.inputs if "pd_json" in repr(each)] == ["code", "place", "tags"]
days = [*map(datetime.fromisoformat, frame["day"])]
by_hand = InferenceRequest(
    inputs=[
        codecs.StringCodec.encode_input("code", [*map(str, frame["code"])]),
        codecs.DatetimeCodec.encode_input("day", days),
        codecs.NumpyCodec.encode_input("place", np.array([*frame["place"]])),
        codecs.NumpyCodec.encode_input("a", frame["a"].to_numpy()),
    ]
)
notes = StringRequestCodec.encode_request([*frame["note"]])
lone_tensor = InferenceRequest(inputs=matrix.inputs)
several = infer("mixed", table, predict=None, predict_proba=None)

decoded = {
    "matrix as array": as_array(infer("numbers", matrix)),
    "matrix as frame": as_frame(infer("numbers", matrix)),
    "matrix as strings": StringRequestCodec.decode_response(
        infer("numbers", matrix, predict="str")
    ),
    "matrix's scores": as_array(infer("numbers", matrix, decision_function=None)),
    "tensor as array": as_array(infer("numbers", lone_tensor)),
    "frame as frame": as_frame(infer("mixed", table)),
    "frame as array": as_array(infer("mixed", table)),
    "frame's labels": codecs.StringCodec.decode_output(several.outputs[0]),
    "frame's probabilities": codecs.NumpyCodec.decode_output(several.outputs[1]).tolist(),
    "matrix in a frame": as_frame(several),
    "columns' probabilities": as_array(infer("mixed", by_hand, predict_proba=None)),
    "strings as strings": StringRequestCodec.decode_response(infer("text", notes)),
    "lone vector": as_frame(infer("vector", Pandas.encode_request(frame[["place"]]))),
}
print(json.dumps(decoded))
