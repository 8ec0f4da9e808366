"""Submits a batch: a task for each range of a dataset's rows."""

from typing import Any

import numpy as np

from app.datasets import service as datasets
from app.datasets.schemas import InlineDataset
from app.db.engine import count_up
from app.errors import InvalidInput
from app.jobs.schemas import BatchRequest, Job
from app.jobs.service import described
from app.jobs.submission import Source, Submission
from app.jobs.tasks import Work
from app.limits import reading_limits
from app.models import service as models
from app.models.cache import Loaded, ModelCache
from app.prediction.output import scored
from app.tables import from_json
from solver.threads import ALONE

# A task is a second or two of work, so that a kill loses little and other jobs get their turn.
_TASK_WORK, _TASK_VALUES, _TASK_ROWS = 2e10, 4_000_000, 250_000
_MOST_TASKS = 1000


def create(cache: ModelCache, reference: str, request: BatchRequest, submission: Submission) -> Job:
    model, limits, source = cache.get(reference), reading_limits(submission.config), request.dataset
    found: Source
    if isinstance(source, InlineDataset):
        found = from_json(source.X, source.y, limits)
        n_rows, first = found.n_rows, found.take(np.arange(1))
    else:
        with submission.database.connect() as connection:
            found = [datasets.find(connection, source).id]
        table = datasets.stored(submission.database, found[0])
        n_rows, first = table.n_rows, table.rows(0, 1)
    # A trial on one row shows a missing column, or probabilities that the model does not have.
    sample = scored(model, first, 0, request.keep, request.include, ALONE, lenient=True)
    if 8 * n_rows * (width := sample.n_columns - 1) > max(limits.upload_bytes, 32 * limits.rows):
        raise InvalidInput(
            "output-too-large",
            f"{n_rows:,} rows of {width:,} columns are more than a dataset may hold. Ask for less "
            "in `keep` and `include`, or raise WIDEMARGIN_MAX_UPLOAD_BYTES.",
        )
    row: dict[str, Any] = {"kind": "batch", "plan": {}, "model": model.reference}
    with submission.storing(request.as_given(), found, **row) as job:
        count_up(job.connection, models.REVISION, 0)  # its lock keeps a deletion from slipping by
        models.find(job.connection, model.reference)
        job.report(rows=n_rows, rows_done=0)
        for start in range(0, n_rows, size := _rows_in_a_task(model, n_rows)):
            job.add_task(submission.queue, Work(step="score", rows=(start, start + size)))
    return described(job.row)


def _rows_in_a_task(model: Loaded, n_rows: int) -> int:
    solved = model.artifact.model
    values = min(solved.width, 2000) + solved.classes  # wider rows are sparse
    size = min(_TASK_WORK / (1 + solved.work_per_row), _TASK_VALUES / values, _TASK_ROWS)
    return 1 + int(max(size, n_rows / _MOST_TASKS))
