"""What values mean: units, dates, vectors, declared types, and columns that cannot be used."""

import io
import re
import uuid
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from tests.library.tables.samples import parquet, zipped
from tests.library.tables.test_storage_and_damage import stored
from tests.shared import shared
from widemargin.errors import InvalidInput
from widemargin.features import Recipe, fit_recipe, select
from widemargin.tables import load_table
from widemargin.tables.joining import joined


def sample(name):
    return shared(f"inputs/{name}").read_bytes()


def column(*values):
    return "v,y\n" + "".join(f'"{value}",{k % 2}\n' for k, value in enumerate(values))


def codes(table):
    return [notice.code for notice in table.warnings]


def recipe_of(table, target="y"):
    return fit_recipe(table, select(table, task="classification", target=target))


def features(read, recipe, content):
    X = recipe.apply(read(content, expected=recipe.expected, header=True))[0]
    return (X if isinstance(X, np.ndarray) else X.toarray()).tolist()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("units.csv", {"weight": [50, 55, 60, 80, 85, 90] * 3}),
        ("cr-dr.csv", {"amount": [-5, 2000, -12.4, 310.75]}),
        ("statistics-marks.csv", {"gdp": [1.5, None, 2.5, 3.5, 0.5, 4.5]}),
        ("statistics-marks.csv", {"rate": [None, 4, 3.1, 2.2, 6.4, 1.9]}),
        ("bytes-strings.parquet", {"y": ["yes", "no"]}),
    ],
)
def test_a_sample_has_its_values(read, name, expected):
    table = read(sample(name))
    assert {name: table.values(name) for name in expected} == expected
    assert not any(cells.problem for cells in table.cells.values())


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["50kg", "7.5 kg", "0", ".."], [50, 7.5, 0, None]),
        (["kg 50", "kg 1,200.5"], [50, 1200.5]),
        (["Rs. 50", "Rs. 1,20,000"], [50, 120_000]),
        (["-3°C", "21.5 °C"], [-3, 21.5]),
        (["1 year", "2 years"], [1, 2]),
        (["80 m²", "120 m2"], None),
        (["80 m2", "120 m2"], [80, 120]),
        (["60 km/h", "90km/h"], [60, 90]),
        (["800 sq ft", "1,200 sq ft"], [800, 1200]),
        (["1,5 kg", "1.250,5 kg"], [1.5, 1250.5]),
        (["$5.00 DR", "$7.00CR", "DR $1.00"], [-5, 7, -1]),
        (["5.00 CR", "7.00", "8.00 CR", "9.00 CR"], None),
        (["50 kg", "110 lb", "60 kg"], None),
        (["1 week", "2 weeks", "1 month"], None),
        (["3A", "12A"], None),
        (["4th", "5th"], None),
        (["5k", "12k"], None),
        (["Store 1", "Store 12"], None),
        (["Q1", "Q2"], None),
    ],
    ids=str,
)
def test_only_a_unit_that_the_column_shares_is_dropped(read, texts, numbers):
    assert read(column(*texts), header=True).values("v") == (numbers or texts)


def test_mixed_units_are_pointed_out_and_never_one_number(read):
    assert "mixed-units" in codes(read(column("50 kg", "110 lb", "60 kg")))
    assert "mixed-units" in codes(read(column("50 kg", "heavy", "60 kg")))
    table = read(column(*(f"{k} kg" for k in range(40, 70)), "110 lb", "80"))
    assert "'110 lb' is not a number" in table.column("v").problem
    assert np.isnan(table.column("v").numbers).tolist() == [False] * 30 + [True] * 2
    both = joined({unit: read(column(f"1 {unit}", f"2 {unit}")) for unit in ("kg", "lb")})
    assert re.search("in 'kg' .* in 'lb'", both.column("v").problem)


@pytest.mark.parametrize(
    ("trained", "other"), [("{} kg", "{} lb"), ("{}", "{} kg"), ("${}", "€{}"), ("{} kg", "${}")]
)
def test_a_model_takes_its_own_unit_or_none(read, trained, other):
    recipe = recipe_of(load_table(stored(read(column(*map(trained.format, (5, 6)))))))
    recipe = Recipe.model_validate_json(recipe.model_dump_json())
    assert features(read, recipe, column(trained.format(7), "8")) == [[7], [8]]
    with pytest.raises(InvalidInput, match=r"Row 1, column 'v': the value is in .* in training"):
        features(read, recipe, column("8", other.format(7)))
    with pytest.raises(InvalidInput, match=r"Row 0, column 'v': the value is in .* in training"):
        recipe.apply(read(column(*map(other.format, (7, 8)))))


@pytest.mark.parametrize("name", ["vectors.csv", "vectors-np.csv"])
def test_lists_in_a_csv_file_are_vectors(read, name):
    table = read(sample(name))
    assert table.values("emb")[:2] == [[-0.36, 0.16, 0.31], [0.8, -0.84, 0.04]]
    assert features(read, recipe_of(table), sample(name))[1] == [0.8, -0.84, 0.04]


def test_printed_arrays_are_vectors_and_bins_or_ragged_lists_are_not(read):
    printed = column("array([1., 2.], dtype=float32)", "NA", "tensor([3, 4])")
    assert read(printed).values("v") == [[1, 2], None, [3, 4]]
    assert read(column(*["[0, 10]", "[10, 20]"] * 3)).column("v").type == "category"
    ragged = read(column("[1, 2]", "[1, 2, 3]"))
    assert ragged.values("v") == ["[1, 2]", "[1, 2, 3]"]
    assert "vectors-as-text" in codes(ragged)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        *((month, "2024-03-01") for month in ("2024-03", "2024/03", "2024M03", "03/2024")),
        *((month, "2024-03-01") for month in ("Mar 2024", "March 2024", "MAR-2024")),
        ("Sat, 13 Jan 2024 10:00:00 +0200", "2024-01-13T08"),
        ("Sat, 13 Jan 2024 10:00:00 -0800 (PST)", "2024-01-13T18"),
        ("Saturday, January 13, 2024", "2024-01-13"),
        ("Sat Jan  6 10:00:00 2024", "2024-01-06T10"),
        ("Sat Jan 13 10:00:00 +0100 2024", "2024-01-13T09"),
        ("Jan\u00a013, 2024 3:00\u202fPM", "2024-01-13T15"),
        ("9999-12-31", "9999-12-31"),
        ("0001-01-01 00:00:00+01:00", "0000-12-31T23"),
    ],
)
def test_a_date_is_read(read, text, moment):
    days = np.datetime64(moment, "h").astype(float) / 24
    assert read(column(text, text)).column("v").numbers.tolist() == pytest.approx([days] * 2)


def test_months_are_dates_and_seasons_or_names_of_columns_are_not(read):
    assert [each.type for each in read(sample("months.csv")).columns[:2]] == ["date", "date"]
    assert read(column("2009-10", "2010-11", "2012-13")).column("v").type == "category"
    assert [*read("shop,2024-01,Feb 2024\na,1,2\nb,3,4\n").cells] == ["shop", "2024-01", "Feb 2024"]


def test_far_dates_in_parquet_keep_their_year(read):
    assert read(sample("spark-9999.parquet")).column("valid_to").numbers[1] == 2_932_896
    days = pl.DataFrame({"far": [0, 3_000_000], "endless": [0, 2**31 - 1]}).cast(pl.Date)
    table = read(parquet(days))
    assert table.values("far") == ["1970-01-01", "+10183-09-21"]
    assert "'endless' cannot be used" in table.warnings[0].detail


@pytest.mark.parametrize("name", ["tags.parquet", "meta.jsonl"])
def test_a_nested_column_is_left_out_and_later_ignored(read, name):
    table = read(sample(name))
    assert ([*table.cells], table.n_rows, codes(table)) == (["a", "y"], 2, ["column-skipped"])
    assert features(read, recipe_of(table), sample(name)) == [[1], [-1]]


def periods(frequency):
    kind = pl.Extension("pandas.period", pl.Int64, f'{{"freq": "{frequency}"}}')
    return pl.Series([1, 2]).ext.to(kind)


@pytest.mark.parametrize(
    "content",
    [
        *(
            parquet(pl.DataFrame({"v": values, "y": [0, 1]}))
            for values in (
                [{"a": 1}, {"a": 2}],
                [b"\xff\xd8", b"ok"],
                [[1.0], [1.0, 2.0]],
                [[1.0, np.inf], [1.0, 2.0]],
                [[[1.0]], [[2.0]]],
                periods("B"),
            )
        ),
        b'{"v": [1, 2], "y": 0}\n{"v": [1], "y": 1}',
        b'{"v": [1, 2], "y": 0}\n{"v": [1, true], "y": 1}',
        b'{"v": 1, "y": 0}\n{"v": {"a": 1}, "y": 1}',
        b"@relation r\n@attribute v relational\n@attribute y real\n@end v\n@attribute y real\n"
        b'@data\n"1\\n2",0\n"3",1\n',
    ],
    ids=range(10),
)
def test_a_column_that_cannot_be_used_refuses_no_file(read, content):
    table = read(content)
    assert table.records(np.arange(2)) == [{"y": 0}, {"y": 1}]
    assert codes(table) == ["column-skipped"]


def test_an_unnamed_column_that_cannot_be_used_keeps_its_place(read):
    table = read('[[{"a": 1}, 5], [{"a": 2}, 6]]')
    assert (table.values("x1"), table.values("x2")) == ([None, None], [5, 6])


@pytest.mark.parametrize(
    "content",
    [
        "v,y\n1.5,0\n-inf,1\n2,0\n",
        parquet(pl.DataFrame({"v": [1.5, -np.inf, 2], "y": [0, 1, 0]})),
        "@relation r\n@attribute v real\n@attribute y real\n@data\n1.5,0\n-Infinity,1\n2,0\n",
    ],
    ids=["csv", "parquet", "arff"],
)
def test_infinity_is_a_stray_value(read, content):
    table = load_table(stored(read(content)))
    assert table.values("v") == [1.5, "-inf", 2]
    assert table.column("v").problem.startswith("Row 1, column 'v': '-inf' is not a number")
    assert read(content, missing=["-inf"]).values("v") == [1.5, None, 2]


@pytest.mark.parametrize("word", ["inf", "-Inf", "Infinity"])
def test_many_infinities_do_not_make_numbers_a_category(read, word):
    table = read("v,w\n0.5,sup\n1,sup\n" + f"{word},{word}\n" * 4)
    assert table.column("v").problem.startswith(f"Row 2, column 'v': '{word}' is not a number")
    assert table.column("w").type == "category"


def test_uuids_in_parquet_are_text(read):
    ids = [uuid.UUID(int=2**127 + k) for k in range(30)]
    table = read(parquet(pl.DataFrame({"id": [None, *(each.bytes for each in ids)]})))
    assert (table.column("id").type, table.values("id")) == ("text", [None, *map(str, ids)])


@pytest.mark.parametrize(
    ("declared", "written", "kind", "values"),
    [
        ("STRING", ["1.10", "NA", "?", "'?'"], "text", ["1.10", "NA", None, "?"]),
        ("string", ["2024-01-31", "2024-02-01"], "text", ["2024-01-31", "2024-02-01"]),
        ("Integer [0,9]", ["007", "1"], "number", [7, 1]),
        ("Real", ["1", "a", "b", "c"], "number", [1, "a", "b", "c"]),
        ("{NA, 1.10}", ["NA", "1.10"], "category", ["NA", "1.10"]),
        ("DATE", ["2024-01-31T10:00:00"], "date", ["2024-01-31T10:00:00"]),
        ("date yyyy", ["1999"], "date", ["1999-01-01"]),
        ("date yyMMdd", ["241112", "650102"], "date", ["2024-11-12", "1965-01-02"]),
        ("date M/d/yy", ["1/2/24", "1/2/2024"], "date", ["2024-01-02"] * 2),
        ("date yyyy-DDD", ["2024-060"], "date", ["2024-02-29"]),
        (
            "date \"EEEE, MMMM d, ''yy 'at' h:mm a\"",
            ['"Sat, Jan 13, \'24 at 3:05 PM"', '"Sunday, January 14, \'24 at 12:00 AM"'],
            "date",
            ["2024-01-13 15:05:00", "2024-01-14"],
        ),
        (
            "date \"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\"",
            ["2024-01-13T10:00:00.250+02:00"],
            "date",
            ["2024-01-13 10:00:00.250000+02:00"],
        ),
    ],
)
def test_arff_columns_have_their_declared_types(read, declared, written, kind, values):
    table = read(f"@relation r\n@attribute v {declared}\n@data\n" + "\n".join(written))
    assert (table.column("v").type, table.values("v")) == (kind, values)


def test_an_arff_date_is_never_read_by_another_pattern(read):
    table = read("@relation r\n@attribute v date dd/MM/yyyy\n@data\n02/01/2024\n01/13/2024")
    assert "Row 1, column 'v': '01/13/2024 (not dd/MM/yyyy)'" in table.column("v").problem


def test_the_sheet_with_the_most_cells_is_read(read):
    book = sample("dictionary-first.xlsx")
    assert (read(book).recognised.sheet, read(book).n_rows) == ("Data", 200)
    assert read(book, sheet="Dictionary").recognised.sheet == "Dictionary"


@pytest.mark.parametrize(
    ("cell", "reported"),
    [
        (b'<c r="B3"><f>A3*2</f></c>', True),
        (b'<c r="B3"><f>A3*2</f><v></v></c>', True),
        (b'<c s="0" r="B3" t="n"><f>A3*2</f><v /></c>', True),
        (b'<c r="B3" t="str"><f>A3*2</f></c>', True),
        (b'<c r="B3" t="str"><f>""</f><v></v></c>', False),
        (b'<c r="B3"><f>A3*2</f><v>4</v></c>', False),
    ],
)
def test_a_formula_with_no_stored_value_is_reported(read, cell, reported):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name in ("other", "own"):
            sheet = book.add_worksheet(name)
            sheet.write_column("A1", ["a", 1, 2])
            sheet.write_column("B1", ["b", 2, 9999])
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    own = "xl/worksheets/sheet2.xml"
    parts[own] = parts[own].replace(b'<c r="B3"><v>9999</v></c>', cell)
    warnings = read(zipped(**parts), sheet="own").warnings
    assert [(each.code, "'B3'" in each.detail) for each in warnings] == [
        ("formulas-empty", True)
    ] * reported
    assert not read(zipped(**parts), sheet="other").warnings


@pytest.mark.parametrize("types", [["text:text"], ["text:category"]])
def test_turkish_capitals_match_except_in_older_models(read, types):
    recipe = recipe_of(read(sample("turkish.csv"), types=types), "label")
    asked = "text\nçay ılık\nÇAY ILIK\nçay nefis\nÇAY NEFİS\n"
    small, capital, dotted, dotted_capital = features(read, recipe, asked)
    assert (capital, dotted_capital) == (small, dotted)
    older = recipe.model_dump()
    del older["inputs"][0]["merges_i"]
    *_, dotted_before, dotted_capital = features(read, Recipe.model_validate(older), asked)
    assert dotted_capital != dotted_before == dotted
