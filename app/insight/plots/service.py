"""Plots take turns on one thread, which bounds their memory and keeps matplotlib safe."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from app.insight.plots.sample import take_sample, training_table
from app.insight.plots.subject import choose
from app.insight.schemas import PlotQuery
from app.models.cache import Loaded

_LANE = ThreadPoolExecutor(1, "plot")


async def plot(database: sa.Engine, model: Loaded, query: PlotQuery) -> bytes:
    return await asyncio.wrap_future(_LANE.submit(_plot, database, model, query))


def _plot(database: sa.Engine, model: Loaded, query: PlotQuery) -> bytes:
    from app.insight.plots.drawing import draw  # matplotlib would slow every start of the server

    subject = choose(model.artifact, query)
    if subject.is_held_out:
        return draw(model.reference, subject, None)
    sample = take_sample(subject, training_table(database, model.id))
    return draw(model.reference, subject, sample)
