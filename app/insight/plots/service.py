"""Plots take turns on one thread, which bounds their memory and keeps matplotlib safe."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

import sqlalchemy as sa

from app.errors import InvalidInput
from app.insight import reasons
from app.insight.importance import Ranking, rank
from app.insight.own_values import KeepingReader
from app.insight.plots.sample import take_sample, training_table
from app.insight.plots.subject import choose
from app.insight.schemas import PlotQuery
from app.models.cache import Loaded
from app.prediction.service import Predictor
from app.tables import parse_json

_LANE = ThreadPoolExecutor(1, "plot")


async def plot(database: sa.Engine, model: Loaded, query: PlotQuery) -> bytes:
    return await asyncio.wrap_future(
        _LANE.submit(copy_context().run, _plot, database, model, query)
    )


async def plot_reasons(predictor: Predictor, model: Loaded, query: PlotQuery) -> bytes:
    return await asyncio.wrap_future(
        _LANE.submit(copy_context().run, _plot_reasons, predictor, model, query)
    )


async def ranking(database: sa.Engine, model: Loaded) -> Ranking:
    """It takes its turn among the plots, since it too loads the training rows."""
    return await asyncio.wrap_future(_LANE.submit(copy_context().run, _ranking, database, model))


def _ranking(database: sa.Engine, model: Loaded) -> Ranking:
    reasons.refuse_precomputed(model.artifact)
    return rank(model.artifact, training_table(database, model.id))


def _plot_reasons(predictor: Predictor, model: Loaded, query: PlotQuery) -> bytes:
    from app.insight.plots.drawing import draw

    subject, row = choose(model.artifact, query), None
    with suppress(InvalidInput):
        row = parse_json((query.values or "").encode(), predictor.limits)
    if not isinstance(row, list | dict):
        detail = 'values: give one row in JSON, such as [4, 5] or {"age": 40, "city": "Oslo"}.'
        raise InvalidInput("cannot-plot", detail)
    rows = KeepingReader(model.artifact.recipe, predictor.limits).rows([row])
    return draw(model.reference, subject, reasons.explain(predictor, model, rows, None))


def _plot(database: sa.Engine, model: Loaded, query: PlotQuery) -> bytes:
    from app.insight.plots.drawing import draw  # matplotlib would slow every start of the server

    subject = choose(model.artifact, query)
    if subject.kind == "importance":
        return draw(model.reference, subject, _ranking(database, model))
    if subject.is_held_out:
        return draw(model.reference, subject, None)
    sample = take_sample(subject, training_table(database, model.id))
    return draw(model.reference, subject, sample)
