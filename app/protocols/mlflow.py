"""The routes of MLflow's scoring server: under a model's path, and at the root for one model."""

from functools import partial
from importlib import metadata
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.responses import PlainTextResponse

from app.models.routes import Reference
from app.prediction import replies
from app.prediction.service import Predictor
from app.protocols import invocations
from app.protocols.bodies import own_body, receive
from app.protocols.schemas import Invocation
from app.web.bodies import router
from app.web.replies import problems
from widemargin.errors import NotFound
from widemargin.prediction.schemas import TWO_ROWS, Extras, Predictions
from widemargin.tables.formats.json_text import PIECE_BYTES

Include = Annotated[list[Literal["scores", "probabilities"]] | None, Query()]

_INVOKE: dict[str, Any] = {
    "response_model": Predictions,
    "responses": problems(404),
    "openapi_extra": own_body(
        Invocation,
        {"dataframe_split": {"columns": ["x1", "x2"], "data": TWO_ROWS["X"]}},
        {"text/csv": {"schema": {"type": "string"}, "example": "x1,x2\n4,4\n0,1"}},
    ),
}
_TEXT: dict[str, Any] = {"response_class": PlainTextResponse, "responses": problems(404)}

routes = router("", "Prediction")


@routes.post("/v1/models/{ref}/invocations", **_INVOKE)
async def invoke(request: Request, ref: Reference, include: Include = None) -> Response:
    """Predict, from the forms that MLflow's scoring server takes

    Send `dataframe_split`, `dataframe_records`, `instances` or `inputs`, or CSV with a header.
    """
    predictor: Predictor = request.app.state.predictor
    model, body = await predictor.model(ref), await receive(request)
    read, size = invocations.read_json, body.size
    if "csv" in request.headers.get("content-type", "").lower():
        read, size = invocations.read_csv, size + PIECE_BYTES  # the file readers are never quick
    asked, rows = Extras(include=include or ()), partial(read, predictor.reader(model), body)
    render = partial(replies.as_json, asked=asked, in_place=True)
    return await predictor.run(model, rows, size, render, lambda: asked.by_class)


@routes.get("/v1/models/{ref}/health", name="health", **_TEXT)
@routes.get("/v1/models/{ref}/ping", **_TEXT)
async def ping(request: Request, ref: Reference) -> str:
    """Load a model, and check that it can answer MLflow's client"""
    await request.app.state.models.warm(ref)
    return "\n"


@routes.get("/v1/models/{ref}/version", **_TEXT)
async def server_version(request: Request, ref: Reference) -> str:
    """Give the server's release, where MLflow's scoring server gives its own"""
    await ping(request, ref)
    return metadata.version("widemargin")


@routes.post("/invocations", **_INVOKE)
async def invoke_default(request: Request, include: Include = None) -> Response:
    """Predict from MLflow's forms with the model in WIDEMARGIN_DEFAULT_MODEL"""
    return await invoke(request, _default_model(request), include)


@routes.get("/health", name="health_default", **_TEXT)
@routes.get("/ping", **_TEXT)
async def ping_default(request: Request) -> str:
    """Load the model in WIDEMARGIN_DEFAULT_MODEL, and check that it can answer"""
    return await ping(request, _default_model(request))


@routes.get("/version", **_TEXT)
async def server_version_default(request: Request) -> str:
    """Give the release that serves the model in WIDEMARGIN_DEFAULT_MODEL"""
    return await server_version(request, _default_model(request))


def _default_model(request: Request) -> str:
    if reference := request.app.state.config.default_model:
        return str(reference)
    raise NotFound(
        "no-default-model",
        "No model is served at the root. Put /v1/models/NAME before this path, or name a model in "
        "WIDEMARGIN_DEFAULT_MODEL.",
    )
