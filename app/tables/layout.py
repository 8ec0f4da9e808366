"""Find the table in the first rows of a sheet or a delimited file: title, header and units."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from app.errors import InvalidInput
from app.tables.context import Context, no_rows
from app.tables.dates import is_date
from app.tables.names import counted, listing, match_names, show, unnamed
from app.tables.spelling import decimal_shown, has_two_readings, is_decorated, is_number

SAMPLE_ROWS = 200
SAMPLE_CELLS = 20_000

LaterCells = Callable[[], list[str]]


@dataclass(frozen=True)
class Record:
    line: int  # where it starts, from 1
    cells: list[str]
    end: int  # the line after it


@dataclass(frozen=True)
class Layout:
    names: list[str]
    blank: list[bool]  # which columns the data gives no name
    header: bool
    first_line: int  # of the data, or of empty rows before it


def usual_width(records: list[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it. In a tie the earlier wins,
    unless it is a lone cell, which may be a title."""
    widths = Counter(len(record.cells) for record in records)
    return max(widths.items(), key=lambda item: (item[1], item[0] > 1), default=(0, 0))


def find_layout(records: list[Record], ctx: Context, later: LaterCells = list) -> Layout:
    """`records` are the first rows that are not empty, after those of the option `skip_rows`.

    `later` finds cells further down that may have a decimal comma.
    """
    if not records:
        raise no_rows()
    width = usual_width(records)[0]
    ctx.limits.check_columns(width)
    titles = 0 if ctx.options.skip_rows is not None else _count_titles(records, width, ctx)
    skipped = records[titles].line - 1 if ctx.options.skip_rows is None else ctx.options.skip_rows
    if titles:
        ctx.warn_of_title(skipped, next(filter(None, records[0].cells)))
    first, *body = records[titles:]
    header = ctx.options.header
    if header is None:
        header, sure = _is_header(first, body, ctx)
        if not sure:
            ctx.warn(
                "header-guessed",
                f"Line {first.line} ({listing(first.cells)}) was read as "
                f"{'column names' if header else 'data'}. If it is not, set `header`.",
            )
    ctx.found |= {"header": header, "skip_rows": skipped}
    if not header:
        _choose_decimal([first, *body], later, ctx)
        start = first.line if titles else (ctx.options.skip_rows or 0) + 1
        return Layout([unnamed(j) for j in range(width)], [True] * width, False, start)
    start = first.end
    if body and not ctx.options.keep_rows and _is_second_header(body[0], body[1:], ctx):
        units, *body = body
        start = units.end
        ctx.warn(
            "units-row-skipped",
            f"Line {units.line} ({listing(units.cells)}) looks like units or a second header row, "
            "and was left out. Set `keep_rows=true` if it is data, or `skip_rows` to start there.",
        )
    if not body:
        raise no_rows()
    _choose_decimal(body, later, ctx)
    given = _header_cells(first, body, width)
    return Layout(_distinct_names(given, ctx), [not name for name in given], True, start)


def _is_quantity(text: str) -> bool:
    return is_number(text) or is_decorated(text) or is_date(text)


def _count_titles(records: list[Record], width: int, ctx: Context) -> int:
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
    header, sure = _is_header(records[count], records[count + 1 :], ctx)
    alone = width > 2 and not any(cell for i in doubtful for cell in records[i].cells[1:])
    return count if header and (sure or alone) else doubtful[0]


def _over_quantities(record: Record, below: list[Record], ctx: Context) -> list[str]:
    """The record's cells in the columns that otherwise hold mostly numbers or dates."""
    found = []
    for j, cell in enumerate(record.cells):
        column = [other.cells[j] for other in below[:30] if j < len(other.cells)]
        column = [text for text in column if text not in ctx.number_marks]
        if 2 * sum(map(_is_quantity, column)) > len(column):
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
        if cell and not _is_quantity(cell)
    ]
    return bool(below) and all(
        cell not in seen and 5 * len(seen) <= len(body) for cell, seen in below
    )


def _is_header(first: Record, body: list[Record], ctx: Context) -> tuple[bool, bool]:
    """The verdict, and whether it is beyond reasonable doubt."""
    if ctx.expected and ctx.expected.names:
        matched = match_names(ctx.expected.names, first.cells)
        words = [name for name in matched if not is_number(name)]
        if 2 * len(words) >= min(len(first.cells), len(ctx.expected.used) + 1):
            return True, True
        if matched.keys() >= set(ctx.expected.used):
            return True, bool(words)
    tops = [cell for cell in _over_quantities(first, body, ctx) if cell not in ctx.number_marks]
    numbers = [cell for cell in tops if _is_quantity(cell) or cell.lower().lstrip("+-") == "inf"]
    words = [cell for cell in tops if cell not in numbers]
    if words and not numbers:
        return True, True
    if ctx.expected and not words:
        return False, True
    if _counts_up(numbers) and not any(_counts_up(r.cells[-len(numbers) :]) for r in body[:5]):
        return True, False
    if numbers:
        named = len(numbers) == len(_over_quantities(first, body, ctx)) and _names_categories(
            first, body
        )
        return len(words) >= len(numbers), not (words or named)
    if any(map(_is_quantity, first.cells)):
        return False, not body
    return not _recurs(first, body), False


def _recurs(record: Record, below: list[Record]) -> bool:
    """Whether one of its values comes again in its column, as names and units do not."""
    return any(a and a == b for r in below for a, b in zip(record.cells, r.cells, strict=False))


def _is_second_header(record: Record, below: list[Record], ctx: Context) -> bool:
    if ctx.expected and len(below) < 2:
        return False  # too little to go by, and a row to predict must not vanish
    if _recurs(record, below):
        return False
    tops = _over_quantities(record, below, ctx)
    words = [cell for cell in tops if cell not in ctx.number_marks]
    bracketed = any(cell[0] + cell[-1] in ("()", "[]") for cell in words)
    return bool(words) and (len(tops) > 1 or bracketed) and not any(map(_is_quantity, words))


def _header_cells(header: Record, body: list[Record], width: int) -> list[str]:
    """The header's names, give or take a delimiter that ends only it or only the rows."""
    cells = [re.sub(r"^# ", "", header.cells[0]), *header.cells[1:]]
    if width == len(cells) + 1 and not any(record.cells[-1] for record in body):
        return [*cells, ""]
    if len(cells) < width or any(cells[width:]):
        other = next(record for record in body if len(record.cells) == width)
        raise ragged(other.line, width, len(cells), f"the header on line {header.line} has")
    return cells[:width]


def ragged(line: int, found: int, width: int, norm: str = "the table has") -> InvalidInput:
    return InvalidInput(
        "ragged-row",
        f"Line {line} has {counted(found, 'value')}, but {norm} {counted(width, 'column')}. Give "
        "every line a value for each column, with quotes around any that holds the delimiter. "
        "If the layout was misjudged, set `delimiter` or `skip_rows`.",
    )


def _distinct_names(given: list[str], ctx: Context) -> list[str]:
    names: dict[str, None] = {}
    taken, repeats = set(given), Counter[str]()
    for position, cell in enumerate(given):
        name = stem = cell or unnamed(position)
        while name in names or (name != cell and name in taken):
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        if cell and name != cell:
            ctx.warn(
                "repeated-name",
                f"The header repeats {show(cell)}, so column {position + 1} is named {show(name)}.",
            )
        names[name] = None
    return list(names)


def _choose_decimal(records: list[Record], later: LaterCells, ctx: Context) -> None:
    delimiter = ctx.found.get("delimiter")
    cells = [cell for record in records for cell in record.cells]
    # A sheet's numbers reach us with a point, whatever the sheet displays.
    decimal = "." if delimiter is None else ctx.options.decimal or decimal_shown(cells)
    if decimal is None and delimiter != ",":
        cells += later()
        decimal = decimal_shown(cells)
    if decimal is None:
        doubtful = next(filter(has_two_readings, cells), None)
        trained = ctx.expected.decimal if ctx.expected and delimiter != "," else None
        european = delimiter == ";" and doubtful is not None and "," in doubtful
        decimal = trained or ("," if european else ".")
        # A point is also what a training file gets that shows no mark at all.
        if doubtful and trained != "," and delimiter == ";":
            ctx.warn(
                "decimal-guessed",
                f"{show(doubtful)} was read with '{decimal}' as its decimal mark. "
                "If that separates thousands, set `decimal` to the other mark.",
            )
    ctx.decimal = ctx.found["decimal"] = decimal
