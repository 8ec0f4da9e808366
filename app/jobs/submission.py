"""Accepts a job of either kind: once for each idempotency key, and while the queue has room."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import orjson
import sqlalchemy as sa

from app.config import Config
from app.datasets import service as datasets
from app.db import tags
from app.db.engine import count_up, new_id
from app.db.tables import jobs
from app.jobs import service, workers
from app.jobs.locking import OpenJob
from app.jobs.queue import Queue
from app.jobs.schemas import Job, Progress
from app.jobs.turns import Place
from widemargin.caller import stop_if_gone
from widemargin.errors import Busy, InvalidInput
from widemargin.tables import Table

Source = list[str] | Table  # stored datasets, or rows that came inside the request


@dataclass(frozen=True)
class Submission:
    """`asked` is all that tells this request from another."""

    database: sa.Engine
    queue: Queue
    config: Config
    key: str | None
    asked: dict[str, Any]

    def accept(self, create: Callable[["Submission"], Job]) -> Job:
        """With an idempotency key, the same request gives the same job, however often it comes."""
        try:
            if job := self._earlier():
                return job
            with self.database.connect() as connection:
                self._refuse_if_full(connection)
            return create(self)
        except (sa.exc.IntegrityError, Busy):  # a concurrent retry may have got there first
            if job := self._earlier():
                return job
            raise

    @contextmanager
    def storing(
        self,
        place: Place,
        request: dict[str, Any],
        dataset: Source,
        holdout: Source | None = None,
        **row: Any,
    ) -> Iterator[OpenJob]:
        """It is stored and queued together, with its datasets' ids in the request."""
        job_id = new_id("job")
        with ExitStack() as stack:
            sources = [
                stack.enter_context(datasets.packed(each)) if isinstance(each, Table) else each
                for each in (dataset, holdout or [])
            ]
            stop_if_gone()
            connection = stack.enter_context(self.database.begin())
            ids, held = (
                each
                if isinstance(each, list)
                else [datasets.insert(connection, each, None, "inline").id]
                for each in sources
            )
            count_up(connection, "jobs.submitted")  # its lock makes the queue's limit exact
            self._refuse_if_full(connection)
            request = request | {"dataset": ids if isinstance(request["dataset"], list) else ids[0]}
            if held:
                request["validation"] = request["validation"] | {"holdout": held[0]}
            fresh = {
                "id": job_id,
                "status": "queued",
                "request": request,
                "dataset_id": ids[0],
                "tags": tags.stored(request.get("tags", {})),
                "temporary": request.get("temporary", False),
                "progress": Progress().model_dump(),
                "warnings": [],
                "attempts": 0,
                "tries": {},
            }
            connection.execute(jobs.insert(), fresh | place._asdict() | row | self._marks())
            for position, dataset_id in [*enumerate(ids), *((None, each) for each in held)]:
                datasets.hold(connection, job_id, dataset_id, position)
            job = OpenJob.lock(connection, job_id)
            assert job is not None
            self.queue.put(connection, job.row)
            if not workers.alive(connection, self.config.worker_timeout):
                job.warn(workers.NO_WORKERS)
            yield job

    def _marks(self) -> dict[str, str]:
        if self.key is None:
            return {}
        content = orjson.dumps(self.asked, option=orjson.OPT_SORT_KEYS)
        return {"idempotency_key": _digest(self.key.encode()), "fingerprint": _digest(content)}

    def _earlier(self) -> Job | None:
        if not (marks := self._marks()):
            return None
        with self.database.connect() as connection:
            query = jobs.select().where(jobs.c.idempotency_key == marks["idempotency_key"])
            if not (row := connection.execute(query).first()):
                return None
            job = service.described(connection, row)
        if row.fingerprint != marks["fingerprint"]:
            detail = (
                f"This Idempotency-Key belongs to {row.id}, a different request. Use a new key."
            )
            raise InvalidInput("idempotency-key-reused", detail)
        return job

    def _refuse_if_full(self, connection: sa.Connection) -> None:
        if service.count(connection, "queued") >= (most := self.config.max_queued_jobs):
            raise Busy(
                "queue-full",
                f"{most:,} jobs of this workspace are queued, which is the limit. Retry later, add "
                "workers, or raise WIDEMARGIN_MAX_QUEUED_JOBS.",
            )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
