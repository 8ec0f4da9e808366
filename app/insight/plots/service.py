"""Plots take turns on one thread, which bounds their memory and keeps matplotlib safe."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import sqlalchemy as sa

from app.insight import reasons
from app.insight.base_row import read_base_row
from app.insight.importance import Ranking, rank
from app.insight.own_values import read_one_row
from app.insight.plots.sample import take_sample, training_table
from app.insight.plots.subject import choose
from app.insight.schemas import PlotQuery
from app.models.cache import Loaded
from app.prediction.service import Predictor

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

    artifact, limits = model.artifact, predictor.limits
    subject = choose(artifact, query)
    rows = read_one_row(artifact.recipe, limits, query.values or "", "cannot-plot", "values: give")
    base = read_base_row(artifact, limits, query.base_row)
    return draw(model.reference, subject, reasons.explain(predictor, model, rows, None, base))


def _plot(database: sa.Engine, model: Loaded, query: PlotQuery) -> bytes:
    from app.insight.plots.drawing import draw  # matplotlib would slow every start of the server

    subject = choose(model.artifact, query)
    if subject.kind == "importance":
        return draw(model.reference, subject, _ranking(database, model))
    if subject.is_held_out:
        return draw(model.reference, subject, None)
    sample = take_sample(subject, training_table(database, model.id))
    return draw(model.reference, subject, sample)
