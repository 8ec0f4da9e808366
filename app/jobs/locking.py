"""Every change to an unfinished job is made under a lock on its row."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.datasets import uses
from app.db.engine import count_up, upsert
from app.db.tables import jobs, now, trials
from app.jobs import parts
from app.jobs.schemas import Progress
from app.web.problems import Problem
from widemargin.errors import Notice
from widemargin.training.search import Trial

_STATUS = trials.c.description["status"].as_string()


@dataclass
class OpenJob:
    connection: sa.Connection
    row: Any

    @classmethod
    def lock(cls, connection: sa.Connection, job_id: str) -> "OpenJob | None":
        """None if it has ended."""
        unfinished = jobs.update().where(jobs.c.id == job_id, jobs.c.finished_at.is_(None))
        touch = unfinished.values(status=jobs.c.status).returning(jobs, now().label("now"))
        row = connection.execute(touch).first()
        return cls(connection, row) if row else None

    def update(self, progress: dict[str, Any] | None = None, **values: Any) -> None:
        """Fields of `progress` join those that it has."""
        if progress:
            values["progress"] = Progress(**self.row.progress | progress).model_dump()
        statement = jobs.update().where(jobs.c.id == self.row.id).values(values)
        self.row = self.connection.execute(statement.returning(jobs, now().label("now"))).one()

    def warn(self, *notices: Notice) -> None:
        known = self.row.warnings
        if new := [each for each in map(Notice.model_dump, notices) if each not in known]:
            self.update(warnings=known + new)

    def save(self, *changed: Trial) -> None:
        for trial in changed:
            error = trial.error and Problem.of(trial.error.refusal).model_dump()
            shown = trial.model_dump() | {"error": error}
            row = {"job_id": self.row.id, "number": trial.number, "description": shown}
            row["workspace"] = self.row.workspace
            upsert(self.connection, trials, row, description=shown)
        if any(trial.status != "queued" for trial in changed):
            own = sa.select(sa.func.count()).where(trials.c.job_id == self.row.id)
            self.update({"trials_done": self.connection.scalar(own.where(_STATUS != "queued"))})

    def end(self, status: str, error: Problem | None = None, **results: str) -> None:
        """Whoever still works on it finds that out within a tick, and stops."""
        parts.delete(self.connection, self.row.id)
        if status != "succeeded":
            done, left = self.row.progress.get("trials_done"), select_trials(self.row.id)
            left_over = self.connection.scalars(left.where(_STATUS == "queued")).all()
            self.save(*(Trial(**each | {"status": "cancelled"}) for each in left_over))
            self.update({"trials_done": done})
        problem = error.model_dump() if error else None
        self.update({"stage": "done"}, status=status, error=problem, finished_at=now(), **results)
        count_up(self.connection, f"jobs.{status}")
        uses.purge(self.connection, spared=self.row.id if self.row.temporary else None)


def select_trials(job_id: str) -> sa.Select[Any]:
    own = sa.select(trials.c.description).where(trials.c.job_id == job_id)
    return own.order_by(trials.c.number)
