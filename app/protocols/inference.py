"""A model as the Open Inference Protocol shows it: its tensors, and one inference."""

from typing import Any

import numpy as np
import orjson
from fastapi import Response

from app.models.cache import Version
from app.prediction.service import Predictor
from app.protocols.arrays import Array, read_named
from app.protocols.bodies import Body
from app.protocols.schemas import (
    Datatype,
    InferRequest,
    ModelMetadata,
    OutputParameters,
    RequestedOutput,
    RequestParameters,
    TensorMetadata,
)
from app.protocols.tensors import DTYPES, JSON_LENGTH, LENGTH, read_request
from app.runtime.logs import request_id
from app.web.replies import json_reply
from widemargin.errors import InvalidInput
from widemargin.model.loaded import Loaded
from widemargin.prediction.answer import Answer
from widemargin.prediction.reading import Encoded
from widemargin.tables.names import listing, show

_DATATYPES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}

Signature = tuple[Datatype, list[int]]  # the shape leaves out the rows


def describe(model: Version, versions: list[int]) -> ModelMetadata:
    recipe = model.artifact.recipe
    inputs: dict[str, Signature] = {"X": ("FP64", [recipe.n_columns])}
    if not recipe.takes_matrix:
        inputs = {
            c.name: (
                "FP64" if c.type in ("number", "vector") else "BYTES",
                [c.width] * (c.type == "vector"),
            )
            for c in recipe.inputs
        }

    def listed(tensors: dict[str, Signature]) -> list[TensorMetadata]:
        return [TensorMetadata(name=n, datatype=t, shape=[-1, *s]) for n, (t, s) in tensors.items()]

    return ModelMetadata(
        name=model.name,
        versions=list(map(str, versions)),
        platform="widemargin",
        inputs=listed(inputs),
        outputs=listed(_outputs(model)),
        parameters={"version": str(model.version)} | _parameters(classes=_classes(model)),
    )


class Inference:
    """One request. `read` learns what `render` is to send."""

    def __init__(
        self, predictor: Predictor, model: Version, body: Body, json_length: int | None
    ) -> None:
        self._predictor, self._model = predictor, model
        self._body, self._json_length = body, json_length
        self._id, self._outputs = request_id.get() or "", _outputs(model)
        self._wanted: dict[str, OutputParameters] = {}
        self._for_mlserver = False

    def read(self) -> Encoded:
        limits = self._predictor.limits
        request, arrays = read_request(self._body.unpacked(limits), self._json_length, limits)
        self._id = self._id if request.id is None else request.id
        parameters = request.parameters or RequestParameters()
        self._for_mlserver = request.is_from_mlserver
        self._choose_outputs(request, bool(parameters.binary_data_output))
        return read_named(
            self._predictor.reader(self._model), arrays, frame=parameters.content_type == "pd"
        )

    def by_class(self) -> bool:
        return bool(self._wanted.keys() - {"predict", "answered"})

    def render(self, answer: Answer) -> Response:
        outputs, blocks = [], []
        for name, wanted in self._wanted.items():
            values, parameters = _values(answer, name), dict[str, Any]()
            if self._for_mlserver:
                values, parameters["content_type"] = _for_codec(values, wanted.content_type)
            datatype = "BYTES" if values.dtype == object else self._outputs[name][0]
            output: dict[str, Any] = {"name": name, "datatype": datatype, "shape": values.shape}
            if wanted.binary_data:
                blocks.append(_as_bytes(values))
                parameters["binary_data_size"] = len(blocks[-1])
            else:
                output["data"] = _as_json(values, nested=self._for_mlserver)
            outputs.append(output | {"parameters": parameters} if parameters else output)
        warnings = [notice.model_dump() for notice in answer.warnings]
        reply = json_reply(
            {
                "model_name": self._model.name,
                "model_version": str(self._model.version),
                "id": self._id,
                "parameters": _parameters(classes=_classes(self._model), warnings=warnings),
                "outputs": outputs,
            }
        )
        if not blocks:
            return reply
        headers = {JSON_LENGTH: str(len(reply.body))}
        return Response(b"".join([reply.body, *blocks]), 200, headers, "application/octet-stream")

    def _choose_outputs(self, request: InferRequest, in_binary: bool) -> None:
        usual = ["predict"] if self._for_mlserver else [*self._outputs]
        for output in request.outputs or [RequestedOutput(name=name) for name in usual]:
            own = output.parameters or OutputParameters()
            if output.name not in self._outputs:
                raise self._unknown(output.name)
            if own.classification or own.shared_memory_region:
                raise InvalidInput(
                    "unknown-extension",
                    f"The output {show(output.name)} asks for Triton's classification or shared "
                    "memory, which this server lacks. Ask for the plain tensor.",
                )
            own.binary_data = in_binary if own.binary_data is None else own.binary_data
            self._wanted[output.name] = own

    def _unknown(self, name: str) -> InvalidInput:
        cure = f"Choose from {listing(self._outputs)}"
        if name == "predict_proba":
            cure += ', or train a classifier with `"probability": true` in `params`'
        detail = f"{self._model.reference} has no output {show(name)}. {cure}."
        return InvalidInput("unknown-output", detail)


def _classes(model: Loaded) -> list[Any]:
    return model.artifact.facts.classes or []


def _parameters(**lists: list[Any]) -> dict[str, str]:
    """A parameter of the protocol is a single value, so a list travels as JSON in a string."""
    return {name: orjson.dumps(items).decode() for name, items in lists.items() if items}


def _labels(model: Loaded) -> Array:
    """The classes in a type that holds them all exactly, which failing any other is text.

    Tensors have no null, so a model that abstains answers in text, and declines with "".
    """
    labels = np.array(classes := _classes(model))
    exact = labels.dtype.kind in "biuf" and labels.tolist() == classes
    return (
        labels
        if exact and not model.artifact.facts.abstain
        else np.array(list(map(str, classes)), object)
    )


def _outputs(model: Version) -> dict[str, Signature]:
    """The methods that scikit-learn's estimator of this kind has."""
    fitted = model.artifact.model
    if fitted.task == "regression":
        return {"predict": ("FP64", [])}
    outputs: dict[str, Signature] = {
        "predict": (_DATATYPES[_labels(model).dtype] if fitted.classes else "INT64", []),
        "decision_function": ("FP64", [fitted.classes] if fitted.classes > 2 else []),
    }
    if fitted.sigmoids is not None:
        outputs["predict_proba"] = "FP64", [fitted.classes]
    if model.artifact.facts.abstain:
        outputs["answered"] = "BOOL", []
    return outputs


def _values(answer: Answer, name: str) -> Array:
    prediction = answer.prediction
    if (declined := answer.declined) is not None and name in ("predict", "answered"):
        labels = _labels(answer.model)[prediction.values]
        return ~declined if name == "answered" else np.where(declined, "", labels)
    if name == "predict":
        labels = _labels(answer.model)
        return labels[prediction.values] if len(labels) else prediction.values
    return prediction.scores if name == "decision_function" else np.asarray(answer.probabilities())


def _for_codec(values: Array, asked: str | None) -> tuple[Array, str]:
    """(row, column) values and their content type, as MLServer's codecs would have written them."""
    values = values.reshape(len(values), -1)
    if asked == "str":
        values = values.astype(str).astype(object)
    return values, "str" if values.dtype == object else "np"


def _as_json(values: Array, nested: bool) -> Any:
    """MLServer's PandasCodec keeps the rows of a nested matrix, but takes a flat one for more."""
    if values.dtype == object:
        return values.ravel().tolist()
    return np.ascontiguousarray(values) if nested and values.shape[1] > 1 else values.ravel()


def _as_bytes(values: Array) -> bytes:
    if values.dtype != object:
        return values.tobytes()
    texts = values.ravel().tolist()
    packed = {text: LENGTH.pack(len(text.encode())) + text.encode() for text in set(texts)}
    return b"".join([packed[text] for text in texts])
