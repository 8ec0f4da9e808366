"""The child process that decodes a Parquet file or a workbook into an Arrow file.

It runs as a script and imports nothing of the service, so that it starts quickly. It takes a JSON
request as its argument, and prints what it found as JSON. Judging that is left to the parent.
"""

import json
import re
import sys
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import polars as pl

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
_MICROSECONDS = {"d": 864e8, "h": 36e8, "min": 6e7, "t": 6e7, "s": 1e6, "ms": 1e3, "us": 1}


def decode_parquet(path: str, folder: Path, rows: int, size: int) -> dict[str, Any]:
    """Stops, with no file written, where the table has more than so many rows or bytes."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    n_rows = scan.select(pl.len()).collect().item()
    nested = [name for name, kind in schema.items() if not _is_readable(kind)]
    found = {"rows": n_rows, "columns": len(schema), "size": 8 * n_rows * len(schema)}
    found |= {"durations": [name for name, kind in schema.items() if kind == pl.Duration]}
    if nested or not 0 < n_rows <= rows or found["size"] > size:
        return found | {"nested": nested}
    batches = []
    for batch in scan.collect_batches(chunk_size=16_384):
        # As strings, categories would each be copied for every row.
        coded = (column for column in batch if column.dtype in (pl.Categorical, pl.Enum))
        length = sum(int(column.cat.len_bytes().cast(pl.Int64).sum()) for column in coded)
        if found["size"] + length > size:
            return found | {"size": found["size"] + length}
        batches.append(pl.DataFrame([_simplified(column) for column in batch]))
        for column in batches[-1]:
            if column.dtype == pl.String:
                found["size"] += int(column.str.len_bytes().cast(pl.Int64).sum())
            elif column.dtype == pl.List:
                found["size"] += 8 * int(column.list.len().cast(pl.Int64).sum())
        if found["size"] > size:
            return found
    pl.concat(batches).write_ipc(folder / "table")
    return found


def _is_readable(kind: Any) -> bool:
    if isinstance(kind, pl.Extension):
        kind = kind.ext_storage()
    if isinstance(kind, pl.List | pl.Array):
        return kind.inner.is_numeric()
    return not (kind.is_nested() or kind in (pl.Binary, pl.Object))


def is_whole(kind: Any) -> bool:
    """Databases export their ids as decimals with no places."""
    return bool(kind.is_integer() or (kind == pl.Decimal and kind.scale == 0))


def _simplified(column: pl.Series) -> pl.Series:
    """As whole numbers, float64, booleans, strings or lists of float64."""
    kind = column.dtype
    if isinstance(kind, pl.Extension):
        column = column.ext.storage()
        if kind.ext_name() == "pandas.period":
            column = _period_starts(column, json.loads(kind.ext_metadata() or "")["freq"])
        return _simplified(column)
    if is_whole(kind) or kind == pl.Boolean:
        return column
    if kind.is_numeric() or kind == pl.Null:
        return column.cast(pl.Float64)
    if kind.is_nested():
        return column.cast(pl.List(pl.Float64))
    if kind == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-")):
        column = column.to_physical().cast(
            pl.Datetime(kind.time_unit, "UTC")
        )  # polars has no offsets
    return column.cast(pl.String)


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from the one that holds the start of 1970, or of that fiscal year."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit[0] in "YAQ" or unit in ("M", "ME"):
        months = (
            pl.lit(ordinals) * {"M": 1, "Q": 3}.get(unit[0], 12)
            + _MONTHS.index(anchor or "DEC")
            - 11
        )
        return (
            pl.select(pl.date(1970 + months // 12, 1 + months % 12, 1))
            .to_series()
            .alias(ordinals.name)
        )
    if unit == "W":
        return (7 * ordinals + _WEEKDAYS.index(anchor or "SUN") - 16).cast(pl.Date)
    if unit.lower() not in _MICROSECONDS:
        raise NotImplementedError(f"periods of the frequency {frequency} are not known")
    return (ordinals * int(_MICROSECONDS[unit.lower()])).cast(pl.Datetime("us"))


def decode_sheet(path: str, folder: Path, wanted: str | None) -> dict[str, Any]:
    """The sheet with that name or number, or the first with a table, as text cells."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with open(path, "rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    names = choices = book.sheet_names
    if wanted is not None:
        numbered = [name for number, name in enumerate(names, 1) if str(number) == wanted]
        choices = [wanted] if wanted in names else numbered
    sheets = (
        book.get_sheet_by_name(about.name)
        for about in book.sheets_metadata
        if about.name in choices
        and about.typ == SheetTypeEnum.WorkSheet
        and (wanted or about.visible == SheetVisibleEnum.Visible)
    )
    filled = (sheet for sheet in sheets if sheet.height and sheet.width)
    sheet = next(filled, None)
    if sheet is None:
        return {"names": names, "choices": choices}
    if sheet.width == 1:  # a cover with a few remarks, if a table follows
        sheet = next((other for other in filled if other.width > 1), sheet)
    rows = sheet.to_python(skip_empty_area=False)
    room = len(rows) * len(rows[0])
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if (room := room - len(rows[top + 1 : bottom + 1]) * (left < len(rows[0]))) < 0:
            raise ValueError("corrupt: its merged cells overlap")
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
            row[left] = rows[top][left]
    columns = list(zip(*rows, strict=True))[(sheet.start or (0, 0))[1] :]
    timed = [column for column in columns if timedelta in set(map(type, column))]
    texts = {str(j): list(map(_as_text, column)) for j, column in enumerate(columns)}
    pl.DataFrame(texts).write_ipc(folder / "table")
    durations = [_as_text(next(filter(None, column), "")) for column in timed]
    return {"names": names, "choices": choices, "sheet": sheet.name, "durations": durations}


def _as_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 2**63 else repr(cell)
    if isinstance(cell, datetime | time):  # as a sheet shows them, without the zeros at their end
        return re.sub(r"^(\d\d:\d\d):00$| 00:00:00$", r"\1", str(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _cap_memory(size: int) -> None:
    """To so many bytes more than it has now."""
    if sys.platform == "linux":
        import resource

        pl.Series([1, 0]).to_frame().sort(pl.first())  # starts the threads, whose stacks count
        held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        cap, hard = held + size, resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    asked = json.loads(sys.argv[1])
    _cap_memory(asked["memory"])
    try:
        if asked["format"] == "parquet":
            facts = decode_parquet(
                asked["path"], Path(asked["folder"]), asked["rows"], asked["size"]
            )
        else:
            facts = decode_sheet(asked["path"], Path(asked["folder"]), asked["sheet"])
    except BaseException as error:  # a panic in Rust is no Exception
        facts = {"failure": f"{type(error).__name__}: {error}".replace(asked["path"], "the file")}
    print(json.dumps(facts))
