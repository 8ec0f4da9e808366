"""One look at the database serves all requests that wait for jobs."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import sqlalchemy as sa

from app.db import workspaces
from app.db.tables import jobs
from app.jobs import service
from app.jobs.schemas import Job
from app.models.cache import ModelCache
from widemargin.errors import NotFound

_MARKS = (jobs.c.status, jobs.c.attempts, sa.cast(jobs.c.progress, sa.Text))
_SOONEST, _LATEST = 0.01, 0.25  # seconds between looks
_AT_ONCE = 5000  # ids in a query


@dataclass(eq=False)
class _Waiter:
    """`news` is the job as it now is, or why it could not be read."""

    job_id: str
    follows_progress: bool
    news: Job | Exception
    mark: Any = None
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self, database: sa.Engine, models: ModelCache) -> None:
        self._database, self._models = database, models
        self._waiters: set[_Waiter] = set()
        self._looking: asyncio.Task[None] | None = None
        self._joined_at, self._is_closing = 0.0, False
        self._hurried = asyncio.Event()

    def read(self, job_id: str) -> Job:
        with self._database.connect() as connection:
            job = service.find(connection, job_id)
        if job.model and job.kind == "training":
            self._models.refresh()  # whoever hears of a version must get it by name
        return job

    async def wait(self, job: Job, seconds: float) -> Job:
        """The job at its end, or as it is after those seconds."""
        if seconds and not job.finished_at:
            with self._joined(job, follows_progress=False) as waiter:
                job = await self._next(waiter, seconds)
        return job if job.finished_at or not seconds else await asyncio.to_thread(self.read, job.id)

    async def follow(self, job: Job, seconds: float) -> AsyncGenerator[Job, None]:
        """The job now, and then at each change or after those seconds, until it ends."""
        with self._joined(job, follows_progress=True) as waiter:
            yield job
            while not (job.finished_at or self._is_closing):
                yield (job := await self._next(waiter, seconds))

    def release_all(self) -> None:
        """The server is stopping, so every wait ends now."""
        self._is_closing = True
        for waiter in self._waiters:
            waiter.woken.set()

    async def _next(self, waiter: _Waiter, seconds: float) -> Job:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(waiter.woken.wait(), 0 if self._is_closing else seconds)
        waiter.woken.clear()
        if isinstance(waiter.news, Exception):
            raise waiter.news
        return waiter.news

    @contextlib.contextmanager
    def _joined(self, job: Job, *, follows_progress: bool) -> Iterator[_Waiter]:
        self._waiters.add(waiter := _Waiter(job.id, follows_progress, job))
        self._joined_at = time.monotonic()
        self._hurried.set()
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._watch())
        try:
            yield waiter
        finally:
            self._waiters.remove(waiter)

    async def _watch(self) -> None:
        """Young jobs are looked at more often. Any error goes to those who wait."""
        workspaces.current.set(workspaces.ALL)  # each waiter has read its job in its own
        while waiters := list(self._waiters):
            self._hurried.clear()
            try:
                news, cost = await asyncio.to_thread(self._look, waiters)
            except Exception as error:
                news, cost = dict.fromkeys(waiters, error), 0.0
            for waiter, each in news.items():
                waiter.news = each
                waiter.woken.set()
            await asyncio.sleep(min(max(_SOONEST, 10 * cost), _LATEST))
            with contextlib.suppress(TimeoutError):
                waited = time.monotonic() - self._joined_at
                await asyncio.wait_for(self._hurried.wait(), min(waited / 15, _LATEST))

    def _look(self, waiters: Collection[_Waiter]) -> tuple[dict[_Waiter, Job | Exception], float]:
        """The news, and the processor's time that it took to find out who has any."""
        began, ids, marks = (
            time.thread_time(),
            [*{each.job_id for each in waiters}],
            dict[str, Any](),
        )
        unfinished = sa.select(jobs.c.id, *_MARKS).where(jobs.c.finished_at.is_(None))
        with self._database.connect() as connection:
            for first in range(0, len(ids), _AT_ONCE):
                some = unfinished.where(jobs.c.id.in_(ids[first : first + _AT_ONCE]))
                marks |= {row.id: row for row in connection.execute(some)}
        cost, read, news = (
            time.thread_time() - began,
            cache(self.read),
            dict[_Waiter, Job | Exception](),
        )
        for waiter in waiters:
            mark = marks.get(waiter.job_id)
            if mark is None or (waiter.follows_progress and mark != waiter.mark):
                waiter.mark = mark
                try:
                    news[waiter] = read(waiter.job_id)
                except NotFound as error:
                    news[waiter] = error
        return news, cost
