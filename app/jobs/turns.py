"""A job's place in the queue, and what can be said of how long it has to go."""

import math
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.db.tables import jobs
from app.jobs.queue import Lane
from app.jobs.workers import NO_WORKERS
from widemargin.tables.names import counted
from widemargin.training.checks import Plan
from widemargin.training.request import TrainingRequest

# A job that passes other work must end in seconds. Its rows count once for each fit.
_QUICK_ROWS, _QUICK_FITTED, _QUICK_TEXTS, _QUICK_SECONDS = 10_000, 30_000, 300, 10
_MOST_QUICK_C = 1000
_FITS_A_FOLD = 50  # of a usual search
_TELLING_SECONDS = 2.0  # of work, before its pace says anything


class Place(NamedTuple):
    """Within a workspace, a lower `priority` goes first, and of equal ones the earlier."""

    lane: Lane
    priority: int


def _place(lane: Lane, rows: float) -> Place:
    return Place(lane, max(1, int(math.log10(1 + rows)) - 2))


def of_batch(n_rows: int, rows_in_a_task: int) -> Place:
    return _place("jobs" if n_rows > rows_in_a_task else "quick", n_rows / 10)


def of_training(request: TrainingRequest, plan: Plan) -> Place:
    """Its tasks go through the queue only if several workers could share them."""
    params, folds = request.params, request.folds.folds if request.folds else 0
    fitted = plan.rows * (1 + folds * (_FITS_A_FOLD if request.search else 1))
    may_crawl = params.kernel in ("poly", "sigmoid") or params.margin == "hard" or params.tol < 1e-4
    may_crawl |= params.penalty > _MOST_QUICK_C or params.solver == "qp" or bool(request.searched)
    is_brief = request.time_limit <= _QUICK_SECONDS or plan.rows <= 200 or not may_crawl
    is_small = plan.rows <= _QUICK_ROWS and fitted <= _QUICK_FITTED and plan.n_texts <= _QUICK_TEXTS
    if plan.small and is_small and is_brief and not plan.cells:
        return _place("quick", fitted)
    is_shared = request.search or plan.cells or plan.encoder or (folds and not plan.small)
    return _place("jobs" if is_shared else "work", fitted)


def waiting_for(connection: sa.Connection, job: Any) -> str:
    """It counts the reader's own jobs, and tells nothing of others'."""
    if any(each["code"] == NO_WORKERS.code for each in job.warnings):
        return "A worker: none is live."
    before = sa.tuple_(jobs.c.priority, jobs.c.created_at) < (job.priority, job.created_at)
    query = sa.select(sa.func.count()).where(
        jobs.c.finished_at.is_(None),
        jobs.c.lane == "quick" if job.lane == "quick" else jobs.c.lane != "quick",
        before | (jobs.c.status == "running"),
    )
    if ahead := connection.scalar(query):
        return f"{counted(ahead, 'job')} of this workspace, running or ahead in the queue."
    return "Its turn: a worker takes it when its present task ends, or another workspace's."


def seconds_left(job: Any) -> float | None:
    """By the pace of its tasks so far, or else by the estimate made from its size."""
    progress, spent, left = job.progress, job.clock, None
    counts = ("cells", "rows", "trials" if progress["stage"] == "validating" else "boundaries")
    for name in counts if spent > _TELLING_SECONDS else ():
        if 0 < (done := progress.get(f"{name}_done") or 0) < (progress.get(name) or 0):
            left = spent * (progress[name] / done - 1)
            break
    if left is None and (expected := job.plan.get("seconds")):
        left = max(expected - spent, spent / 4)
    if left is None:
        return None
    limit = TrainingRequest.model_fields["time_limit"].default if job.plan else math.inf
    return float(f"{max(0, min(left, job.request.get('time_limit', limit) - spent)):.2g}")
