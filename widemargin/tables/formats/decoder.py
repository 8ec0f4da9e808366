"""The child process that decodes a Parquet file or a workbook into an Arrow file.

It runs as a script and imports nothing of the service, so that it starts quickly. It takes a JSON
request as its argument, and prints what it found as JSON. Judging that is left to the parent.
"""

import json
import posixpath
import re
import sys
from calendar import day_abbr, month_abbr
from contextlib import suppress
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

_MICROSECONDS = {"d": 864e8, "h": 36e8, "min": 6e7, "t": 6e7, "s": 1e6, "ms": 1e3, "us": 1}
_UUID = r"^(.{8})(.{4})(.{4})(.{4})(.{12})$"
# A cell that has a formula and no value. A string, though, may be empty.
_NO_RESULT = re.compile(
    rb'<(\w+:|)c (?=[^<>]*?\br="(\w+)")(?:[^<>]*?(t="str"))?+[^<>]*+>\s*<\1f\b[^<>]*+>'
    rb"(?:[^<]*+</\1f>)?\s*(?(3)|(?:<\1v ?/>|<\1v></\1v>)?)\s*</\1c>"
)


def decode_parquet(path: str, folder: Path, rows: int, size: int) -> dict[str, Any]:
    """Stops, with no file written, where the table has more than so many rows or bytes."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    n_rows = scan.select(pl.len()).collect().item()
    unusable = {name: f"It holds {kind}." for name, kind in schema.items() if _is_unusable(kind)}
    found = {"rows": n_rows, "columns": len(schema), "size": 8 * n_rows * len(schema)}
    found |= {"durations": [name for name, kind in schema.items() if kind == pl.Duration]}
    found |= {"unusable": unusable, "types": {}}
    if len(unusable) == len(schema) or not 0 < n_rows <= rows or found["size"] > size:
        return found
    # INT96, which Spark writes, is read as nanoseconds, and those end in 1677 and 2262.
    ends = pl.selectors.datetime("ns", ["*", None]).to_physical().is_in([-(2**63), 2**63 - 1])
    if far := [each.name for each in scan.select(ends.any()).collect() if each.item()]:
        schema.update({name: pl.Datetime("us", vars(schema[name])["time_zone"]) for name in far})
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False, schema=schema)
    batches, columns = [], []
    for batch in scan.drop(pl.selectors.by_name(unusable)).collect_batches(chunk_size=16_384):
        found["size"] += sum(map(_extra_bytes, batch))
        if found["size"] > size:
            return found
        batches.append(batch)
    for column in pl.concat(batches):
        try:
            plain = _plain(column.alias(""))
            columns.append(_simplified(plain).alias(column.name))
            if (kind := plain.dtype) in (pl.Date, pl.Datetime, pl.Time, pl.Decimal):
                found["types"][column.name] = [type(kind).__name__, *vars(kind).values()]
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError) as error:
            unusable[column.name] = f"It holds {column.dtype}: {str(error).splitlines()[0][:200]}."
    pl.DataFrame(columns).write_ipc(folder / "table")
    return found


def _is_unusable(kind: Any) -> bool:
    """Nested, unless it may be a vector, or a decimal with more digits than polars has."""
    kind = kind.ext_storage() if isinstance(kind, pl.Extension) else kind
    if kind in (pl.List, pl.Array):
        return not kind.inner.is_numeric()
    return bool(kind.is_nested() or vars(kind).get("precision", 0) > 38)


def _extra_bytes(column: pl.Series) -> int:
    """Beyond 8 for each row, once every row has its own copy of its value."""
    column = column.alias("").ext.storage()  # polars takes a name such as ^a$ for a pattern
    if column.dtype in (pl.Categorical, pl.Enum):
        lengths = column.cat.len_bytes()
    elif column.dtype in (pl.String, pl.Binary):
        lengths = column.cast(pl.Binary).bin.size()
    elif column.dtype.is_nested():
        lengths = 8 * (column.list.len() if column.dtype == pl.List else column.arr.len())
    else:
        return 24 * len(column) * column.dtype.is_temporal()
    return int(lengths.cast(pl.Int64).sum())


def _plain(column: pl.Series) -> pl.Series:
    """With a type that polars can work with, which an extension or an offset from UTC is not."""
    kind, column = column.dtype, column.ext.storage()
    if isinstance(kind, pl.Extension) and kind.ext_name() == "pandas.period":
        return _period_starts(column, json.loads(kind.ext_metadata() or "")["freq"])
    if isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-")):
        return column.to_physical().cast(pl.Datetime(kind.time_unit, "UTC"))
    return column


def _simplified(column: pl.Series) -> pl.Series:
    """As numbers, booleans, strings or lists of float64."""
    kind = column.dtype
    if kind.is_numeric() or kind == pl.Boolean:
        return column
    if kind == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if kind == pl.Time:
        return column.dt.to_string("%T%.f")
    if kind == pl.Binary and (column.bin.size() == 16).all():
        with suppress(pl.exceptions.ComputeError):
            return column.cast(pl.String)
        return column.bin.encode("hex").str.replace(_UUID, "$1-$2-$3-$4-$5")
    if kind.is_nested():
        return column.cast(pl.List(pl.Float64))
    return column.cast(pl.Float64 if kind == pl.Null else pl.String)


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from the one that holds the start of 1970, or of that fiscal year."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit[0] in "YAQ" or unit in ("M", "ME"):
        last = [*month_abbr].index(anchor.title() or "Dec")
        months = pl.lit(ordinals) * {"M": 1, "Q": 3}.get(unit[0], 12) + last - 12
        return pl.select(pl.date(1970 + months // 12, 1 + months % 12, 1)).to_series()
    if unit == "W":
        return (7 * ordinals + [*day_abbr].index(anchor.title() or "Sun") - 16).cast(pl.Date)
    if unit.lower() not in _MICROSECONDS:
        raise ValueError(f"periods of the frequency {frequency} are not known")
    return (ordinals * int(_MICROSECONDS[unit.lower()])).cast(pl.Datetime("us"))


def decode_sheet(path: str, folder: Path, wanted: str | None) -> dict[str, Any]:
    """The sheet with that name or number, or the one with the most filled cells, as text cells."""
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
    filled = [sheet for sheet in sheets if sheet.height and sheet.width]
    if not filled:
        return {"names": names, "choices": choices}
    sheet = max(filled, key=_filled_cells) if filled[1:] else filled[0]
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
    found = {"names": names, "choices": choices, "sheet": sheet.name, "durations": durations}
    return found | {"formulas": _empty_formulas(path, sheet.name)}


def _filled_cells(sheet: Any) -> int:
    return sum(len(row) - row.count("") for row in sheet.iter_rows())


def _empty_formulas(path: str, name: str) -> list[str]:
    """The cells, such as B2, whose formula a program wrote and no spreadsheet has calculated."""
    xml = b""
    with ZipFile(path) as archive, suppress(KeyError):  # xlsb and ods have other parts
        book = ElementTree.parse(archive.open("xl/workbook.xml"))
        links = ElementTree.parse(archive.open("xl/_rels/workbook.xml.rels")).getroot()
        own = {each.get("name"): each.attrib for each in book.iterfind(".//{*}sheet")}[name]
        link = {key.rpartition("}")[2]: value for key, value in own.items()}["id"]
        target = {each.get("Id"): each.attrib for each in links}[link]["Target"]
        xml = archive.read(posixpath.join("/xl", target)[1:])
    return [found[2].decode() for found in _NO_RESULT.finditer(xml)] if b"f>" in xml else []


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
        decode: Any = decode_parquet if asked["format"] == "parquet" else decode_sheet
        facts = decode(asked["path"], Path(asked["folder"]), **asked["options"])
    except BaseException as error:  # a panic in Rust is no Exception
        facts = {"failure": f"{type(error).__name__}: {error}".replace(asked["path"], "the file")}
    print(json.dumps(facts))
