"""The child process that decodes a Parquet file or a workbook into Arrow files.

It runs as a script and imports nothing of the service, so that it starts quickly. It takes a JSON
request as its argument, and prints what it found as JSON. Judging that is left to the parent.
"""

import json
import sys
from pathlib import Path
from typing import Any

import polars as pl

_MEMORY_FLOOR = 2 << 30  # the libraries reserve much that they never touch


def decode_parquet(path: str, folder: Path, rows: int, size: int) -> dict[str, Any]:
    """Stops, with no file written, where the table has more than so many rows or bytes."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    n_rows = scan.select(pl.len()).collect().item()
    nested = [n for n, kind in schema.items() if kind.is_nested() or kind in (pl.Binary, pl.Object)]
    found = {"rows": n_rows, "columns": len(schema), "size": 8 * n_rows * len(schema)}
    if nested or not 0 < n_rows <= rows or found["size"] > size:
        return found | {"nested": nested}
    batches = []
    for batch in scan.collect_batches(chunk_size=16_384):
        batches.append(pl.DataFrame([_simplified(column) for column in batch]))
        texts = [column for column in batches[-1] if column.dtype == pl.String]
        found["size"] += sum(int(text.str.len_bytes().cast(pl.Int64).sum()) for text in texts)
        if found["size"] > size:
            return found
    pl.concat(batches).write_ipc(folder / "table")
    return found


def _simplified(column: pl.Series) -> pl.Series:
    """As integers, float64, booleans or strings."""
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return column
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return column.cast(pl.Float64)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    return column.cast(pl.String)


def decode_sheet(path: str, folder: Path, wanted: str | None) -> dict[str, Any]:
    """The sheet with that name or number, or the first with a table, as text cells."""
    import fastexcel

    book = fastexcel.read_excel(Path(path).read_bytes())
    names = choices = book.sheet_names
    if wanted is not None:
        numbered = [name for number, name in enumerate(names, 1) if str(number) == wanted]
        choices = [wanted] if wanted in names else numbered
    sheets = (book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in choices)
    filled = (s for s in sheets if s.height and s.width and (wanted or s.visible == "visible"))
    sheet = next(filled, None)
    if sheet is None:
        return {"names": names, "choices": choices}
    if sheet.width == 1:  # a cover with a few remarks, if a table follows
        sheet = next((other for other in filled if other.width > 1), sheet)
    # As strings the reader rounds numbers, so their digits come from a second reading.
    exact = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(sheet.to_polars(), exact, strict=True):
        rounded = (number != text.cast(pl.Float64, strict=False)).fill_null(False)
        cells = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
        columns.append(number.cast(pl.String).zip_with(rounded, cells).alias(text.name))
    pl.DataFrame(columns).write_ipc(folder / "table")
    return {"names": names, "choices": choices, "sheet": sheet.name}


def _cap_memory(size: int) -> None:
    if sys.platform == "linux":
        import resource

        cap, hard = _MEMORY_FLOOR + 4 * size, resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    asked = json.loads(sys.argv[1])
    _cap_memory(asked["size"])
    if asked["format"] == "parquet":
        facts = decode_parquet(asked["path"], Path(asked["folder"]), asked["rows"], asked["size"])
    else:
        facts = decode_sheet(asked["path"], Path(asked["folder"]), asked["sheet"])
    print(json.dumps(facts))
