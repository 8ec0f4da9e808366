"""xlsx workbooks. A sheet is read as text cells, so that it has a layout like any CSV file."""

import zipfile
from pathlib import Path

import polars as pl

from app.errors import InvalidInput
from app.tables.context import Context, no_rows
from app.tables.delimited import empty_rows
from app.tables.grid import build_table
from app.tables.isolation import decode
from app.tables.layout import SAMPLE_ROWS, Record, find_layout
from app.tables.limits import Limits
from app.tables.names import counted, listing, show
from app.tables.spelling import decimal_shown, parse_numbers
from app.tables.table import Table
from app.tables.unpacking import chunks, refusing_damage

_CELL_BYTES = 32  # what the reader allocates for each cell of a sheet's bounding box
# A time of day arrives on the day before Excel's first. It is shown without zero seconds.
_TIME_OF_DAY = r"^1899-12-31 (\d\d:\d\d)(?::00|(:\d\d))$"
_REFERENCE = r"""\sr\s*=\s*["'][A-Za-z]+[0-9]+"""


def read_workbook(path: Path, ctx: Context) -> Table:
    with refusing_damage("an xlsx workbook"):
        _check_size(path, ctx.limits)
    frame = _with_points(_read_sheet(path, ctx), ctx)
    frame = frame.select(pl.all().str.replace(_TIME_OF_DAY, "${1}${2}"))
    lines = (~empty_rows(frame)).arg_true() + 1
    lines = lines.filter(lines > (ctx.options.skip_rows or 0))
    records = [
        Record(line, [(cell or "").strip() for cell in frame.row(line - 1)], line + 1)
        for line in lines.head(SAMPLE_ROWS)
    ]
    layout = find_layout(records, ctx)
    lines = lines.filter(lines >= layout.first_line)
    if skipped := lines[-1] - layout.first_line + 1 - len(lines):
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


def _read_sheet(path: Path, ctx: Context) -> pl.DataFrame:
    found, frame = decode(path, ctx)
    names = listing(found["names"])
    if not found["choices"]:
        raise InvalidInput(
            "unknown-sheet", f"There is no sheet {show(ctx.options.sheet)}. Choose from {names}."
        )
    if "sheet" not in found:
        raise no_rows()
    ctx.found["sheet"] = found["sheet"]
    if len(found["choices"]) > 1:
        ctx.warn(
            "sheet-guessed",
            f"Of the sheets {names}, {show(found['sheet'])} was read. `sheet` picks another.",
        )
    return frame


def _with_points(frame: pl.DataFrame, ctx: Context) -> pl.DataFrame:
    """Respell numbers that were typed as text with a decimal comma, like the sheet's real ones."""
    sample = (cell for row in frame.head(SAMPLE_ROWS).rows() for cell in row if "," in (cell or ""))
    if (ctx.options.decimal or decimal_shown(sample)) != ",":
        return frame
    columns = []
    for text in frame:
        doubtful = text.filter(text.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"))
        if len(doubtful):
            ctx.warn(
                "decimal-guessed",
                f"The sheet has decimal commas, yet {show(doubtful[0])} was read with a decimal "
                "point. If that separates thousands, store the cells as numbers instead of text.",
            )
        else:
            numbers = parse_numbers(text.str.strip_chars(), ",")[0]
            respell = (text.str.contains(",") & numbers.is_not_null()).fill_null(False)
            text = numbers.cast(pl.String).zip_with(respell, text).alias(text.name)
        columns.append(text)
    return pl.DataFrame(columns)
