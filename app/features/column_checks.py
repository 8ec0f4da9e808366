"""Look over the columns to train on, for those that are unusable or suspect."""

import numpy as np

from app.errors import InvalidInput, Notice
from app.tables import Cells, Table
from app.tables.cells import Indices
from app.tables.names import counted, listing, position_of, show, unnamed

_ADVICE = {
    "text-left-out": "Left out as free text: {}. To learn from one, name it in `text`.",
    "empty-left-out": "Left out for having no values: {}.",
    "constant-column": "The same in every row, so of no use: {}. `drop` leaves columns out.",
    "row-number-column": "Counting the rows, so unlikely to help: {}. `drop` leaves columns out.",
}
_ROWS_TO_TELL_A_COUNTER = 10


def screen_dense(
    table: Table, names: list[str], text: list[str] | None, rows: Indices, warnings: list[Notice]
) -> tuple[list[str], list[str]]:
    """The usable names, and the texts among them. Warnings are added for the rest, and for the
    suspect."""
    found: dict[str, list[str]] = {}
    used = []
    for name in names:
        cells = table.cells[name]
        if cells.problem and name not in (text or ()):
            raise InvalidInput("unusable-column", cells.problem)
        code = (
            "text-left-out"
            if cells.type == "text" and name not in (text or ())
            else _finding(cells, rows)
        )
        if code:
            found.setdefault(code, []).append(name)
        if not (code and code.endswith("left-out")):
            used.append(name)
    if text is None and not used:
        text = used = found.pop("text-left-out", [])
    warnings += [_notice(code, columns) for code, columns in found.items()]
    return used, text or []


def _notice(code: str, names: list[str]) -> Notice:
    return Notice(code=code, detail=_ADVICE[code].format(listing(names, most=10)))


def _finding(cells: Cells, rows: Indices) -> str | None:
    if cells.type == "vector":
        return "empty-left-out" if cells.gaps()[rows].all() else None
    values = cells.numbers
    if values is None:
        codes = cells.coded()[0]
        values = np.where(codes < 0, np.nan, codes)
    # The first rows clear most columns, which spares a pass over them.
    start = values[rows[:32]]
    spread = float(start.max()) - float(start.min())
    may_count = cells.type == "number" and cells.whole and len(rows) >= _ROWS_TO_TELL_A_COUNTER
    if may_count and 0 < spread < len(values) and len(set(start.tolist())) == len(start):
        ordered = np.sort(values)
        if (ordered[1:] - ordered[:-1] == 1).all():
            return "row-number-column"
    if spread > 0:
        return None
    kept = values if len(rows) == len(values) else values[rows]
    low, high = np.fmin.reduce(kept), np.fmax.reduce(kept)
    return "empty-left-out" if np.isnan(low) else "constant-column" if low == high else None


def screen_sparse(
    table: Table, names: list[str] | None, dropped: list[str], rows: Indices
) -> list[Notice]:
    """Features that are always 0 are usual in sparse data, so only the others are looked at."""
    candidates = table.sparse[rows[:1]].indices
    for row in rows[1 :: max(1, len(rows) // 8)]:
        start, end = table.sparse.indptr[row : row + 2]
        candidates = np.intersect1d(candidates, table.sparse.indices[start:end])
    allowed = None if names is None else set(names)
    chosen = [
        name
        for name in map(unnamed, candidates[:1000].tolist())
        if name not in dropped and (allowed is None or name in allowed)
    ]
    if not chosen:
        return []
    block = table.sparse[:, [position_of(name) for name in chosen]].tocsc()
    found: dict[str, list[str]] = {}
    for k, name in enumerate(chosen):
        entries = slice(*block.indptr[k : k + 2])
        if entries.stop - entries.start >= len(rows):
            values = np.zeros(table.n_rows)
            values[block.indices[entries]] = block.data[entries]
            if code := _finding(Cells("number", values, whole=True), rows):
                found.setdefault(code, []).append(name)
    return [_notice(code, columns) for code, columns in found.items()]


def check_kernel_matrix(table: Table, names: list[str] | None, dropped: list[str]) -> list[str]:
    """Refuse all but a square of numbers. Returns LIBSVM's serial column, if there is one."""
    serial = []
    if names is None:
        width = table.n_sparse - sum(table.sparse_position(name) is not None for name in dropped)
        if width == table.n_rows + 1 and table.recognised.index_base == 0:
            serial, width = [unnamed(0)], width - 1
            if (table.column(serial[0]).as_numbers() != np.arange(1, width + 1)).any():
                raise InvalidInput(
                    "invalid-kernel-matrix",
                    "Index 0 must number the rows 1, 2, 3 and so on. Sort the lines by it.",
                )
    else:
        width = len(names)
    if width != table.n_rows:
        raise InvalidInput(
            "invalid-kernel-matrix",
            f"A precomputed kernel must be square, but there are {counted(table.n_rows, 'row')} "
            f"and {counted(width, 'column')}. Give each row its kernel value with every row.",
        )
    for name in names if names and table.sparse is None else ():
        cells = table.cells[name]
        if cells.type != "number" or np.isnan(cells.as_numbers()).any():
            row = np.isnan(cells.as_numbers()).argmax() if cells.type == "number" else 0
            raise InvalidInput(
                "invalid-kernel-matrix",
                f"Row {row}, column {show(name)}: a precomputed kernel needs a number here.",
            )
    return serial
