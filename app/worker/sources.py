"""The library's jobs, with their rows, models and parts in the database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import sqlalchemy as sa

from app.config import Config
from app.datasets import reading
from app.datasets import service as datasets
from app.jobs import parts
from app.jobs.schemas import BatchRequest, JobRequest
from app.models import cache
from app.models import service as models
from app.worker.messages import Part
from widemargin.batching.batches import BatchJob
from widemargin.errors import Notice
from widemargin.features.reading import Expected
from widemargin.model.artifact import Artifact
from widemargin.model.schemas import Origin
from widemargin.tables import StoredTable, Table, Value
from widemargin.training.checks import Plan
from widemargin.training.job import Job, Report
from widemargin.training.search import Trial

_RELEASE = version("widemargin")


def open_job(
    database: sa.Engine,
    config: Config,
    row: dict[str, Any],
    send: Callable[[Part], None],
    report: Callable[[Report | Trial | None], None],
) -> Job | BatchJob:
    stored = _StoredParts(database, row["id"], send)
    if row["kind"] == "batch":
        request, model = BatchRequest(**row["request"]), _version(database, row["model"])
        file = partial(reading.file_of, database, dataset_id := str(request.dataset))
        rows = partial(datasets.stored, database, dataset_id)
        return BatchJob(model, request, config, stored, file, rows)
    plan, warnings = Plan.model_validate(row["plan"]), [Notice(**n) for n in row["warnings"]]
    complete = plan.applied_to(JobRequest.model_validate(row["request"]))
    sources = _StoredSources(database, config, row["id"], row["request"], plan.warm_start)
    return Job(complete, plan, warnings, config, sources, stored, report)


def _version(database: sa.Engine, reference: str) -> cache.Version:
    with database.connect() as connection:
        row = models.find(connection, reference)
    return cache.load(database, row)


@dataclass(frozen=True)
class _StoredParts:
    """The worker writes them, so that a fit goes on while the database is away."""

    database: sa.Engine
    job_id: str
    send: Callable[[Part], None]

    def write(self, name: str, content: bytes) -> None:
        self.send(Part(name, content))

    def read(self, prefix: str) -> list[bytes]:
        with self.database.connect() as connection:
            return parts.read(connection, self.job_id, prefix)

    def table(self, name: str) -> StoredTable:
        blob = parts.ranges(self.database, self.job_id, name)
        return StoredTable(blob.read, blob.size)


@dataclass(frozen=True)
class _StoredSources:
    database: sa.Engine
    config: Config
    job_id: str
    asked: dict[str, Any]
    start: str | None

    @property
    def _ids(self) -> list[str]:
        return named if isinstance(named := self.asked["dataset"], list) else [named]

    @property
    def _holdout(self) -> Any:
        return (self.asked.get("validation") or {}).get("holdout")

    def table(self) -> Table:
        return reading.load(self.database, self.config.limits, *self._ids)

    def holdout(self, expected: Expected, labels: Sequence[Value | None]) -> Table:
        return reading.read_by(self.database, self.config.limits, self._holdout, expected, labels)

    def warm_start(self) -> Artifact:
        return _version(self.database, str(self.start)).artifact

    def origin(self) -> Origin:
        with self.database.connect() as connection:
            record = partial(datasets.record, connection)
            return Origin(
                job=self.job_id,
                request={k: v for k, v in self.asked.items() if k != "warm_start"},
                warm_start=self.start,
                release=_RELEASE,
                datasets=[*map(record, self._ids)],
                holdout=record(self._holdout) if isinstance(self._holdout, str) else None,
            )
