"""Submits a batch."""

from functools import partial
from typing import Any

import numpy as np

from app.datasets import service as datasets
from app.datasets.reading import file_of
from app.db.engine import count_up
from app.jobs import turns
from app.jobs.schemas import BatchRequest, Job
from app.jobs.service import described
from app.jobs.submission import Source, Submission
from app.models import service as models
from app.models.cache import ModelCache
from solver.threads import ALONE
from widemargin.batching.batches import read_lines, rows_in_a_task
from widemargin.batching.output import scored
from widemargin.errors import InvalidInput
from widemargin.features.locating import locate_kept
from widemargin.schemas import InlineDataset
from widemargin.tables import Table, from_json


def create(cache: ModelCache, reference: str, request: BatchRequest, submission: Submission) -> Job:
    model, limits, source = cache.get(reference), submission.config.limits, request.dataset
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
    lenient = request.model_copy(update={"bad_rows": "report"})
    trial = partial(scored, model, places=np.arange(1), asked=lenient, team=ALONE)
    try:
        sample = trial(table=first)
    except InvalidInput:
        if isinstance(found, Table):
            raise
        with file_of(submission.database, found[0]) as sent:
            if sent is None:
                raise
            # The model may find columns where the upload's guess did not.
            first = read_lines(model, *sent, request, limits)[0].take(np.arange(1))
        sample = trial(table=first)
    kept = locate_kept(first, model.artifact.recipe.expected, request.keep)
    width = sample.n_columns - 1 + len(kept) + ("row" in request.include)
    if 8 * n_rows * width > max(limits.upload_bytes, 32 * limits.rows):
        raise InvalidInput(
            "output-too-large",
            f"{n_rows:,} rows of {width:,} columns are more than a dataset may hold. Ask for less "
            "in `keep` and `include`, or raise WIDEMARGIN_MAX_UPLOAD_BYTES.",
        )
    row: dict[str, Any] = {"kind": "batch", "plan": {}, "model": model.reference}
    place = turns.of_batch(n_rows, rows_in_a_task(model, request, n_rows))
    with submission.storing(place, request.as_given(), found, **row) as job:
        count_up(job.connection, models.REVISION, 0)  # its lock keeps a deletion from slipping by
        models.find(job.connection, model.reference)
        job.update({"rows": n_rows, "rows_done": 0})
        return described(job.connection, job.row)
