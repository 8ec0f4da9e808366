from importlib import metadata
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Header, Path, Request, Response

from app.models import service as models
from app.models.routes import Cache, Reference, Stored
from app.prediction.service import Predictor
from app.protocols import mlflow
from app.protocols.bodies import own_body, receive
from app.protocols.inference import Inference, describe
from app.protocols.schemas import (
    InferenceError,
    InferRequest,
    InferResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from app.protocols.tensors import JSON_LENGTH
from app.web.context import Database
from app.web.replies import problems
from widemargin.prediction.schemas import TWO_ROWS


def _errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Under /v2 an error is `{"error": ...}`, where the rest of the API has a problem."""
    return {
        status: {"model": InferenceError, "description": reply["description"].partition(";")[0]}
        for status, reply in problems(*statuses).items()
    }


_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_TENSOR = {"name": "X", "shape": [2, 2], "datatype": "FP64", "data": TWO_ROWS["X"]}
_INFER: dict[str, Any] = {
    "response_model": InferResponse,
    "responses": {200: {"content": _BINARY}},
    "openapi_extra": own_body(InferRequest, {"inputs": [_TENSOR]}, _BINARY),
}

VersionInPath = Annotated[
    str, Path(description="A version's number, or an alias.", json_schema_extra={"example": "1"})
]
JsonLength = Annotated[
    int | None,
    Header(alias=JSON_LENGTH, lt=2**40, description="The JSON's bytes, if binary data follow it."),
]

_TAG = "Open Inference Protocol"
_server = APIRouter(prefix="/v2", tags=[_TAG], responses=_errors(401, 403, 413, 503))
_model = APIRouter(
    prefix="/v2/models/{ref}", tags=[_TAG], responses=_errors(401, 403, 404, 413, 422, 503)
)


@_server.get("")
async def v2_server_metadata() -> ServerMetadata:
    """Describe the server"""
    release = metadata.version("widemargin")
    return ServerMetadata(name="widemargin", version=release, extensions=["binary_tensor_data"])


@_server.get("/health/live")
async def v2_live() -> ServerLive:
    """Check that the process answers"""
    return ServerLive(live=True)


@_server.get("/health/ready")
def v2_ready(database: Database) -> ServerReady:
    """Check that models can be loaded"""
    with database.connect() as connection:
        connection.execute(sa.select(1))
    return ServerReady(ready=True)


@_model.get("")
def v2_model_metadata(ref: Reference, model: Stored, database: Database) -> ModelMetadata:
    """Describe a model's tensors, and list its versions"""
    if ref != model.name:
        return describe(model, [model.version])
    with database.connect() as connection:
        return describe(model, models.versions(connection, ref))


@_model.get("/ready")
async def v2_model_ready(ref: Reference, cache: Cache) -> ModelReady:
    """Load a model, and check that it can answer"""
    model = await cache.warm(ref)
    return ModelReady(name=model.name, version=str(model.version), ready=True)


@_model.post("/infer", **_INFER)
async def v2_infer(request: Request, ref: Reference, json_length: JsonLength = None) -> Response:
    """Predict from tensors

    Send one matrix under any name, or one tensor for each column, as JSON or with the binary
    tensor extension. The outputs are `predict`, `decision_function` and `predict_proba`.
    """
    predictor: Predictor = request.app.state.predictor
    model, body = await predictor.model(ref), await receive(request)
    inference = Inference(predictor, model, body, json_length)
    return await predictor.run(
        model, inference.read, body.size, inference.render, inference.by_class
    )


@_model.get("/versions/{version}")
async def v2_version_metadata(
    ref: Reference, version: VersionInPath, cache: Cache
) -> ModelMetadata:
    """Describe one version's tensors"""
    model = await cache.fetch(f"{ref}@{version}")
    return describe(model, [model.version])


@_model.get("/versions/{version}/ready")
async def v2_version_ready(ref: Reference, version: VersionInPath, cache: Cache) -> ModelReady:
    """Load one version, and check that it can answer"""
    return await v2_model_ready(f"{ref}@{version}", cache)


@_model.post("/versions/{version}/infer", **_INFER)
async def v2_version_infer(
    request: Request, ref: Reference, version: VersionInPath, json_length: JsonLength = None
) -> Response:
    """Predict from tensors with one version"""
    return await v2_infer(request, f"{ref}@{version}", json_length)


routes = APIRouter()
for _part in (mlflow.routes, _server, _model):
    routes.include_router(_part)
