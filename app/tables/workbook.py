"""xlsx workbooks. A sheet is read as text cells, so that it has a layout like any CSV file."""

import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from app.errors import InvalidInput
from app.tables.context import Context, no_rows
from app.tables.delimited import empty_rows
from app.tables.grid import build_table
from app.tables.layout import SAMPLE_ROWS, Record, find_layout
from app.tables.limits import Limits
from app.tables.names import counted, listing, show
from app.tables.spelling import decimal_shown, parse_numbers
from app.tables.table import Table
from app.tables.unpacking import chunks, refusing_damage

_CELL_BYTES = 32  # what the reader allocates for each cell of a sheet's bounding box
_REFERENCE = r"""\sr\s*=\s*["'][A-Za-z]+[0-9]+"""


def read_workbook(path: Path, ctx: Context) -> Table:
    with refusing_damage("an xlsx workbook"):
        _check_size(path, ctx.limits)
        frame = _read_sheet(fastexcel.read_excel(path.read_bytes()), ctx)
    lines = (~empty_rows(frame)).arg_true() + 1
    lines = lines.filter(lines > (ctx.options.skip_rows or 0))
    records = [
        Record(line, [(cell or "").strip() for cell in frame.row(line - 1)])
        for line in lines.head(SAMPLE_ROWS)
    ]
    layout = find_layout(records, ctx)
    lines = lines.filter(lines >= layout.first_line)
    if skipped := lines[-1] - lines[0] + 1 - len(lines):
        ctx.warn("empty-rows", f"Skipped {counted(skipped, 'empty row')}.")
    return build_table(lambda: iter([frame[lines - 1]]), layout, len(lines), ctx)


def _check_size(path: Path, limits: Limits) -> None:
    """Count the unpacked bytes, and the cells up to the furthest one: two far apart suffice to
    make the reader allocate gigabytes."""
    size = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            height, width, tail = 0, 0, b""
            with archive.open(member) as source:
                for chunk in chunks(source, limits, size):
                    size += len(chunk)
                    text, tail = (tail + chunk).decode("latin-1"), chunk[-64:]
                    found = pl.Series([text]).str.extract_all(_REFERENCE).explode().drop_nulls()
                    if found.is_empty():
                        continue
                    rows = found.str.extract(r"([0-9]+)$").cast(pl.Int64)
                    letters = found.str.extract(r"([A-Za-z]+)[0-9]").unique()
                    height = max(height, rows.to_numpy().max().item())
                    width = max(width, *map(_column_number, letters))
                    limits.check_bytes(height * width * _CELL_BYTES)


def _column_number(letters: str) -> int:
    return sum((ord(c) - 64) * 26**power for power, c in enumerate(letters.upper()[:-9:-1]))


def _read_sheet(book: fastexcel.ExcelReader, ctx: Context) -> pl.DataFrame:
    names, wanted = book.sheet_names, ctx.options.sheet
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if wanted is not None and wanted not in names and wanted not in numbered:
        raise InvalidInput(
            "unknown-sheet", f"There is no sheet {show(wanted)}. Choose from {listing(names)}."
        )
    choices = names if wanted is None else [wanted if wanted in names else numbered[wanted]]
    sheets = (book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in choices)
    filled = (s for s in sheets if s.height and s.width and (wanted or s.visible == "visible"))
    sheet = next(filled, None)
    if sheet is not None and sheet.width == 1:  # a cover with a few remarks, if a table follows
        sheet = next((other for other in filled if other.width > 1), sheet)
    if sheet is None:
        raise no_rows()
    ctx.found["sheet"] = sheet.name
    if len(choices) > 1:
        ctx.warn(
            "sheet-guessed",
            f"Of the sheets {listing(names)}, {show(sheet.name)} was read. `sheet` picks another.",
        )
    # As strings the reader rounds numbers, so their digits come from a second reading.
    exact = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(sheet.to_polars(), exact, strict=True):
        is_number = number.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
        rounded = is_number & (number != text.cast(pl.Float64, strict=False))
        text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
        text = number.cast(pl.String).zip_with(rounded, text).alias(text.name)
        columns.append(_with_points(text, ctx))
    return pl.DataFrame(columns)


def _with_points(text: pl.Series, ctx: Context) -> pl.Series:
    """Respell numbers that were typed as text with a decimal comma, like the sheet's real ones."""
    commas = text.str.contains(",", literal=True).fill_null(False)
    if (ctx.options.decimal or decimal_shown(text.filter(commas).head(SAMPLE_ROWS))) != ",":
        return text
    if text.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$").any():
        return text  # 1.234 could be of either kind, so the column is reported as it stands
    numbers = parse_numbers(text.str.strip_chars(), ",")[0]
    return numbers.cast(pl.String).zip_with(commas & numbers.is_not_null(), text)
