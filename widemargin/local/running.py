"""Runs a job's tasks here: its `map` is a loop, and its parts are in memory."""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from threadpoolctl import threadpool_limits

from solver.warm_up import COMPILING, on_compiling
from widemargin.common.progress import Bar
from widemargin.schemas import invalid_fields
from widemargin.tables import StoredTable
from widemargin.tasks import Task
from widemargin.training.job import Job, Report
from widemargin.training.search import Trial

M = TypeVar("M", bound=BaseModel)
R = TypeVar("R")

_DRAW_SECONDS, _QUIET_SECONDS = 0.1, 1.0  # between two drawings, and before the first
_tell_of_compiling = [partial(print, COMPILING, file=sys.stderr)]


def validated(kind: type[M], fields: dict[str, Any]) -> M:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None


def solving() -> AbstractContextManager[object]:
    """Says once why the solver's first run is slow."""
    return on_compiling(lambda: _tell_of_compiling and _tell_of_compiling.pop()())


class MemoryParts(dict[str, bytes]):
    def write(self, name: str, content: bytes) -> None:
        self[name] = content

    def read(self, prefix: str) -> list[bytes]:
        return [self[name] for name in sorted(self) if name.startswith(prefix)]

    def table(self, name: str) -> StoredTable:
        view = memoryview(self[name])
        return StoredTable(lambda start, stop: view[start:stop], len(view))


class Run(ExitStack):
    """With `progress` None, a bar is drawn for long work on terminals and in notebooks."""

    def __init__(self, progress: bool | None) -> None:
        super().__init__()
        self.parts, self.trials = MemoryParts(), dict[int, Trial]()
        self._bar, self._progress = Bar(progress), dict[str, Any](stage="validating")
        self._began, self._drawing = time.monotonic(), threading.Lock()
        self._due, self._is_drawn = self._began + _QUIET_SECONDS * (not progress), False

    def __enter__(self) -> "Run":
        self.enter_context(solving())
        self.enter_context(threadpool_limits(1, "blas"))  # as in a worker, for the same model
        self.enter_context(closing(self._bar))
        self.push(self._draw_end)
        return self

    def map(self, job: Any, tasks: Sequence[Task[R]]) -> Iterator[R]:
        for task in tasks:
            self.track(stage=task.stage)
            if isinstance(job, Job):
                job.begin_task(time.monotonic() - self._began)
            yield task.run(job)

    def track(
        self, changed: Sequence[Trial] = (), spent: Sequence[str] = (), **progress: Any
    ) -> None:
        self.trials |= {trial.number: trial for trial in changed}
        for name in [name for name in self.parts if name.startswith(tuple(spent))] if spent else ():
            del self.parts[name]
        self._progress |= progress
        if time.monotonic() >= self._due and self._drawing.acquire(blocking=False):
            self._due, self._is_drawn = time.monotonic() + _DRAW_SECONDS, True
            self._bar.draw({"status": "running", "finished_at": None, "progress": self._progress})
            self._drawing.release()

    def report(self, news: Report | Trial | None) -> None:
        """Any of the solver's threads may call it."""
        if isinstance(news, Report):
            self.track(**news.as_progress())

    def _draw_end(self, error: object, *_: object) -> None:
        if self._is_drawn and not error:
            self._bar.draw({"status": "succeeded", "finished_at": True, "progress": self._progress})
