"""A stored table as CSV or Parquet, a piece at a time."""

import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

import orjson
import polars as pl
from polars.io.plugins import register_io_source

from widemargin.errors import InvalidInput
from widemargin.tables.names import unnamed
from widemargin.tables.series import Series, common_type
from widemargin.tables.storage import StoredColumn, StoredTable

_PIECE_VALUES, _PIECE_ROWS = 1_000_000, 100_000
_MOST_SPARSE_FEATURES = 10_000
_TYPES = {"bool": pl.Boolean, "int": pl.Int64, "float": pl.Float64, "str": pl.String}
_NEGATIVE = r"^-[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)?$"
# A spreadsheet that expects semicolons or tabs starts a cell after each, in spite of our quotes.
_FORMULA = r"""(^|[;\t\r\n])([\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])"""


def csv_text(
    columns: Mapping[str, pl.Series | list[Any]], *, header: bool = True, newline: str = "\n"
) -> str:
    """Every CSV of the service. An apostrophe keeps a spreadsheet from running a text."""
    text = pl.col(pl.String)
    inert = text.str.replace_all(_FORMULA, "$1'$2").str.replace(r"^[\t\r]", "'$0")
    inert = pl.when(text.str.contains(_NEGATIVE)).then(text).otherwise(inert)
    quoted = text.str.replace_all('"', '""').str.replace(r'(?s)^.*[,;"\t\r\n].*$', '"$0"')
    gap = '""' if len(columns) == 1 else ""  # readers skip a blank line
    frames = [pl.DataFrame([[*columns]], orient="row")] * header
    frames.append(pl.DataFrame({str(j): _flat(each) for j, each in enumerate(columns.values())}))
    return "".join(
        frame.with_columns(inert)
        .with_columns(quoted)
        .write_csv(
            include_header=False, quote_style="never", null_value=gap, line_terminator=newline
        )
        for frame in frames
    )


def _flat(values: pl.Series | list[Any]) -> pl.Series:
    if isinstance(values, pl.Series):
        return _flat(values.to_list()) if values.dtype == pl.List else values
    return pl.Series([None if v in (None, "") else _text(v) for v in values], dtype=pl.String)


def _text(value: Any) -> str:
    return orjson.dumps(value).decode() if isinstance(value, bool | list | dict) else str(value)


def check_width(table: StoredTable) -> None:
    if (table.n_sparse or 0) > _MOST_SPARSE_FEATURES:
        raise InvalidInput(
            "too-many-features",
            f"The dataset has {table.n_sparse:,} sparse features, and a file spells out the zeros "
            f"of at most {_MOST_SPARSE_FEATURES:,}. Read its `rows`, which leave them out.",
        )


def as_csv(table: StoredTable) -> Iterator[bytes]:
    for number, piece in enumerate(_pieces(table)):
        yield csv_text(piece, header=number == 0).encode()


def as_parquet(table: StoredTable) -> Iterator[bytes]:
    """By way of a file, since the library writes and does not yield."""
    types = {column.name: column.logical_type for column in table.columns if column.logical_type}

    def typed(piece: dict[str, pl.Series]) -> pl.DataFrame:
        return pl.DataFrame(piece | {name: _restored(piece[name], *types[name]) for name in types})

    schema = typed(_piece(table, 0, 0)).schema
    source = register_io_source(lambda *_: map(typed, _pieces(table)), schema=schema)
    with tempfile.TemporaryFile(prefix="widemargin-") as file:
        source.sink_parquet(file, row_group_size=_height(table))
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")


def _restored(values: pl.Series, name: Any, *details: Any) -> pl.Series:
    """With the type that it had in the Parquet file that was uploaded."""
    kind, texts = getattr(pl, name)(*details), values.cast(pl.String)
    zone = "%:z" if vars(kind).get("time_zone") else ""
    form = {"Date": "%F", "Time": "%T%.f", "Datetime": f"%F %T%.f{zone}"}.get(name)
    return texts.str.strptime(kind, form) if form else texts.cast(kind)


def _height(table: StoredTable) -> int:
    width = (table.n_sparse or 0) + sum(column.length for column in table.columns)
    return min(_PIECE_ROWS, 1 + _PIECE_VALUES // max(1, width))


def _pieces(table: StoredTable) -> Iterator[dict[str, pl.Series]]:
    for start in range(0, max(1, table.n_rows), height := _height(table)):
        yield _piece(table, start, start + height)


def _piece(table: StoredTable, start: int, stop: int) -> dict[str, pl.Series]:
    rows = table.rows(start, stop)
    features = () if rows.sparse is None else rows.sparse.toarray().T
    series = {unnamed(k): pl.Series(each) for k, each in enumerate(features)}
    return series | {each.name: _series(each, rows.cells[each.name]) for each in table.columns}


def _series(column: StoredColumn, cells: Series) -> pl.Series:
    """Its type is that of the whole column, and so the same in every piece."""
    if cells.type == "vector":
        return pl.Series(cells.values(), dtype=pl.List(pl.Float64))
    if cells.codes is None:
        return pl.Series(cells.as_numbers(), nan_to_null=True).cast(_TYPES[cells.value_type])
    kind = column.value_type or common_type(column.levels or [])
    levels = [*map(_text, cells.levels)] if kind == "str" else cells.levels
    known = pl.Series([*levels, None], dtype=_TYPES[kind], strict=kind != "float")
    return known.gather(cells.codes)  # a gap's -1 is the last
