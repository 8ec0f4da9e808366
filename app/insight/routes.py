import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import ValidationError

from app.errors import InvalidInput
from app.insight import explanation
from app.insight.plots import service as plots
from app.insight.schemas import ExplainOptions, ExplainRequest, Explanations, PlotQuery
from app.models.routes import Stored
from app.prediction.reading import Batch, Reader
from app.prediction.routes import Predicting, read_form
from app.prediction.schemas import TWO_ROWS
from app.schemas import invalid_fields
from app.tables import parse_json
from app.web.bodies import file_body, is_form, router
from app.web.context import Database
from app.web.replies import json_reply, problems

routes = router("/v1/models/{ref}", "Insight")
routes.responses |= problems(404)

_SVG = "image/svg+xml"
# Opened by itself, an SVG is a page of this origin. This lets it load and run nothing.
_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}


@routes.post(
    "/explain",
    response_model=Explanations,
    responses=problems(400),
    openapi_extra=file_body(
        json=("ExplainRequest", {**TWO_ROWS, "top": 10}), csv="x1,x2\n4,4\n0,1"
    ),
)
async def explain(
    request: Request,
    model: Stored,
    options: Annotated[ExplainOptions, Query()],
    predictor: Predicting,
) -> Response:
    """Explain predictions by the training rows that decide them

    Send what /predict takes. Each row's score is split among the support vectors and, with a linear
    kernel, among the columns and a text's words. With many classes the score is the winner's
    against the runner-up, or against the rest.
    """
    recipe = model.artifact.recipe
    texts = [column.name for column in recipe.inputs if column.type == "text"]
    reader = Reader(recipe, predictor.limits, options, texts)
    if is_form(request):
        rows, top = await read_form(request, reader), options.top
    else:
        rows, top = await asyncio.to_thread(_read, reader, await request.body(), options.top)
    return json_reply(await asyncio.to_thread(explanation.explain, predictor, model, rows, top))


def _read(reader: Reader, body: bytes, top: int) -> tuple[Batch, int]:
    document = None
    with suppress(InvalidInput):  # it is then a file
        document = parse_json(body, reader.limits)
    if not (isinstance(document, dict) and document.keys() & {"X", "top"}) or "y" in document:
        return reader.body(body), top
    try:
        asked = ExplainRequest.model_validate({"top": top} | document)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
    return reader.rows(asked.X), asked.top


@routes.get(
    "/plot.svg",
    response_class=Response,
    responses={200: {"content": {_SVG: {"schema": {"type": "string"}}}}},
)
async def plot(model: Stored, query: Annotated[PlotQuery, Query()], database: Database) -> Response:
    """Draw the boundary, the margins and the support vectors

    A model of one or two columns is drawn whole. Of a wider one, `x` and `y` choose a slice.
    Without them a classifier shows its histogram of margins, and a regression its predictions
    against the targets.
    """
    return Response(await plots.plot(database, model, query), headers=_POLICY, media_type=_SVG)
