"""A job is done in tasks: rounds of cross-validation, if it asks for any; the cutting and solving
of its cells, if it has any; and then one fit. A batch scores ranges of rows, and collects them.

No process waits for them. The transaction that ends a round's last task plans what follows, and
the one that stores the model ends the job. Each begins by locking the job's row.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel

from app.datasets import uses
from app.db.engine import count_up, new_id
from app.db.tables import jobs, now, tasks, trials
from app.errors import Notice
from app.jobs import parts, racing, search
from app.jobs.checks import Plan
from app.jobs.queue import QUICK, USUAL, Queue
from app.jobs.schemas import JobRequest, Progress, Trial
from app.problems import Problem

SEARCH_SHARE = 0.75  # of the time limit; the rest is kept for the last fit
_QUICK_ROWS, _QUICK_SECONDS = 2000, 10  # of a fit that need not wait behind a long one
_FEW_ROWS = 10_000  # of a sample, whose folds are not worth a task each


class Work(BaseModel):
    """The trials to score on these folds, a `step` of cells or a batch or, with neither, a fit."""

    trials: list[int] = []
    folds: list[int] = []
    step: Literal["cut", "solve", "read", "score", "collect"] | None = None
    group: int = 0
    rows: tuple[int, int] = (0, 0)

    @property
    def is_fit(self) -> bool:
        return not (self.trials or self.step)


@dataclass
class OpenJob:
    """An unfinished job whose row this transaction has locked."""

    connection: sa.Connection
    row: Any

    @classmethod
    def lock(cls, connection: sa.Connection, job_id: str) -> "OpenJob | None":
        unfinished = jobs.update().where(jobs.c.id == job_id, jobs.c.finished_at.is_(None))
        touch = unfinished.values(status=jobs.c.status).returning(jobs, now().label("now"))
        row = connection.execute(touch).first()
        return cls(connection, row) if row else None

    @property
    def request(self) -> JobRequest:
        return self.plan.applied_to(self.row.request)

    @property
    def plan(self) -> Plan:
        return Plan.model_validate(self.row.plan)

    @property
    def elapsed(self) -> float:
        return float(self.row.clock)

    def tick(self, *, was_working: bool = True) -> None:
        """Bring its clock up to now. Time in which no worker had any of its tasks does not
        count."""
        gone = self.row.now - (self.row.clock_at or self.row.now)
        self.update(clock=self.row.clock + gone * was_working, clock_at=self.row.now)

    def update(self, **values: Any) -> None:
        statement = jobs.update().where(jobs.c.id == self.row.id).values(values)
        self.row = self.connection.execute(statement.returning(jobs, now().label("now"))).one()

    def report(self, **progress: Any) -> None:
        self.update(progress=Progress(**self.row.progress | progress).model_dump())

    def warn(self, *notices: Notice) -> None:
        new = [notice.model_dump() for notice in notices]
        self.update(warnings=self.row.warnings + [n for n in new if n not in self.row.warnings])

    def end(self, status: str, error: Problem | None = None, **results: str) -> None:
        """Whoever still works on one of its tasks finds it gone, and stops."""
        self.connection.execute(tasks.delete().where(tasks.c.job_id == self.row.id))
        parts.delete(self.connection, self.row.id)
        for trial in self.trials():
            if trial.status == "queued":
                self.save(trial.model_copy(update={"status": "cancelled"}))
        self.report(stage="done")
        problem = error.model_dump() if error else None
        self.update(status=status, error=problem, finished_at=now(), **results)
        count_up(self.connection, f"jobs.{status}")
        uses.purge(self.connection, spared=self.row.id if self.row.temporary else None)

    def trials(self, numbers: list[int] | None = None) -> list[Trial]:
        query = select_trials(self.row.id)
        query = query if numbers is None else query.where(trials.c.number.in_(numbers))
        return [Trial.model_validate(each) for each in self.connection.scalars(query)]

    def save(self, trial: Trial) -> None:
        own = trials.update().where(trials.c.job_id == self.row.id, trials.c.number == trial.number)
        self.connection.execute(own.values(description=trial.model_dump()))

    def record(
        self,
        number: int,
        scores: dict[int, float],
        saved: bytes,
        seconds: float,
        **ending: Any,
    ) -> None:
        """Add some folds' scores and predictions to a trial. Only the best trial's are kept."""
        (trial,) = self.trials([number])
        repeated = any(trial.scores[fold] is not None for fold in scores)
        if trial.status != "queued" or repeated:
            return
        known = [scores.get(fold, score) for fold, score in enumerate(trial.scores)]
        trial = trial.model_copy(
            update={"scores": known, "seconds": trial.seconds + seconds} | ending
        )
        if trial.status == "queued" and None not in known:
            values = np.array(known)
            trial.status, trial.std = "succeeded", float(values.std())
            trial.mean = ending.get("mean", float(values.mean()))
        leader = self._leader()
        self.save(trial)
        if trial.status != "queued":
            rivals = [trial, leader] if leader else [trial]
            leader = search.best(self.request, rivals)
            for loser in (each for each in rivals if each is not leader):
                parts.delete(self.connection, self.row.id, parts.of_trial(loser.number))
            done = self.row.progress["trials_done"] + 1
            self.report(
                trials_done=done,
                best_score=leader and leader.mean,
                best_trial=leader and leader.number,
            )
        if trial.rows is None and (trial.status == "queued" or trial is leader):
            parts.write(
                self.connection, self.row.id, f"{parts.of_trial(number)}{min(scores)}", saved
            )

    def _leader(self) -> Trial | None:
        number = self.row.progress.get("best_trial")
        return search.best(self.request, self.trials(None if number is None else [number]))

    def advance(self, queue: Queue) -> None:
        """Queue what comes next, if no task is left."""
        if self.connection.scalar(
            sa.select(tasks.c.id).where(tasks.c.job_id == self.row.id).limit(1)
        ):
            return
        if self.row.kind == "batch" or self.row.progress.get("cells"):
            self.add_task(queue, Work(step="collect" if self.row.kind == "batch" else None))
            return
        request, plan, known = self.request, self.plan, self.trials()
        candidates, rows = list[search.Candidate](), None
        if request.folds and not known:
            candidates, rows = (
                search.first_round(request, plan.axes, plan.max_candidates),
                plan.race_rows,
            )
        elif known and self.elapsed < SEARCH_SHARE * request.time_limit:
            if plan.race_rows:
                candidates, rows = racing.next_round(
                    request, plan.axes, known, plan.rows, plan.max_candidates
                )
            else:
                candidates = search.next_round(request, plan.axes, known, plan.max_candidates)
        if candidates:
            self._start_round(queue, candidates, rows, known)
        elif known and all(trial.status == "failed" for trial in known):
            self.end("failed", known[0].error)
        else:
            self.add_task(queue, Work(step="cut" if plan.cells else None))

    def _start_round(
        self, queue: Queue, candidates: list[search.Candidate], rows: int | None, known: list[Trial]
    ) -> None:
        request = self.request
        assert request.folds is not None
        folds = list(range(request.folds.folds))
        number = known[-1].round + 1 if known else 0
        new = [
            Trial(
                number=len(known) + at,
                round=number,
                rows=rows,
                params=params,
                scores=[None] * len(folds),
            )
            for at, params in enumerate(candidates)
        ]
        stored = [
            {"job_id": self.row.id, "number": t.number, "description": t.model_dump()} for t in new
        ]
        self.connection.execute(trials.insert(), stored)
        self.report(trials=len(known) + len(new), trials_done=len(known), metric=request.metric)
        together = self.plan.small or self.plan.pooled or (rows or _FEW_ROWS + 1) <= _FEW_ROWS
        for path in search.paths(new, request):
            for some in [folds] if together else [[fold] for fold in folds]:
                self.add_task(queue, Work(trials=path, folds=some))

    @property
    def _is_quick(self) -> bool:
        plan = self.plan
        return (
            plan.small
            and 0 < plan.rows <= _QUICK_ROWS
            and self.request.time_limit <= _QUICK_SECONDS
        )

    def add_task(self, queue: Queue, work: Work) -> None:
        task_id = new_id(QUICK if work.is_fit and self._is_quick else USUAL)
        row = {"id": task_id, "job_id": self.row.id, "work": work.model_dump(), "attempts": 0}
        self.connection.execute(tasks.insert(), row)
        queue.put(self.connection, task_id, urgent=work.is_fit or work.step in ("cut", "collect"))


def select_trials(job_id: str) -> sa.Select[Any]:
    return (
        sa.select(trials.c.description).where(trials.c.job_id == job_id).order_by(trials.c.number)
    )
