import asyncio
import json
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import ValidationError

from app.insight import plotting as plots
from app.models.cache import Version
from app.models.routes import Stored
from app.prediction.routes import Predicting, read_form
from app.prediction.service import Predictor
from app.web import admission
from app.web.bodies import file_body, is_form, router
from app.web.context import Database
from app.web.replies import json_reply, problems
from widemargin import caller
from widemargin.errors import InvalidInput
from widemargin.insight import explanation, reasons
from widemargin.insight.base_row import read_base_row
from widemargin.insight.own_values import KeepingReader
from widemargin.insight.schemas import (
    USUAL_TOP,
    ColumnExplanations,
    ExplainOptions,
    ExplainRequest,
    Explanations,
    Importances,
    PlotQuery,
)
from widemargin.prediction.reading import Encoded, Reader
from widemargin.prediction.schemas import TWO_ROWS
from widemargin.schemas import Paging, invalid_fields
from widemargin.tables.formats.json_text import parse_if_json

routes = router("/v1/models/{ref}", "Insight")
routes.responses |= problems(404)

_SVG = "image/svg+xml"
# Opened by itself, an SVG is a page of this origin. This lets it load and run nothing.
_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}


@routes.post(
    "/explain",
    response_model=Explanations | ColumnExplanations,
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
    """Explain predictions by the training rows that decide them, or by column

    Send what /predict takes. Each row's score is split among the support vectors and, with a linear
    kernel, among the columns and a text's words. `"by": "columns"` splits it among the columns for
    any kernel, against the training distribution or a `base_row`. With many classes the score is
    the winner's against the runner-up, or against the rest.
    """
    if is_form(request):
        options = _settled(model, options)
        rows = await read_form(request, _reader(predictor, model, options))
    else:
        body = await request.body()
        await admission.watch()
        rows, options = await asyncio.to_thread(_read, predictor, model, options, body)
    return json_reply(await asyncio.to_thread(_explain, predictor, model, options, rows))


def _settled(model: Version, options: ExplainOptions) -> ExplainOptions:
    """With `by` as the rest of the request and the model imply it."""
    if options.by is None and (options.base_row or not model.artifact.has_rows):
        return options.model_copy(update={"by": "columns"})
    if options.base_row and options.by != "columns":
        raise InvalidInput("invalid-request", 'base_row: it goes with `"by": "columns"`.')
    return options


def _reader(predictor: Predictor, model: Version, options: ExplainOptions) -> Reader:
    recipe = model.artifact.recipe
    if options.by == "columns":
        reasons.refuse_precomputed(model.artifact)
        return KeepingReader(recipe, predictor.limits, options)
    texts = [column.name for column in recipe.inputs if column.type == "text"]
    return Reader(recipe, predictor.limits, options, texts)


def _read(
    predictor: Predictor, model: Version, options: ExplainOptions, body: bytes
) -> tuple[Encoded, ExplainOptions]:
    """The rows, and the options with those of a JSON body in place of the query's."""
    document = parse_if_json(body, predictor.limits)  # else it is a file
    if not (isinstance(document, dict) and document.keys() & {"X", "top"}) or "y" in document:
        options = _settled(model, options)
        return _reader(predictor, model, options).body(body), options
    try:
        asked = ExplainRequest.model_validate(document)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
    given = asked.model_dump(exclude={"X"}, exclude_unset=True)
    if isinstance(asked.base_row, list | dict):
        given["base_row"] = json.dumps(asked.base_row)
    options = _settled(model, options.model_copy(update=given))
    return _reader(predictor, model, options).rows(asked.X), options


def _explain(
    predictor: Predictor, model: Version, options: ExplainOptions, rows: Encoded
) -> dict[str, Any]:
    caller.stop_if_gone()
    if options.by == "columns":
        base = read_base_row(model.artifact, predictor.limits, options.base_row)
        return reasons.explain(predictor.team, model, rows, options.top, base)
    top = USUAL_TOP if options.top is None else options.top
    return explanation.explain(predictor.team, model, rows, top)


@routes.get("/importance")
async def importance(
    model: Stored, paging: Annotated[Paging, Query()], database: Database
) -> Importances:
    """Rank the columns by how far they move the score

    A column's importance is the mean size of its value in the explanations by column of up to 500
    training rows.
    """
    return (await plots.ranking(database, model)).page(model.reference, paging)


@routes.get(
    "/plot.svg",
    response_class=Response,
    responses={200: {"content": {_SVG: {"schema": {"type": "string"}}}}},
)
async def plot(
    model: Stored, query: Annotated[PlotQuery, Query()], database: Database, predictor: Predicting
) -> Response:
    """Draw the boundary, the margins and the support vectors

    A model of one or two columns is drawn whole. Of a wider one, `x` and `y` choose a slice.
    Without them a classifier shows its histogram of margins, and a regression its predictions
    against the targets. `kind` has more, such as the columns' importance and one row's reasons.
    """
    if query.values is None:
        svg = await plots.plot(database, model, query)
    else:
        svg = await plots.plot_reasons(predictor, model, query)
    return Response(svg, headers=_POLICY, media_type=_SVG)
