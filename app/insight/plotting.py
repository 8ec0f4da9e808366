"""Plots take turns on one thread, which bounds their memory and keeps matplotlib safe."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import sqlalchemy as sa

from app.models.cache import Version
from app.models.lineage import training_table
from app.prediction.service import Predictor
from widemargin.insight import reasons
from widemargin.insight.base_row import read_base_row
from widemargin.insight.importance import ColumnRanking, rank
from widemargin.insight.own_values import read_one_row
from widemargin.insight.plots.sample import take_sample
from widemargin.insight.plots.subject import choose
from widemargin.insight.schemas import PlotQuery

_LANE = ThreadPoolExecutor(1, "plot")


async def plot(database: sa.Engine, model: Version, query: PlotQuery) -> bytes:
    return await asyncio.wrap_future(
        _LANE.submit(copy_context().run, _plot, database, model, query)
    )


async def plot_reasons(predictor: Predictor, model: Version, query: PlotQuery) -> bytes:
    return await asyncio.wrap_future(
        _LANE.submit(copy_context().run, _plot_reasons, predictor, model, query)
    )


async def ranking(database: sa.Engine, model: Version) -> ColumnRanking:
    """It takes its turn among the plots, since it too loads the training rows."""
    return await asyncio.wrap_future(_LANE.submit(copy_context().run, _ranking, database, model))


def _ranking(database: sa.Engine, model: Version) -> ColumnRanking:
    reasons.refuse_precomputed(model.artifact)
    return rank(model.artifact, training_table(database, model.id))


def _plot_reasons(predictor: Predictor, model: Version, query: PlotQuery) -> bytes:
    from widemargin.insight.plots.drawing import draw

    artifact, limits = model.artifact, predictor.limits
    subject = choose(artifact, query)
    rows = read_one_row(artifact.recipe, limits, query.values or "", "cannot-plot", "values: give")
    base = read_base_row(artifact, limits, query.base_row)
    return draw(model.reference, subject, reasons.explain(predictor.team, model, rows, None, base))


def _plot(database: sa.Engine, model: Version, query: PlotQuery) -> bytes:
    from widemargin.insight.plots.drawing import draw

    subject = choose(model.artifact, query)
    if subject.kind == "importance":
        return draw(model.reference, subject, _ranking(database, model))
    if subject.needs_no_rows:
        return draw(model.reference, subject, None)
    sample = take_sample(subject, training_table(database, model.id))
    return draw(model.reference, subject, sample)
