"""Read the table of a sheet or a delimited file into named columns."""

from collections.abc import Collection

import numpy as np

from widemargin.tables.formats.grid import ColumnReader, TextGrid
from widemargin.tables.formats.source import Source
from widemargin.tables.guessing.decimal_mark import choose_decimal, pointed
from widemargin.tables.guessing.layout import TableLayout, known_types
from widemargin.tables.guessing.remarks import DataRows
from widemargin.tables.names import listing, show
from widemargin.tables.series import Series
from widemargin.tables.table import Frame

_NUMERIC = (None, "number")
_INDEX = ("", "Unnamed: 0")


def frame_in(
    grid: TextGrid, layout: TableLayout, source: Source, verbatim: Collection[str] = ()
) -> Frame:
    """The `verbatim` columns stay strings, as do those known or declared to hold no numbers."""
    names, width = layout.names, len(layout.names)
    types = known_types(names, source)
    declared = {name for name, kind in source.options.declared_types.items() if kind != "number"}
    words = declared | {n for n, kind in zip(names, types, strict=True) if kind not in _NUMERIC}
    numeric = (
        [kind == "number" for kind in types] if any(types) else [n not in words for n in names]
    )
    choose_decimal(grid, layout, numeric, source)
    strings = [j for j, name in enumerate(names) if name in words or name in verbatim]
    rows = DataRows(layout.header, types, layout.first_place, source)
    reader = ColumnReader(names, strings, source.notation, source.notes)
    most = min(grid.most_rows(width), source.limits.rows)
    cells = reader.read(
        lambda: rows.of(pointed(grid.blocks(layout.first_line, width), source)), most
    )
    cells = _without_margins(cells, layout, source)
    places = np.concatenate([np.arange(0), *rows.places]) if rows.end > reader.n_rows else None
    return source.frame(reader.n_rows, cells, places, n_sent=rows.end)


def _without_margins(
    cells: dict[str, Series], layout: TableLayout, source: Source
) -> dict[str, Series]:
    """Leave out columns with no name and no value, such as a delimiter at each line's end makes."""
    names, first = layout.names, layout.names[0]
    if layout.header is None:
        # Here a column is known by its place, and rows to predict may all lack a value.
        blank = [] if len(names) in source.widths else names[-1:]
    else:
        blank = [name for name, given in zip(names, layout.header, strict=True) if not given]
    empty = [name for name in blank if not cells[name].marks and cells[name].gaps().all()]
    if empty:
        source.notes.add("empty-column", f"Left out, with no name and no values: {listing(empty)}.")
    if layout.row_names:
        source.notes.add(
            "index-skipped",
            "Each row has one value more than the header, so its first was left out, as one of "
            "R's row names. If the header lacks a name instead, add it.",
        )
        empty.append(first)
    elif layout.header and layout.header[0] in _INDEX and not (first in empty or source.widths):
        source.notes.add(
            "index-column",
            f"The first column, {show(first)}, had no name, like the index that pandas and R save. "
            "If it is that, leave it out of training with `drop`.",
        )
    return {name: column for name, column in cells.items() if name not in empty}
