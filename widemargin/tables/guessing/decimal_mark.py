"""Choose the decimal mark of a sheet or a delimited file."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress, zip_longest

import numpy as np
import polars as pl

from widemargin.tables.formats.grid import SAMPLE_CELLS, Block, TextGrid
from widemargin.tables.formats.source import Source
from widemargin.tables.guessing.layout import TableLayout
from widemargin.tables.names import show
from widemargin.tables.notation import decimal_shown, has_two_readings, to_number


def choose_decimal(
    grid: TextGrid, layout: TableLayout, numeric: list[bool], source: Source
) -> None:
    """The columns that may be `numeric` decide. Where commas also part the cells, they alone do,
    since a "1,2" in any other is likelier a list."""
    delimiter = source.found.get("delimiter")
    rows = [row.cells for row in grid.sample if row.line >= layout.first_line]
    columns = [*compress(zip_longest(*rows, fillvalue=""), numeric)]
    cells, numbers = [*chain(*rows)], [*chain(*columns)]
    if delimiter is None:  # a sheet's numbers reach us with a point, whatever it displays
        typed = source.options.decimal or decimal_shown(cell for cell in cells if "," in cell)
        source.found |= {"decimal": ".", "typed_commas": typed == ","}
        return
    decimal, doubtful = source.options.decimal or decimal_shown(numbers), None
    if decimal is None and delimiter != "," and source.usual_decimal == ",":
        decimal = ","  # against which a code such as 1.10, in another column, says nothing
    if decimal is None and delimiter != "," and not (decimal := decimal_shown(cells)):
        cells += _cells_with_commas(grid.blocks(layout.first_line, len(layout.names)))
        decimal = decimal_shown(cells)
    if decimal == delimiter == "," and not source.options.decimal:
        doubtful = next(filter(None, map(_unsettled, columns)), None)
    elif decimal is None:
        doubtful = next(filter(has_two_readings, numbers if delimiter == "," else cells), None)
        european = delimiter == ";" and doubtful is not None and "," in doubtful
        decimal = "," if european and not source.usual_decimal else "."
        # A point is also what a training file gets that shows no mark at all.
        amount = doubtful and "." in doubtful and not re.fullmatch(r"[-+0-9.]+|.*%", doubtful)
        is_disputed = decimal_shown(cells) == ","
        if not (delimiter == ";" or amount or is_disputed):
            doubtful = None
    if doubtful:
        source.notes.add(
            "decimal-guessed",
            f"{show(doubtful)} was read with '{decimal}' as its decimal mark. "
            "If that separates thousands, set `decimal` to the other mark.",
        )
    source.found["decimal"] = decimal


def _unsettled(column: Sequence[str]) -> str | None:
    """A cell such as 1,200, if its column has more of those than of ones such as 1,25."""
    doubtful = [*filter(has_two_readings, column)]
    telling = sum(decimal_shown([cell]) == "," for cell in column)
    return doubtful[0] if len(doubtful) > telling else None


def _cells_with_commas(blocks: Iterator[Block]) -> list[str]:
    """The first that may have a decimal comma."""
    for block in blocks:
        cells = pl.concat(block.rows.get_columns())
        if found := cells.filter(cells.str.contains(",[0-9]")).head(SAMPLE_CELLS).to_list():
            return found
    return []


def pointed(blocks: Iterator[Block], source: Source) -> Iterator[Block]:
    """Respell a sheet's numbers that were typed as text with a decimal comma, like its real
    ones."""

    def respelled(text: str) -> str:
        number = to_number(text, ",") if "," in text else np.nan
        return text if np.isnan(number) else repr(number)

    for block in blocks:
        columns = []
        for text in block.rows if source.found.get("typed_commas") else ():
            if len(doubtful := text.filter(text.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"))):
                source.notes.add(
                    "decimal-guessed",
                    f"The sheet has decimal commas, yet {show(doubtful[0])} was read with a "
                    "decimal point. If that separates thousands, store the cells as numbers "
                    "instead of text.",
                )
            else:
                columns.append(pl.Series(text.name, map(respelled, text), pl.String))
        yield block._replace(rows=block.rows.with_columns(columns)) if columns else block
