"""Find the table in the first rows of a sheet or a delimited file: title, header and units."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from widemargin.tables.formats.grid import Record, TextGrid
from widemargin.tables.formats.source import Source, no_rows
from widemargin.tables.guessing.dialect import usual_width, warn_of_titles
from widemargin.tables.guessing.remarks import fits, is_quantity, ragged
from widemargin.tables.names import listing, match_names, show, unnamed
from widemargin.tables.notation import is_number
from widemargin.tables.series import ColumnType

_MOST_DESCRIPTIONS = 3  # rows between the header and the data
# What Orange writes under the header: each column's type, and then its role.
_DESCRIPTIONS = re.compile(r"[cdstmiw]?|continuous|discrete|string|time|class|meta|ignore|weight")
_ORDINAL = re.compile(r"\(?([0-9]{1,4})(?:\.0*|\))?")
_RULE = re.compile(r"[-=_:+\u2013\u2014]*")
_CUT_AT_COMMA = re.compile(r"^\D+,\D|\d,\d")


@dataclass(frozen=True)
class TableLayout:
    names: list[str]
    header: list[str] | None  # as written
    first_line: int  # of the data, or of empty rows before it
    first_place: int = 0  # how many rows under the header come before that line
    row_names: bool = False


def known_types(names: list[str], source: Source) -> list[ColumnType | None]:
    types = source.types or {}
    found = {own: types[name] for name, own in match_names(types, names).items()}
    return [*map(found.get, names)]


def find_layout(grid: TextGrid, source: Source) -> TableLayout:
    records, options = grid.sample, source.options
    if not records:
        raise no_rows()
    width = usual_width(record.cells for record in records)[0]
    source.check_shape(grid.most_rows(width), width)
    titles = count_titles(records, source)
    skipped = records[titles].line - 1 if options.skip_rows is None else options.skip_rows
    if titles:
        warn_of_titles(skipped, records[0].cells, source)
    first, *body = records[titles:]
    has_groups = bool(body) and options.header is not False and _heads_groups(first, body, source)
    header, sure = options.header or has_groups, True
    if options.header is None and not has_groups:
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
        return TableLayout([unnamed(j) for j in range(width)], None, start)
    if has_groups:
        lower, *body = body
        first = first._replace(cells=_merged(first.cells, lower.cells), end=lower.end)
        detail = f"Lines {first.line} and {lower.line} were both read as column names."
        source.notes.add("headers-merged", f"{detail} If the second is data, set `keep_rows=true`.")
    start, types = first.end, known_types(first.cells, source)
    for _ in range(0 if options.keep_rows else _MOST_DESCRIPTIONS):
        if not body or not _describes(body[0], body[1:], start > first.end, source):
            break
        if fits(body[0].cells, types, source):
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
    return TableLayout(_distinct_names(given, source), given, start, start - first.end, row_names)


def most_titles(records: list[Record], source: Source) -> int:
    """How many lines from the top are too empty, or too wide, to be the table's."""
    width = usual_width(record.cells for record in records)[0]
    for count, record in enumerate(records[:-1] if source.options.skip_rows is None else ()):
        filled = [cell for cell in record.cells if cell]
        comment = filled[0].startswith("#") and len(record.cells) != width
        sparse = 2 * len(filled) <= width and not is_number(filled[0])
        if not (comment or sparse or any(record.cells[width:])):
            return count
    return len(records) - 1 if source.options.skip_rows is None else 0


def count_titles(records: list[Record], source: Source) -> int:
    count, width = most_titles(records, source), usual_width(r.cells for r in records)[0]
    if count and _heads_groups(records[count - 1], records[count:], source):
        return count - 1
    # A line as wide as the table, or with a number, is one of its rows unless a header follows.
    doubtful = [
        i
        for i, record in enumerate(records[:count])
        if (len(record.cells) >= width or any(map(is_number, record.cells)))
        and (len(record.cells) == width or not record.cells[0].startswith("#"))
        and record.cells[0] != "sep="
    ]
    if not doubtful:
        return count
    header, sure = _is_header(records[count], records[count + 1 :], source)
    alone = width > 2 and not any(cell for i in doubtful for cell in records[i].cells[1:])
    return count if header and (sure or alone) else doubtful[0]


def _heads_groups(upper: Record, body: list[Record], source: Source) -> bool:
    """Whether a name spans columns that the next line names, as a survey's question does."""
    lower, named = body[0].cells, [j for j, cell in enumerate(upper.cells) if cell]
    if source.options.keep_rows or len(lower) != len(upper.cells) or len(named) < 2:
        return False
    spans = any(j + 1 not in named and all(lower[j : j + 2]) for j in named if j + 1 < len(lower))
    if not spans or any(map(is_quantity, lower)) or body[0].line != upper.end:
        return False
    if any(is_quantity(upper.cells[j]) for j in named if not lower[j]):
        return False  # a row of data, with gaps
    # Alone, the lower line would leave a column with no name, or two with the same.
    lacks_names = not all(lower[j] for j in named) or len({*lower}) < len(lower)
    if 2 * len(named) <= len(lower) and not lacks_names:
        return False  # a title
    return _is_header(body[0], body[1:], source) == (True, True) or not lower[0]


def _merged(upper: list[str], lower: list[str]) -> list[str]:
    names, group = [], ""
    for top, own, after in zip(upper, lower, [*upper[1:], "end"], strict=True):
        group = top or group
        names.append(top if top and (after or not own) else own and f"{group}: {own}".strip(": "))
    return names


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


def _numbers_columns(record: Record, below: list[Record]) -> bool | None:
    """Whether it is 1, 2, 3, ..., give or take a slip or some skipped. None if it may be data."""

    def runs(cells: list[str]) -> bool:
        values = [int(found[1]) for found in map(_ORDINAL.fullmatch, cells) if found]
        steps, n = [b - a for a, b in pairwise(values)], len(values)
        if n < max(3, len(cells) - 2) or min(values[:2]) > 1:
            return False
        in_place = max(sum(v == j + base for j, v in enumerate(values)) for base in (0, 1))
        return in_place >= n - (n > 3) or (n > 4 and 2 * steps.count(1) > n)

    if not runs(record.cells) or any(runs(other.cells) for other in below[:5]):
        return False
    rows = [other.cells for other in below if len(other.cells) == len(record.cells)]
    out_of_place = any(
        _ORDINAL.fullmatch(cell) and not any(map(_ORDINAL.fullmatch, column))
        for cell, *column in zip(record.cells, *rows, strict=True)
    )
    return (len(rows) >= 5 and (out_of_place or len(record.cells) > 7)) or None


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
    if _counts_up(numbers) and not any(_counts_up(r.cells[-len(numbers) :]) for r in body[:5]):
        return True, False
    if (numbering := _numbers_columns(first, body)) is not False:
        return bool(numbering), False
    if numbers:
        named = len(numbers) == len(_over_quantities(first, body, source)) and _names_categories(
            first, body
        )
        return len(words) >= len(numbers), not (words or named)
    if any(map(is_quantity, first.cells)):
        return False, not body
    return not _recurs(first, body), False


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
    if source.widths and len(below) < 2:
        return False  # too little to go by, where a row may be all that was sent
    if all(map(_RULE.fullmatch, record.cells)) or _numbers_columns(record, below):
        return True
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
    if len(body) > 1 and names == [str(k + 1) for k in range(len(body))]:
        return True
    if source.found.get("delimiter") == "," and not all(record.quoted for record in body):
        # A comma inside a value, as in 1,5 or Smith, Ann, also makes one value too many.
        lines = [",".join(record.cells) for record in body]
        has_points = any(re.search(r"\d\.\d", line) for line in lines)
        cuts = [_CUT_AT_COMMA.search(line) for line in lines]
        if all(cuts) and not (has_points and all(cut and cut[0][0].isdigit() for cut in cuts)):
            return False
    return not any("." in name and is_number(name) for name in names)


def _header_cells(header: Record, body: list[Record], width: int) -> list[str]:
    """The header's names, give or take a delimiter that ends only it or only the rows."""
    cells = [re.sub(r"^# ", "", header.cells[0]), *header.cells[1:]]
    if width == len(cells) + 1 and not any(record.cells[-1] for record in body):
        return [*cells, ""]
    if len(cells) < width or any(cells[width:]):
        other = next(record for record in body if len(record.cells) == width)
        cure = " If rows begin with R's row names, start the header with a delimiter."
        norm = f"the header on line {header.line} has"
        raise ragged(other.line, width, len(cells), norm, cure * (width == len(cells) + 1))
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
