"""Read the table of a sheet or a delimited file into named columns."""

import numpy as np

from app.tables.cells import Cells
from app.tables.formats.grid import ColumnReader, Grid
from app.tables.formats.source import Source
from app.tables.guessing.decimal_mark import choose_decimal, pointed
from app.tables.guessing.layout import Layout, find_layout, model_types
from app.tables.guessing.remarks import DataRows
from app.tables.names import kept_names, listing, match_names, show
from app.tables.table import Frame


def frame_in(grid: Grid, source: Source) -> Frame:
    layout = find_layout(grid, source)
    names, width = layout.names, len(layout.names)
    types = model_types(names, layout.header is not None, source)
    declared = {name for name, kind in source.options.declared_types.items() if kind != "number"}
    numeric = [
        kind == "number" if source.expected else name not in declared
        for name, kind in zip(names, types, strict=True)
    ]
    choose_decimal(grid, layout, numeric, source)
    known = source.expected.known_as(names, layout.header is not None) if source.expected else names
    keep = kept_names(source.keep, known)
    kept = {*match_names(keep, known).values(), *match_names(keep, names).values()}
    verbatim = [
        j
        for j in range(width)
        if types[j] not in (None, "number") or {names[j], known[j]} & (declared | kept)
    ]
    rows = DataRows(layout.header, types, layout.first_place, source)
    reader = ColumnReader(names, verbatim, source.notation, source.notes)
    most = min(grid.most_rows(width), source.limits.rows)
    cells = reader.read(
        lambda: rows.of(pointed(grid.blocks(layout.first_line, width), source)), most
    )
    cells = _without_margins(cells, layout, source)
    places = np.concatenate([np.arange(0), *rows.places]) if rows.end > reader.n_rows else None
    return source.frame(reader.n_rows, cells, places, n_sent=rows.end)


def _without_margins(cells: dict[str, Cells], layout: Layout, source: Source) -> dict[str, Cells]:
    """Leave out columns with no name and no value, such as a delimiter at each line's end makes."""
    names, first = layout.names, layout.names[0]
    if layout.header is None:
        # Here a column is known by its place, and rows to predict may all lack a value.
        fits = source.expected is not None and source.expected.layouts(len(names))
        blank = [] if fits else names[-1:]
    else:
        blank = [name for name, given in zip(names, layout.header, strict=True) if not given]
    empty = [name for name in blank if not cells[name].marks and cells[name].gaps().all()]
    if empty:
        source.notes.add("empty-column", f"Left out, with no name and no values: {listing(empty)}.")
    if layout.row_names:
        source.notes.add(
            "index-skipped", "The rows' names, which the header has no cell for, were left out."
        )
        empty.append(first)
    elif (
        layout.header
        and layout.header[0] in ("", "Unnamed: 0")
        and first not in empty
        and not source.expected
    ):
        source.notes.add(
            "index-column",
            f"The first column, {show(first)}, had no name, like the index that pandas and R save. "
            "If it is that, leave it out of training with `drop`.",
        )
    return {name: column for name, column in cells.items() if name not in empty}
