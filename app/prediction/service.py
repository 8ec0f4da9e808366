"""The one prediction path, behind every wire format."""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from app import admission
from app.errors import InvalidInput, Notice
from app.models.cache import Loaded, ModelCache
from app.prediction import unfamiliar
from app.prediction.reading import Batch, Reader
from app.prediction.tally import Tally
from app.prediction.unfamiliar import Unfamiliar
from app.tables import Limits
from solver import Prediction
from solver.threads import ALONE, Team

T = TypeVar("T")

# In multiply-adds, of which a core does about 15 million in a millisecond.
_INLINE_WORK = 4e6  # less than handing over to a thread would cost
_BULK_WORK = 4e8
_WORK_PER_BYTE = 25  # a low price for parsing, which holds the GIL on any thread


@dataclass(frozen=True)
class Answer:
    model: Loaded
    prediction: Prediction
    batch: Batch
    unfamiliar: Unfamiliar | None

    @property
    def warnings(self) -> list[Notice]:
        found = self.batch.warnings + self.model.warnings
        return [*found, self.unfamiliar.notice(self.batch.numbers)] if self.unfamiliar else found

    def warnings_with(self, include: Collection[str]) -> list[Notice]:
        lacks_profile = "unfamiliar" in include and not self.model.ranges
        return [*self.warnings, self.model.no_profile] if lacks_profile else self.warnings

    @property
    def unfamiliar_columns(self) -> list[list[str] | None]:
        """For each row. With no profile, nothing is known."""
        found = self.unfamiliar.by_row() if self.unfamiliar else {}
        usual: list[str] | None = [] if self.model.ranges else None
        return [found.get(row, usual) for row in range(len(self.prediction.values))]

    @property
    def predictions(self) -> list[Any]:
        """Labels as they were sent, or numbers."""
        values, labels = self.prediction.values, self.model.labels
        return list((labels[values] if len(labels) else values).tolist())

    def probabilities(self) -> Any:
        if self.prediction.probabilities is None:
            raise InvalidInput(
                "no-probabilities",
                f"{self.model.reference} has no probabilities. Train a classifier with "
                '`"probability": true` in `params`, or ask for scores.',
            )
        return self.prediction.probabilities


class Predictor:
    """Small work runs on the event loop, and bulk work in a lane of its own, so that it holds up
    neither the loop nor middling batches."""

    def __init__(
        self, models: ModelCache, limits: Limits, threads: int, tally: Tally | None = None
    ) -> None:
        self._tally = tally or Tally(None)
        self._models, self.limits, self._team = models, limits, Team(threads)
        self._lane = ThreadPoolExecutor(threads, "predict")
        self._bulk_lane = ThreadPoolExecutor(1, "predict-bulk")

    async def model(self, reference: str) -> Loaded:
        return self._models.peek(reference) or await asyncio.to_thread(self._models.get, reference)

    async def schedule(self, task: Callable[[], T], work: float) -> T:
        if work < _INLINE_WORK:
            return task()
        lane = self._lane if work < _BULK_WORK else self._bulk_lane
        await admission.watch()

        def if_wanted() -> T:
            admission.stop_if_gone()
            return task()

        return await asyncio.get_running_loop().run_in_executor(lane, copy_context().run, if_wanted)

    async def run(
        self, model: Loaded, read: Callable[[], Batch], size: int, render: Callable[[Answer], T]
    ) -> T:
        """`read` turns a body of `size` bytes into rows, and `render` the answer into a reply."""
        rows = await self.schedule(read, size * _WORK_PER_BYTE)
        work = rows.X.shape[0] * (model.artifact.model.work_per_row + 2000)
        team = self._team if work >= _BULK_WORK else ALONE

        def reply() -> T:
            answer = predict(model, rows, team)
            rendered, values = render(answer), answer.prediction.values
            if rows.faults:
                values = values[~np.isin(rows.numbers, [*rows.faults])]
            self._tally.count(model, values, answer.unfamiliar.n_rows if answer.unfamiliar else 0)
            return rendered

        return await self.schedule(reply, work)

    def reader(self, model: Loaded) -> Reader:
        return Reader(model.artifact.recipe, self.limits)

    def bulk(self, model: Loaded, rows: Batch) -> Answer:
        """For callers that are already on a thread of their own."""
        admission.stop_if_gone()
        return predict(model, rows, self._team)


@np.errstate(all="ignore")
def predict(model: Loaded, batch: Batch, team: Team) -> Answer:
    prediction = model.artifact.model.predict(batch.X, team)
    finite = np.isfinite(prediction.scores)
    if np.count_nonzero(finite) < finite.size:  # `all` takes five times as long on one row
        rows = np.unique(np.argwhere(~finite)[:, 0])
        for row in batch.numbers[rows].tolist():
            detail = (
                f"Row {row}: its values are so large that the score overflows. Check their units."
            )
            if batch.faults is None:
                raise InvalidInput("value-too-large", detail)
            batch.faults.setdefault(row, detail)
    return Answer(model, prediction, batch, unfamiliar.find(model, batch, prediction.scores))
