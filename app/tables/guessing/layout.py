"""Find the table in the first rows of a sheet or a delimited file: title, header and units."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, pairwise, zip_longest

import numpy as np
import polars as pl

from app.tables.cells import Cells, ColumnType
from app.tables.expected import Expected
from app.tables.formats.grid import SAMPLE_CELLS, Block, ColumnReader, Grid, Record
from app.tables.formats.source import Source, no_rows
from app.tables.guessing.dialect import usual_width, warn_of_titles
from app.tables.guessing.remarks import DataRows, is_answerable, is_quantity, ragged
from app.tables.names import kept_names, listing, match_names, position_of, show, unnamed
from app.tables.notation import decimal_shown, has_two_readings, is_number, to_number
from app.tables.table import Frame

_MOST_DESCRIPTIONS = 3  # rows between the header and the data
# What Orange writes under the header: each column's type, and then its role.
_DESCRIPTIONS = re.compile(r"[cdstmiw]?|continuous|discrete|string|time|class|meta|ignore|weight")


@dataclass(frozen=True)
class _Layout:
    names: list[str]
    header: list[str] | None  # as written
    first_line: int  # of the data, or of empty rows before it
    first_place: int = 0  # how many rows under the header come before that line
    row_names: bool = False


def frame_in(grid: Grid, source: Source) -> Frame:
    layout = _find_layout(grid, source)
    names, width = layout.names, len(layout.names)
    types = _model_types(names, layout.header is not None, source)
    declared = {name for name, kind in source.options.declared_types.items() if kind != "number"}
    numeric = [
        kind == "number" if source.expected else name not in declared
        for name, kind in zip(names, types, strict=True)
    ]
    _choose_decimal(grid, layout, numeric, source)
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
        lambda: rows.of(_pointed(grid.blocks(layout.first_line, width), source)), most
    )
    cells = _without_margins(cells, layout, source)
    places = np.concatenate([np.arange(0), *rows.places]) if rows.end > reader.n_rows else None
    return source.frame(reader.n_rows, cells, places, n_sent=rows.end)


def _model_types(names: list[str], named: bool, source: Source) -> list[ColumnType | None]:
    """What the model reads in each column."""
    if (expected := source.expected) is None:
        return [None] * len(names)
    usual: ColumnType | None = None if expected.n_features is None else "number"
    known = expected.known_as(names, named)
    return [None if name == expected.target else expected.types.get(name, usual) for name in known]


def _find_layout(grid: Grid, source: Source) -> _Layout:
    records, options = grid.sample, source.options
    if not records:
        raise no_rows()
    width = usual_width(record.cells for record in records)[0]
    source.check_shape(grid.most_rows(width), width)
    titles = 0 if options.skip_rows is not None else _count_titles(records, width, source)
    skipped = records[titles].line - 1 if options.skip_rows is None else options.skip_rows
    if titles:
        warn_of_titles(skipped, records[0].cells, source)
    first, *body = records[titles:]
    header = source.found.get("header", options.header)
    if header is None:
        header, sure = _is_header(first, body, source)
        if not sure:
            source.notes.add(
                "header-guessed",
                f"Line {first.line} ({listing(first.cells)}) was read as "
                f"{'column names' if header else 'data'}. If it is not, set `header`.",
            )
    source.found |= {"header": header, "skip_rows": skipped}
    if not header:
        start = first.line if titles else (options.skip_rows or 0) + 1
        return _Layout([unnamed(j) for j in range(width)], None, start)
    start, types = first.end, _model_types(first.cells, True, source)
    for _ in range(0 if options.keep_rows else _MOST_DESCRIPTIONS):
        if not body or not _describes(body[0], body[1:], start > first.end, source):
            break
        if is_answerable(body[0].cells, types, source):
            break
        units, *body = body
        start = units.end
        source.notes.add(
            "units-row-skipped",
            f"Line {units.line} ({listing(units.cells)}) looks like units or a second header row, "
            "and was left out. Set `keep_rows=true` if it is data, or `skip_rows` to start there.",
        )
    if not body:
        raise no_rows()
    row_names = _has_row_names(first, body, source)
    given = ["", *first.cells] if row_names else _header_cells(first, body, width)
    return _Layout(_distinct_names(given, source), given, start, start - first.end, row_names)


def _count_titles(records: list[Record], width: int, source: Source) -> int:
    count = 0
    for record in records[:-1]:
        filled = [cell for cell in record.cells if cell]
        comment = filled[0].startswith("#") and len(record.cells) != width
        sparse = 2 * len(filled) <= width and not is_number(filled[0])
        if not (comment or sparse):
            break
        count += 1
    # A line as wide as the table, or with a number, is one of its rows unless a header follows.
    doubtful = [
        i
        for i, record in enumerate(records[:count])
        if len(record.cells) == width
        or (any(map(is_number, record.cells)) and not record.cells[0].startswith("#"))
    ]
    if not doubtful:
        return count
    header, sure = _is_header(records[count], records[count + 1 :], source)
    alone = width > 2 and not any(cell for i in doubtful for cell in records[i].cells[1:])
    return count if header and (sure or alone) else doubtful[0]


def _over_quantities(record: Record, below: list[Record], source: Source) -> list[str]:
    """The record's cells in the columns that otherwise hold mostly numbers or dates."""
    found, marks = [], source.notation.number_marks
    for j, cell in enumerate(record.cells):
        column = [other.cells[j] for other in below[:30] if j < len(other.cells)]
        column = [text for text in column if text not in marks]
        if 2 * sum(map(is_quantity, column)) > len(column):
            found.append(cell)
    return found


def _counts_up(cells: list[str]) -> bool:
    """As years or wavelengths do in a header, or the column numbers that pandas writes."""
    values = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,4}", cell)]
    steps = {b - a for a, b in pairwise(values)}
    if len(values) < len(cells) or len(steps) != 1 or (step := steps.pop()) < 1:
        return False
    if len(values) == 2:
        return step == 1 and 1900 <= values[0] <= 2100
    return (values[0], step) == (0, 1) or values[0] >= 10 * step + 100


def _names_categories(first: Record, body: list[Record]) -> bool:
    """Whether its only words stand over columns of a few repeated values, and are none of them."""
    below = [
        (cell, {record.cells[j] for record in body if j < len(record.cells)})
        for j, cell in enumerate(first.cells)
        if cell and not is_quantity(cell)
    ]
    return bool(below) and all(
        cell not in seen and 2 * len(seen) <= len(body) for cell, seen in below
    )


def _is_header(first: Record, body: list[Record], source: Source) -> tuple[bool, bool]:
    """The verdict, and whether it is beyond reasonable doubt."""
    if source.expected and source.expected.names:
        matched = match_names(source.expected.names, first.cells)
        words = [name for name in matched if not is_number(name)]
        if 2 * len(words) >= min(len(first.cells), len(source.expected.used) + 1):
            return True, True
        if matched.keys() >= set(source.expected.used):
            return True, bool(words)
    tops = [
        cell
        for cell in _over_quantities(first, body, source)
        if cell not in source.notation.number_marks
    ]
    numbers = [cell for cell in tops if is_quantity(cell) or cell.lower().lstrip("+-") == "inf"]
    numeric = set(numbers)
    words = [cell for cell in tops if cell not in numeric]
    if words and not numbers:
        return True, True
    if source.expected and not words:
        # Any word can be read as a text, so a header of other names would pass for a row.
        named_text = (
            source.expected.types
            and {*source.expected.types.values()} == {"text"}
            and not _is_unnamed(source.expected)
        )
        return bool(named_text), True
    if _counts_up(numbers) and not any(_counts_up(r.cells[-len(numbers) :]) for r in body[:5]):
        return True, False
    if len(numbers) > 2 and numbers == [str(j + 1) for j in range(len(numbers))]:
        return False, not body or body[0].cells[0] == str(len(numbers) + 1)  # perhaps their numbers
    if numbers:
        named = len(numbers) == len(_over_quantities(first, body, source)) and _names_categories(
            first, body
        )
        return len(words) >= len(numbers), not (words or named)
    if any(map(is_quantity, first.cells)):
        return False, not body
    return not _recurs(first, body), False


def _is_unnamed(expected: Expected) -> bool:
    return all(position_of(name) is not None for name in expected.used)


def _recurs(record: Record, below: list[Record]) -> bool:
    """Whether one of its values comes again in its column, as names and units do not."""
    return any(a and a == b for r in below for a, b in zip(record.cells, r.cells, strict=False))


def _describes(record: Record, below: list[Record], again: bool, source: Source) -> bool:
    """Whether it is units or the like. `again` says that the row above it was."""
    flags = all(map(_DESCRIPTIONS.fullmatch, record.cells))
    if (
        flags
        and (again or source.found.get("delimiter") == "\t")
        and below
        and not _recurs(record, below)
    ):
        return again or (len(record.cells) > 1 and all(record.cells))
    if source.expected and len(below) < 2:
        return False  # too little to go by, and a row to predict must not vanish
    if _recurs(record, below):
        return False
    tops = _over_quantities(record, below, source)
    words = [cell for cell in tops if cell not in source.notation.number_marks]
    bracketed = any(cell[0] + cell[-1] in ("()", "[]") for cell in words)
    return bool(words) and (len(tops) > 1 or bracketed) and not any(map(is_quantity, words))


def _has_row_names(header: Record, body: list[Record], source: Source) -> bool:
    """R gives the column of its rows' names no cell in the header."""
    names = [record.cells[0] for record in body if len(record.cells) == len(header.cells) + 1]
    if len(set(names)) < len(body) or not any(record.cells[-1] for record in body):
        return False
    counting = len(body) > 1 and names == [str(k + 1) for k in range(len(body))]
    return counting or (
        source.found.get("delimiter") in (" ", "\t")
        and not any("." in n and is_number(n) for n in names)
    )


def _header_cells(header: Record, body: list[Record], width: int) -> list[str]:
    """The header's names, give or take a delimiter that ends only it or only the rows."""
    cells = [re.sub(r"^# ", "", header.cells[0]), *header.cells[1:]]
    if width == len(cells) + 1 and not any(record.cells[-1] for record in body):
        return [*cells, ""]
    if len(cells) < width or any(cells[width:]):
        other = next(record for record in body if len(record.cells) == width)
        raise ragged(other.line, width, len(cells), f"the header on line {header.line} has")
    return cells[:width]


def _distinct_names(given: list[str], source: Source) -> list[str]:
    names: dict[str, None] = {}
    taken, repeats = set(given), Counter[str]()
    for position, cell in enumerate(given):
        name = stem = cell or unnamed(position)
        while name in names or (name != cell and name in taken):
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        if cell and name != cell:
            source.notes.add(
                "repeated-name",
                f"The header repeats {show(cell)}, so column {position + 1} is named {show(name)}.",
            )
        names[name] = None
    return list(names)


def _choose_decimal(grid: Grid, layout: _Layout, numeric: list[bool], source: Source) -> None:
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
    if decimal is None and delimiter != "," and not (decimal := decimal_shown(cells)):
        cells += _cells_with_commas(grid.blocks(layout.first_line, len(layout.names)))
        decimal = decimal_shown(cells)
    if decimal == delimiter == "," and not source.options.decimal:
        doubtful = next(filter(None, map(_unsettled, columns)), None)
    elif decimal is None:
        doubtful = next(filter(has_two_readings, numbers if delimiter == "," else cells), None)
        trained = source.expected.notation.decimal if source.expected and delimiter != "," else None
        european = delimiter == ";" and doubtful is not None and "," in doubtful
        decimal = trained or ("," if european else ".")
        # A point is also what a training file gets that shows no mark at all.
        amount = doubtful and "." in doubtful and not re.fullmatch(r"[-+0-9.]+|.*%", doubtful)
        is_disputed = decimal_shown(cells) == ","
        if trained == "," or not (delimiter == ";" or amount or is_disputed):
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


def _pointed(blocks: Iterator[Block], source: Source) -> Iterator[Block]:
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


def _without_margins(cells: dict[str, Cells], layout: _Layout, source: Source) -> dict[str, Cells]:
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
