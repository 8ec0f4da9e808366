"""What the service writes: CSV that no spreadsheet runs, and Parquet with its own types."""

import csv
import io
from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.library.tables.samples import parquet
from tests.library.tables.test_storage_and_damage import stored
from widemargin.tables import StoredTable
from widemargin.tables.names import fold
from widemargin.tables.writing import as_csv, as_parquet, csv_text

FORMULAS = ["=1+1", " @a", "-1+1", "\t1", "a;=1+1", "a\t+1", "a; -b", 'a;"=1', "a\n=1", "a;=1;=2"]
FORMULAS += [f"{start}{sign}1" for start in ("", "a;") for sign in "\uff1d\uff0b\uff0d\uff20"]
HARMLESS = ["-5", "-1.5e-07", "-1.200,50", "a-b", "a;b", "a\tb", 'say "hi"', "a,=b", "it's"]


def downloaded(write, table):
    content = stored(table)
    return b"".join(write(StoredTable(lambda start, stop: content[start:stop], len(content))))


def cells(text, delimiter=","):
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    return [cell for row in rows for cell in row]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("text", FORMULAS)
def test_no_cell_is_a_formula_whichever_delimiter_is_expected(text, delimiter):
    for cell in cells(csv_text({"n": [1], text: [text]}), delimiter):
        assert not cell.lstrip(' "').startswith((*"=+-@\uff1d\uff0b\uff0d\uff20", "\t"))


def test_a_model_reads_an_escaped_category_back():
    texts = [text for text in FORMULAS if text != "\t1"]
    assert [*map(fold, cells(csv_text({"v": texts}, header=False)))] == [*map(fold, texts)]


def test_other_values_are_written_as_they_are():
    assert cells(csv_text({"v": [*HARMLESS, None, -2.5, True]})) == [
        "v",
        *HARMLESS,
        *["", "-2.5", "true"],
    ]
    assert csv_text({"a": ["x;y", None], "b": [None, "x\ty"]}) == 'a,b\n"x;y",\n,"x\ty"\n'


def test_a_download_is_written_like_a_reply(read):
    columns = {"^a;=b$": [*FORMULAS, *HARMLESS], "n": [-1.5] * len(FORMULAS + HARMLESS)}
    assert downloaded(as_csv, read(parquet(pl.DataFrame(columns)))).decode() == csv_text(columns)


def test_parquet_keeps_dates_times_and_decimals(read):
    moments = pl.Series([datetime(2024, 7, 1, 2, 3, 4, 5000), None, datetime(1999, 1, 1)])
    frame = pl.DataFrame(
        {
            "day": [date(2024, 1, 31), None, date(9999, 12, 31)],
            "time": [time(1, 2, 3, 500), None, time(0)],
            "naive": moments.dt.cast_time_unit("ms"),
            "fine": moments.dt.cast_time_unit("ns").dt.offset_by("7ns"),
            "zoned": moments.dt.replace_time_zone("Europe/Paris"),
            "price": pl.Series(
                [Decimal("1000.10"), None, Decimal("-0.29")], dtype=pl.Decimal(9, 2)
            ),
            "tiny": pl.Series([Decimal("0.1"), None, Decimal("1e-18")], dtype=pl.Decimal(38, 18)),
            "long": [Decimal("1234567890123456.789"), None, Decimal(1)],
            "id": [Decimal(10**20 + 1), None, Decimal(7)],
            "count": [Decimal(3), None, Decimal(7)],
            "never": pl.Series([None] * 3, dtype=pl.Date),
        }
    )
    table = read(parquet(frame))
    assert table.values("price") == [1000.1, None, -0.29]
    assert table.column("long").numbers[2] == 1
    assert_frame_equal(pl.read_parquet(downloaded(as_parquet, table)), frame, check_exact=True)
