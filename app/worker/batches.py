"""A batch's tasks: score a range of its rows, or collect all ranges into its output."""

import io
from dataclasses import replace
from functools import lru_cache

import sqlalchemy as sa

from app.datasets import service as datasets
from app.errors import InvalidInput, Notes, Notice
from app.jobs import parts
from app.models import cache
from app.models import service as models
from app.prediction.output import scored
from app.tables import load_table, write_table
from app.tables.joining import stacked
from app.worker.messages import BatchOrder, Output, Part
from solver.threads import Team

_OF_ALL_ROWS = ("unknown-column", "unfinished-model", "no-profile")


@lru_cache(maxsize=1)
def _model(database: sa.Engine, reference: str) -> cache.Loaded:
    """Kept for the batch's next task. A version never changes, and no number is used twice."""
    with database.connect() as connection:
        row = models.find(connection, reference)
    return cache.load(database, row)


def score(order: BatchOrder, database: sa.Engine, threads: int) -> Part:
    request, (start, stop) = order.request, order.work.rows
    model, stored = _model(database, order.model), datasets.stored(database, str(request.dataset))
    rows, team, lenient = stored.rows(start, stop), Team.of(threads), request.bad_rows == "report"
    try:
        table = scored(model, rows, start, request.keep, request.include, team, lenient=lenient)
    except InvalidInput as error:
        cure = "" if lenient else ' With `"bad_rows": "report"`, the other rows are answered.'
        raise InvalidInput(error.slug, error.detail + cure) from error
    where = f"Rows {start:,} to {start + rows.n_rows - 1:,}: " * (rows.n_rows < stored.n_rows)
    warnings = [  # those that count rows hold for this range alone
        Notice(code=each.code, detail=where * (each.code not in _OF_ALL_ROWS) + each.detail)
        for each in table.warnings
    ]
    write_table(replace(table, warnings=rows.warnings + warnings), content := io.BytesIO())
    return Part(parts.of_group("scored", start), content.getvalue(), rows_done=rows.n_rows)


def collect(order: BatchOrder, database: sa.Engine) -> Output:
    with database.connect() as connection:
        tables = [*map(load_table, parts.read(connection, order.job_id, parts.of_group("scored")))]
        source = datasets.record(connection, str(order.request.dataset)).name
    notes = Notes()
    for notice in (notice for table in tables for notice in table.warnings):
        notes.add(notice.code, notice.detail)
    table = replace(
        tables[0],
        n_rows=sum(each.n_rows for each in tables),
        cells={name: stacked([each.cells[name] for each in tables]) for name in tables[0].cells},
        warnings=[],
    )
    name = order.request.name or f"{source[:120]} by {order.model}"
    with datasets.packed(table) as packed:
        packed.file.seek(0)
        return Output(name, replace(packed, file=io.BytesIO(packed.file.read())), notes.notices())
