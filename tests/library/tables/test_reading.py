import datetime
import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from pydantic import ValidationError

from tests.library.tables.samples import PACKERS, RECORDS, SAVED, parquet, workbook, zipped
from widemargin.errors import InvalidInput, TooLarge
from widemargin.features.reading import Expected
from widemargin.tables import Limits, ReadOptions
from widemargin.tables.formats import delimited


def codes(table):
    return [notice.code for notice in table.warnings]


@pytest.mark.parametrize("way", SAVED)
def test_a_table_is_the_same_however_it_was_saved(read, way):
    table = read(SAVED[way], Limits(rows=5, features=4))
    assert table.records(np.arange(table.n_rows)) == RECORDS
    assert [column.type for column in table.columns] == ["category", "number", "date", "number"]
    assert [type(label) for label in table.values("label")] == [int] * 4


@pytest.mark.parametrize(
    ("way", "code"),
    [
        ("title", "title-skipped"),
        ("empty rows", "empty-rows"),
        ("units", "units-row-skipped"),
        ("totals", "footer-skipped"),
        ("note", "note-skipped"),
        ("thousands", "thousands-separator"),
        ("tabs", "missing-marks"),
        ("Windows-1252", "encoding-guessed"),
    ],
)
def test_what_was_guessed_or_left_out_is_reported(read, way, code):
    assert codes(read(SAVED[way])) == [code]


def test_the_profile_has_gaps_ranges_and_commonest_values(read):
    city, amount, day, _ = read(SAVED["commas"]).columns
    assert (city.distinct, city.commonest[0].value, city.commonest[0].count) == (3, "Zürich", 2)
    assert (amount.missing, amount.min, amount.max) == (1, -0.123456789012, 1234.5)
    assert (day.min, day.max) == ("2023-12-25", "2024-03-04")


@pytest.mark.parametrize(
    ("text", "options", "column", "values"),
    [
        ("a,y\n1,+1\n2,1\n3,1.0\n4,-1\n", {}, "y", [1, 1, 1, -1]),
        ("a,y\n1,007\n2,7\n", {}, "y", ["007", "7"]),
        ("a,y\n1,007\n2,7\n", {"types": ["y:number"]}, "y", [7, 7]),
        ("a,y\n1,9007199254740993\n2,1\n", {}, "y", ["9007199254740993", "1"]),
        ("a,b\n1,2\n3,4\n", {"types": ["b:category"]}, "b", ["2", "4"]),
        ("a,b\n1,-999\n3,4\n", {"missing": ["-999"]}, "b", [None, 4]),
        ("a,b\n1,NA\n3,DE\n", {"usual_missing": False}, "b", ["NA", "DE"]),
        ("a,b\n1,None\n3,Brick\n", {}, "b", ["None", "Brick"]),
        ("a,b\n1,NaN\n3,-\n4,2.5\n", {}, "b", [None, None, 2.5]),
        ("a;b\n1,5;1.234\n2,5;17\n", {}, "b", [1234, 17]),
        ("a;b\n1;1,234\n2;7\n", {"decimal": "."}, "b", [1234, 7]),
        ("1, 2\n3, 4\n", {}, "x2", [2, 4]),
        ("1,5 2\n3,5 4\n", {}, "x1", [1.5, 3.5]),
        ("1,2\n3,4\n", {"header": True}, "2", [4]),
        ("land,2019,2020\nPeru,5,9\nChad,7,3\n", {}, "2020", [9, 3]),
        ("land,2010,2015,2020\nPeru,5,9,1\nChad,7,3,2\n", {}, "2015", [9, 3]),
        ("400,410,420,y\n0.5,0.1,0.3,a\n0.2,0.9,0.4,b\n", {}, "y", ["a", "b"]),
        ("a;b\n" + "1;2\n" * 250 + "1,5;2,375\n", {}, "b", [2.0] * 250 + [2.375]),
        ("a,y\n" + "1,u\n" * 12 + "12,Total\n", {}, "a", [1] * 12),
        ("Heart data\n\n1 1:1\n-1 1:2.5\n", {}, "y", [1, -1]),
        ("Source: a survey\n1 1:1 2:4\n-1 1:2\n", {}, "y", [1, -1]),
        ("y time\n1 10:30\n2 9:15\n", {}, "time", ["10:30", "9:15"]),
        ("9,9\na,b\n1,2\n", {"skip_rows": 1}, "b", [2]),
        ("a~b\n1~2\n", {"delimiter": "~"}, "b", [2]),
        ("a,b\nx,1\ny,2\nTotal,3\n", {"keep_rows": True}, "b", [1, 2, 3]),
        ('a,b\n1,"x\n""y"""\n2,5\'11"\n', {}, "b", ['x\n"y"', "5'11\""]),
        ("city\nNew York\nSan Jose\nOslo\n", {}, "city", ["New York", "San Jose", "Oslo"]),
        ("a,b,y\nforty,,u\n1,2,v\n3,4,u\n", {}, "a", ["forty", 1, 3]),
        ("a,a\n1,2\n", {}, "a_2", [2]),
        ("1,2\n€5,café\n1,2\n1,2\n", {}, "x2", [2, "café", 2, 2]),
        ('{"a": "1.5"}\n{"a": "2"}', {}, "a", ["1.5", "2"]),
    ],
)
def test_values_are_read_as_meant(read, text, options, column, values):
    found = read(text, **options).values(column)
    assert (found, list(map(type, found))) == (values, list(map(type, values)))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("a;b\n1,5;1.234\n2,5;17\n", "thousands-separator"),
        ("a;b\n1;1,234\n2;7\n", "decimal-guessed"),
        ("a,b\n1,01/02/2024\n2,03/04/2024\n", "ambiguous-date"),
        ("a,b\n1,24/01/15\n2,24/02/16\n", "two-digit-year"),
        ("a,b\n1,Yes\n2,yes\n", "similar-values"),
        ("a,b\n1,>50K\n2,>50K.\n", "similar-values"),
        ("a,b\n1,$5\n2,$6\n", "amounts-read"),
        ("a,b\n1,2\n3,1\n1,2\n2,2\n7,7\n", "totals-row"),
        ("a,b\nx,u\ny,v\n", "header-guessed"),
        ("400.5,402.1,label\n" + "0.1,0.2,a\n0.3,0.1,b\n" * 6, "header-guessed"),
        ("a,b\n,\n1,2\n", "empty-rows"),
        ("a,b\n1,2\n,\n", "empty-rows"),
        (",\n1,2\n3,4\n", "empty-rows"),
        ('a\n""\n9\n1\n', "empty-rows"),
        (workbook({"one": [["a", "b"], [], [1, 2]]}), "empty-rows"),
        ("a,b\n" + "1,<0.5\n" * 9 + "1,0.6\n1,0.7\n1,0.9\n1,2\n", "mixed-values"),
        ('{"a": "1.5"}\n{"a": "2"}', "digits-as-text"),
    ],
)
def test_a_doubtful_reading_is_never_silent(read, text, code):
    assert codes(read(text)) == [code]


@pytest.mark.parametrize(
    ("date", "order"),
    [
        ("02/01/1970", "dmy"),
        ("1/2/1970", "mdy"),
        ("02.01.1970", None),
        ("2 Jan 1970", None),
        ("02JAN1970", None),
        ("02JAN70:00:00:00", None),
        ("1970/01/02 1:00:00 AM GMT+1", None),
        ('"January 2, 1970"', None),
        ("1970/01/02 12:00 AM", None),
        ("1970-01-02T01:00:00+01:00", None),
        ("1970-01-02 00:00:00 UTC", None),
        ("01/01/1970 20:30:00 -03:30", "dmy"),
    ],
)
def test_dates_become_days(read, date, order):
    assert read(f"a,d\n1,{date}\n", date_order=order).column("d").numbers.tolist() == [1]


def test_quoted_numbers_are_converted_when_declared(read):
    table = read('{"a": "1.5"}\n{"a": "2"}', types=["a:number"])
    assert table.column("a").numbers.tolist() == [1.5, 2]


def test_blocks_join_up_when_a_word_and_a_line_break_come_late(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 4096)
    rows = [f'{i},{i}.5,"u\nv"' for i in range(5000)]
    rows[4321] = '4321,forty,"u\nv"'
    table = read("a,b,c\n" + "\n".join(rows), delimiter=",")
    assert table.values("a") == list(range(5000))
    assert table.values("b")[4320:4323] == [4320.5, "forty", 4322.5]
    assert set(table.values("c")) == {"u\nv"}
    assert "1 row (4321) read 'forty'" in table.warnings[0].detail
    with pytest.raises(InvalidInput, match="Line 10002 has 2 values"):
        read("a,b,c\n" + "\n".join(rows) + "\n1,2", delimiter=",")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "Line 4 has 2 values"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 values"),
        ("a,b\n1,2,3\n4,5,6\n", "header on line 1 has 2 columns"),
        ("x,1\ny,1,2,3\nz,4,5,6\n", "Line 1 has 2 values"),
        ('a,b\n1,2\n3,"x\n4,5\n', "Line 3 cannot be split"),
        ("2 3\n1 1:1\n-1 1:2\n", "Line 1: '3' is not a feature"),
        ("-1 1:0.5 2:0.25 " * 20, "curl -d"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
        ('{"a": 1}\n\n{"a": NaN}\n', "Line 3, column 7"),
        ('{"X": [[1]], "Y": [1]}', "has 'Y'"),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding=utf-16-le"),
        (SAVED["gzip"][:-9], "cut short"),
        (zipped(a="1", b="2"), "holds 2 files"),
        (parquet(pl.DataFrame({"a": [["u", "v"]]})), "No column can be used, nor 'a'"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)


def test_a_sheets_times_of_day_read_as_they_do_in_csv(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["t", datetime.time(15), datetime.time(9, 5, 30)])
        sheet.write_column("B1", ["v", 1, 2])
    assert read(file.getvalue()).values("t") == ["15:00", "09:05:30"]


def test_a_sheet_is_chosen_by_its_number(read):
    book = workbook({"one": [["a", "b"], [1, 2]], "two": [[], ["x"], ["a", "b"], [3, "4,5"]]})
    assert read(book).warnings[0].detail.startswith("Of the sheets 'one', 'two', 'two' was read")
    assert read(book, sheet="2", skip_rows=2).values("b") == [4.5]
    with pytest.raises(InvalidInput, match="Choose from 'one', 'two'"):
        read(book, sheet="three")


@pytest.mark.parametrize("packer", PACKERS)
def test_the_size_limit_counts_unpacked_bytes(read, packer):
    with pytest.raises(TooLarge, match="WIDEMARGIN_MAX_UPLOAD_BYTES"):
        read(PACKERS[packer](b"1,2\n" * 50_000), Limits(upload_bytes=100_000))


@pytest.mark.parametrize("value", [0, "long " * 1000], ids=["numbers", "texts"])
def test_a_small_parquet_file_of_a_huge_table_is_refused(read, value):
    rows = 1000 if value else 200_000
    with pytest.raises(TooLarge):
        read(parquet(pl.select(a=pl.repeat(value, rows))), Limits(upload_bytes=1_000_000))


def test_a_sheet_with_two_cells_far_apart_is_refused(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("ZZ2000", 1)
    with pytest.raises(TooLarge):
        read(file.getvalue(), Limits(upload_bytes=1_000_000))


@pytest.mark.parametrize("way", ["commas", "JSON Lines", "JSON records", "Parquet"])
def test_row_and_feature_limits_name_their_settings(read, way):
    with pytest.raises(InvalidInput, match="WIDEMARGIN_MAX_ROWS"):
        read(SAVED[way], Limits(rows=3))
    with pytest.raises(InvalidInput, match="WIDEMARGIN_MAX_FEATURES"):
        read(SAVED[way], Limits(features=2))


@pytest.mark.parametrize(
    "options", [{"delimiter": "ab"}, {"encoding": "base64"}, {"types": ["a"]}, {"heder": True}]
)
def test_a_senseless_option_is_refused(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)


@pytest.mark.parametrize("filler", ["\n", " \n", ",\n", '"",""\n\n', ",,\n\n\t\n"])
@pytest.mark.parametrize("count", [1, 3, 400_000])
def test_rows_and_lines_keep_their_numbers_past_a_run_of_empty_ones(read, filler, count):
    text, lines = f'a,b\n1,"u\n\n\nv"\n{filler * count}2,w\n', filler.count("\n") * count
    frame = read(text + "\n" * 5, expected=Expected(("a", "b"), {"a": "number"}))
    assert (frame.places.tolist(), frame.n_sent) == ([0, lines + 1], lines + 2)
    assert frame.cells["b"].values() == ["u\n\n\nv", "w"]
    with pytest.raises(InvalidInput, match=f"Line {lines + 7} has 3 values"):
        read(text + "1,2,3\n3,x\n")


@pytest.mark.parametrize(
    ("start", "filler", "fault"),
    [
        ("[1]\n[2]\n", " \n\n", "[?]"),
        ("@relation r\n@attribute a real\n@data\n", " % c\n\n", "1,2"),
        ("1 1:1\n0 1:2\n", "# comment\n\n", "1 1:x"),
    ],
)
def test_a_fault_has_its_line_past_blank_lines_and_comments(read, start, filler, fault):
    text = start + filler * 500_000
    line = text.count("\n") + 1
    with pytest.raises(InvalidInput, match=rf"Line {line}\b"):
        read(text + fault)
