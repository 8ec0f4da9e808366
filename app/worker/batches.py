"""A batch's tasks: score a range of its rows, or collect all ranges into its output."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

import sqlalchemy as sa

from app.datasets import service as datasets
from app.errors import InvalidInput, Notice
from app.jobs import batches, parts
from app.jobs.schemas import BatchRequest
from app.models import cache
from app.models import service as models
from app.prediction.output import Lines, collected, scored
from app.tables import Limits, StoredTable, load_table, write_table
from app.worker.messages import BatchOrder, Output, Part
from solver.threads import Team

_OF_ALL_ROWS = ("unknown-column", "unfinished-model", "no-profile")
_ROWS, _LINES = "rows", "lines"


@lru_cache(maxsize=1)
def _model(database: sa.Engine, reference: str) -> cache.Loaded:
    """Kept for the batch's next task. A version never changes, and no number is used twice."""
    with database.connect() as connection:
        row = models.find(connection, reference)
    return cache.load(database, row)


def read(order: BatchOrder, database: sa.Engine, limits: Limits) -> Iterator[Part]:
    """Parse the dataset's file as the model would, for the tasks that then score its ranges."""
    model, request = _model(database, order.model), order.request
    with _advising(request):
        table, lines = batches.read(database, limits, str(request.dataset), model, request)
    write_table(table, content := io.BytesIO())
    yield Part(_LINES, json.dumps([lines.count, [*lines.skipped.items()]]).encode())
    then = batches.ranges(model, table.n_rows)
    yield Part(_ROWS, content.getvalue(), then, rows=lines.count, rows_done=len(lines.skipped))


def _rows(order: BatchOrder, database: sa.Engine) -> tuple[StoredTable, Lines]:
    with database.connect() as connection:
        lines = parts.read(connection, order.job_id, _LINES)
    if not lines:
        stored = datasets.stored(database, str(order.request.dataset))
        return stored, Lines(stored.n_rows, {})
    (count, skipped), blob = json.loads(*lines), parts.ranges(database, order.job_id, _ROWS)
    return StoredTable(blob.read, blob.size), Lines(count, dict(skipped))


@contextmanager
def _advising(request: BatchRequest) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        cure = ' With `"bad_rows": "report"`, the other rows are answered.'
        is_needed = request.bad_rows != "report" and "bad_rows" not in error.detail
        raise InvalidInput(error.slug, error.detail + cure * is_needed) from error


def score(order: BatchOrder, database: sa.Engine, threads: int) -> Part:
    request, (start, stop) = order.request, order.work.rows
    model, (stored, lines) = _model(database, order.model), _rows(order, database)
    rows, team, lenient = stored.rows(start, stop), Team.of(threads), request.bad_rows == "report"
    places = lines.places[start:stop]
    with _advising(request):
        table = scored(model, rows, places, request.keep, request.include, team, lenient=lenient)
    where = f"Rows {places[0]:,} to {places[-1]:,}: " * (rows.n_rows < stored.n_rows)
    warnings = [  # those that count rows hold for this range alone
        Notice(code=each.code, detail=where * (each.code not in _OF_ALL_ROWS) + each.detail)
        for each in table.warnings
    ]
    write_table(replace(table, warnings=warnings), content := io.BytesIO())
    return Part(parts.of_group("scored", start), content.getvalue(), rows_done=rows.n_rows)


def collect(order: BatchOrder, database: sa.Engine) -> Output:
    request, (stored, lines) = order.request, _rows(order, database)
    with database.connect() as connection:
        tables = [*map(load_table, parts.read(connection, order.job_id, parts.of_group("scored")))]
        source = datasets.record(connection, str(request.dataset)).name
    sent = stored.rows() if request.keep else replace(stored.rows(0, 1), n_rows=stored.n_rows)
    expected = _model(database, order.model).artifact.recipe.expected
    table = collected(tables, sent, lines, expected, request.keep, request.include)
    name = request.name or f"{source[:120]} by {order.model}"
    with datasets.packed(replace(table, warnings=[])) as packed:
        packed.file.seek(0)
        return Output(name, replace(packed, file=io.BytesIO(packed.file.read())), table.warnings)
