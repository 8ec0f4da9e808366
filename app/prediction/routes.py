import asyncio
from functools import lru_cache, partial
from typing import Annotated, Any
from urllib.parse import parse_qs

from fastapi import Query, Request, Response
from pydantic import ValidationError

from app.datasets import reading as datasets
from app.models.lineage import training_rows
from app.models.routes import Reference, Stored
from app.prediction import replies
from app.prediction.service import Predictor
from app.web import admission
from app.web.bodies import file_body, is_form, router, uploads
from app.web.context import Configuration, Database, part
from app.web.replies import problems
from widemargin.prediction import drift, evaluation, reading, to_label
from widemargin.prediction.schemas import (
    TWO_ROWS,
    Drift,
    DriftRequest,
    EvaluateRequest,
    Evaluation,
    Predictions,
    PredictOptions,
    ToLabel,
    ToLabelRequest,
)
from widemargin.schemas import invalid_fields

routes = router("/v1/models/{ref}", "Prediction")
routes.responses |= problems(404)

_OR_CSV: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/csv": {"schema": {"type": "string"}}}}
}

Predicting = Annotated[Predictor, part("predictor")]


@routes.post(
    "/predict",
    response_model=Predictions,
    responses=_OR_CSV | problems(400),
    openapi_extra=file_body(json=("Rows", TWO_ROWS), csv="x1,x2\n4,4\n0,1"),
)
async def predict(
    request: Request, ref: Reference, _: Annotated[PredictOptions, Query()]
) -> Response:
    """Predict

    Send raw rows as JSON, or a file of any format that a dataset may have. Columns are matched by
    name, in any order. `Accept: text/csv` gives CSV.
    """
    return await answer(request, ref)


async def answer(request: Request, reference: str) -> Response:
    """The gateway calls this directly: FastAPI's routing would take longer than the prediction."""
    predictor: Predictor = request.scope["app"].state.predictor
    options, model = _options(request.scope["query_string"]), await predictor.model(reference)
    write = replies.as_csv if "text/csv" in request.headers.get("accept", "") else replies.as_json
    render = partial(write, asked=options)
    reader = reading.Reader(model.artifact.recipe, predictor.limits, options, options.keep)
    if is_form(request):
        rows = await read_form(request, reader)
        return await predictor.run(model, lambda: rows, 0, render, lambda: options.by_class)
    body = await request.body()
    return await predictor.run(
        model,
        partial(reader.body, body),
        reading.effective_size(body),
        render,
        lambda: options.by_class,
    )


async def read_form(request: Request, reader: reading.Reader) -> reading.Encoded:
    async with uploads(request) as files:
        await admission.watch()
        return await asyncio.to_thread(reader.file, files["file"].path)


@lru_cache(maxsize=256)
def _options(query: bytes) -> PredictOptions:
    given = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
    lists = ("include", "keep", "missing", "types")
    try:
        return PredictOptions.model_validate(
            {k: v if k in lists else v[-1] for k, v in given.items()}
        )
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None


@routes.post("/evaluate", response_model_exclude_none=True)
def evaluate(
    body: EvaluateRequest,
    model: Stored,
    database: Database,
    predictor: Predicting,
    config: Configuration,
) -> Evaluation:
    """Measure a model on a dataset that has targets

    Rows that it was trained on are left out. If hardly any others remain, all are scored, and
    `training_score` is true.
    """
    source, read = datasets.for_models(database, body.dataset, predictor.limits)
    table = evaluation.read_for(model, read, body)
    answers = evaluation.answer_all(predictor.team, model, table, body, config.max_classes)
    trained = training_rows(database, model, source)
    return evaluation.evaluate(answers, trained, table, body, model.reference)


@routes.post("/to-label", response_model=ToLabel, responses=_OR_CSV)
def choose_to_label(
    request: Request, body: ToLabelRequest, model: Stored, database: Database, predictor: Predicting
) -> ToLabel | Response:
    """Choose the rows of a dataset whose labels would teach the model most

    They are near the boundary, and unlike each other. Rows that it was trained on are passed over,
    as are those that have a label, if any have none. `Accept: text/csv` gives a sheet to fill in.
    """
    source, read = datasets.for_models(database, body.dataset, predictor.limits)
    table = read(model.artifact.recipe.expected, model.artifact.facts.classes or ())
    trained = training_rows(database, model, source)
    found = to_label.choose(predictor.team, model, table, trained, body.n)
    if "text/csv" not in request.headers.get("accept", ""):
        return found
    return Response(to_label.as_csv(found, model.artifact.facts.target), media_type="text/csv")


@routes.post("/drift", responses=problems(409))
def measure_drift(
    body: DriftRequest, model: Stored, database: Database, predictor: Predicting
) -> Drift:
    """Compare a dataset with the training rows, column by column"""
    read = datasets.for_models(database, body.dataset, predictor.limits)[1]
    return drift.measure(model, read(model.artifact.recipe.expected, ()))
