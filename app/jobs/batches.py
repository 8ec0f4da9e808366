"""Submits a batch: a task for each range of a dataset's rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from app.datasets import service as datasets
from app.datasets import uses
from app.datasets.reading import file_of
from app.datasets.schemas import InlineDataset
from app.db import blobs
from app.db.engine import count_up
from app.errors import InvalidInput
from app.features.locating import locate_kept
from app.jobs.schemas import BatchRequest, Job
from app.jobs.service import described
from app.jobs.submission import Source, Submission
from app.jobs.tasks import Work
from app.limits import reading_limits
from app.models import service as models
from app.models.cache import Loaded, ModelCache
from app.prediction.output import Lines, scored
from app.tables import Limits, ReadOptions, Table, from_json
from app.tables.guessing.types import typed
from app.tables.reading import without_faults
from solver.threads import ALONE

# A task is a second or two of work, so that a kill loses little and other jobs get their turn.
_TASK_WORK, _TASK_VALUES, _TASK_ROWS = 2e10, 4_000_000, 250_000
_MOST_TASKS = 1000


def create(cache: ModelCache, reference: str, request: BatchRequest, submission: Submission) -> Job:
    model, limits, source = cache.get(reference), reading_limits(submission.config), request.dataset
    found: Source
    has_file = False
    if isinstance(source, InlineDataset):
        found = from_json(source.X, source.y, limits)
        n_rows, first = found.n_rows, found.take(np.arange(1))
    else:
        with submission.database.connect() as connection:
            found = [datasets.find(connection, source).id]
            has_file = blobs.size(connection, uses.file_id(found[0])) is not None
        table = datasets.stored(submission.database, found[0])
        n_rows, first = table.n_rows, table.rows(0, 1)
    # A trial on one row shows a missing column, or probabilities that the model does not have.
    trial = partial(scored, model, places=np.arange(1), keep=request.keep, include=request.include)
    try:
        sample = trial(table=first, team=ALONE, lenient=True)
    except InvalidInput:
        if isinstance(found, Table) or not has_file:
            raise
        # The model may find columns where the upload's guess did not.
        first = read(submission.database, limits, found[0], model, request)[0].take(np.arange(1))
        sample = trial(table=first, team=ALONE, lenient=True)
    kept = locate_kept(first, model.artifact.recipe.expected, request.keep)
    width = sample.n_columns - 1 + len(kept) + ("row" in request.include)
    if 8 * n_rows * width > max(limits.upload_bytes, 32 * limits.rows):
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
        for work in [Work(step="read")] if has_file else ranges(model, n_rows):
            job.add_task(submission.queue, work)
    return described(job.row)


def read(
    database: sa.Engine, limits: Limits, dataset_id: str, model: Loaded, request: BatchRequest
) -> tuple[Table, Lines]:
    expected = model.artifact.recipe.expected
    with file_of(database, dataset_id) as sent:
        assert sent is not None
        options = sent[1].model_copy(update={"bad_rows": request.bad_rows})
        frame = expected.parse(
            sent[0], expected.source(options, limits, request.keep), request.keep
        )
    rows = replace(without_faults(frame), warnings=frame.warnings, places=None)
    is_json = frame.recognised.format in ("json", "jsonl")  # whose values have types of their own
    return typed(rows, ReadOptions()) if is_json else Table(**vars(rows)), Lines.of(frame)


def ranges(model: Loaded, n_rows: int) -> list[Work]:
    solved = model.artifact.model
    values = min(solved.width, 2000) + solved.classes  # wider rows are sparse
    most = min(_TASK_WORK / (1 + solved.work_per_row), _TASK_VALUES / values, _TASK_ROWS)
    size = 1 + int(max(most, n_rows / _MOST_TASKS))
    return [Work(step="score", rows=(start, start + size)) for start in range(0, n_rows, size)]
