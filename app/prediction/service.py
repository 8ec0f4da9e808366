"""Chooses the thread that a prediction runs on."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import numpy as np

from app.models.cache import ModelCache, Version
from app.prediction.tally import Tally
from app.web import admission
from solver.threads import ALONE, Team
from widemargin import caller
from widemargin.errors import InvalidInput
from widemargin.prediction.answer import Answer, predict
from widemargin.prediction.reading import Encoded, Reader
from widemargin.tables import Limits

T = TypeVar("T")

# In multiply-adds, of which a core does about 15 million in a millisecond.
_INLINE_WORK = 4e6  # less than handing over to a thread would cost
_BULK_WORK = 4e8
_WORK_PER_BYTE = 25  # a low price for parsing, which holds the GIL on any thread
_WORK_TO_EMBED = 1e5  # a byte
_MOST_FIGURES = 5_000_000  # rows × classes, which make a reply of 100 MB


class Predictor:
    """Small work runs on the event loop, and bulk work in a lane of its own, so that it holds up
    neither the loop nor middling batches."""

    def __init__(
        self, models: ModelCache, limits: Limits, threads: int, tally: Tally | None = None
    ) -> None:
        self._tally = tally or Tally(None)
        self._models, self.limits, self.team = models, limits, Team(threads)
        self._lane = ThreadPoolExecutor(threads, "predict")
        self._bulk_lane = ThreadPoolExecutor(1, "predict-bulk")

    async def model(self, reference: str) -> Version:
        return self._models.peek(reference) or await self._models.fetch(reference)

    async def schedule(self, task: Callable[[], T], work: float) -> T:
        if work < _INLINE_WORK:
            return task()
        lane = self._lane if work < _BULK_WORK else self._bulk_lane
        await admission.watch()

        def if_wanted() -> T:
            caller.stop_if_gone()
            return task()

        return await asyncio.get_running_loop().run_in_executor(lane, copy_context().run, if_wanted)

    async def run(
        self,
        model: Version,
        read: Callable[[], Encoded],
        size: int,
        render: Callable[[Answer], T],
        by_class: Callable[[], bool],
    ) -> T:
        """`read` turns a body of `size` bytes into rows, and `render` the answer into a reply.

        `by_class` says, once they are read, whether that needs a figure for each class.
        """
        embedding = _INLINE_WORK + size * _WORK_TO_EMBED if model.artifact.recipe.encoder else 0
        rows = await self.schedule(read, size * _WORK_PER_BYTE + embedding)
        if (figures := by_class()) and rows.X.shape[0] * len(model.labels) > _MOST_FIGURES:
            raise InvalidInput(
                "too-many-values",
                f"With {len(model.labels):,} classes, scores, probabilities and sets are given for "
                f"{_MOST_FIGURES // len(model.labels):,} rows at most. Send fewer rows, ask for "
                "the predictions alone, or queue a batch.",
            )
        work = rows.X.shape[0] * (model.artifact.model.work_per_row + 2000)
        team = self.team if work >= _BULK_WORK else ALONE

        def reply() -> T:
            answer = predict(model, rows, team, by_class=figures)
            rendered, values = render(answer), answer.prediction.values
            if rows.faults or answer.declined is not None:
                is_bad = np.isin(rows.numbers, [*(rows.faults or ())])
                values = values[~(is_bad if answer.declined is None else is_bad | answer.declined)]
            self._tally.count(model, values, answer.unfamiliar.n_rows if answer.unfamiliar else 0)
            return rendered

        return await self.schedule(reply, work)

    def reader(self, model: Version) -> Reader:
        return Reader(model.artifact.recipe, self.limits)
