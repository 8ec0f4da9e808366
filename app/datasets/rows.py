"""Some rows of the datasets that a model was trained on, without loading the rest."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from app.datasets import service, uses
from solver.arrays import Ints
from widemargin.errors import NotFound
from widemargin.tables import StoredTable

_TOGETHER = 4096  # rows within which the wanted ones are read as one range


def of_model(
    database: sa.Engine, model_id: str, rows: Ints, without: Collection[str]
) -> dict[int, dict[str, Any]]:
    """By row number, `without` those columns. Nothing, once one of the datasets is deleted."""
    with database.connect() as connection:
        ids = uses.trained_on(connection, model_id)
    found: dict[int, dict[str, Any]] = {}
    rows, first = np.unique(rows), 0
    try:
        for table in (service.stored(database, each) for each in ids):
            own = rows[(first <= rows) & (rows < first + table.n_rows)]
            found |= zip(own.tolist(), _records(table, own - first, without), strict=True)
            first += table.n_rows
    except NotFound:
        return {}
    return found


def _records(table: StoredTable, rows: Ints, without: Collection[str]) -> Iterator[dict[str, Any]]:
    names = {column.name for column in table.columns if column.name not in without}
    if not len(rows) or not (names or table.n_sparse):
        yield from ({} for _ in rows)
        return
    for near in np.split(rows, np.flatnonzero(np.diff(rows // _TOGETHER)) + 1):
        part = table.rows(int(near[0]), int(near[-1]) + 1, () if table.n_sparse else names)
        for record in part.records(near - near[0]):
            yield {name: value for name, value in record.items() if name not in without}
