"""Files as people have them: those in the shared inputs, and others of each kind."""

import datetime
import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from tests.library.tables.samples import SAVED, parquet
from tests.library.tables.test_storage_and_damage import everything, stored
from tests.shared import shared
from widemargin.errors import InvalidInput
from widemargin.tables import load_table

ARFF = """% a comment
@RELATION 'my pets'
@attribute 'age in years' REAL
@attribute pet {dog, 'big cat', NA}
@attribute born date "yyyy-MM-dd"
@DATA
"""


@pytest.mark.parametrize(
    ("content", "options", "columns", "code"),
    [
        ("sentinel.csv", {"missing": ["-200"]}, {"v": [1.5, None, None, 2.5]}, None),
        (b"v;y\n-9,90;a\n$2;b\n", {"missing": ["-9,9"]}, {"v": [None, 2]}, None),
        (b'{"v": -200.0}\n{"v": 3}', {"missing": ["-200"]}, {"v": [None, 3]}, None),
        ("number-header.tsv", {}, {}, "header-guessed"),
        ("number-header.tsv", {"header": True}, {"4": [0, 1, 0, 1]}, None),
        ("labels-1.10.csv", {}, {}, "merged-spellings"),
        (b"x,y\n" + b"0,2.5\n" * 300 + b"1,2.50\n", {}, {}, "merged-spellings"),
        (
            "labels-1.10.csv",
            {"types": ["y:category"]},
            {"y": ["1.1"] * 2 + ["1.10"] * 2 + ["1.2"] * 2},
            None,
        ),
        ("pandas-index.csv", {}, {}, "index-column"),
        (b"Unnamed: 0,x\n7,1\n3,2\n", {}, {}, "index-column"),
        ("subtotals.csv", {}, {"units": [5, 7, 4, 9]}, "subtotals-skipped"),
        (
            b"a,v\nx,$1\ny,$2\nSubtotal,$3\nx,$4\ny,$4\nSubtotal,$8\n",
            {},
            {"v": [1, 2, 4, 4]},
            "subtotals-skipped",
        ),
        ("shop-named-total.csv", {}, {"units": [1, 5, 2, 2, 6, 3, 1]}, None),
        ("orange.tab", {}, {"kind": list("pqpqpq"), "b": [0, 1, 2] * 2}, "units-row-skipped"),
        (
            b"a\tb\ndiscrete\tdiscrete\n\tclass\nx\tu\ny\tv\n",
            {},
            {"b": ["u", "v"]},
            "units-row-skipped",
        ),
        ("header-again.csv", {}, {"t": [29, 31, 26, 32, 25]}, "repeated-header"),
        ("a,b\n1,2\n\ufeffA,B\n3,4\n".encode(), {}, {"a": [1, 3]}, "repeated-header"),
        ("merged-down.xlsx", {}, {"site": list("NNSS")}, None),
        ("durations.xlsx", {}, {"took": [7200, 108_000, 18_000, 183_600]}, "durations-read"),
        (
            "money.csv",
            {},
            {"price": [1200.5, 80, 950, 60.25], "rate": [0.05, 0.125, 0.06, 0.11]},
            "amounts-read",
        ),
        (
            b"v,y\n(5.00),a\n $- ,b\n$ (1.50),a\n-$2,b\n3-,a\n",
            {},
            {"v": [-5, 0, -1.5, -2, -3]},
            "amounts-read",
        ),
        (
            "v;w\n1.200,50 €;12,3 %\n3 €;1%\n".encode(),
            {},
            {"v": [1200.5, 3], "w": [0.123, 0.01]},
            None,
        ),
        ("v,y\n$5,a\n€5,b\n".encode(), {}, {}, "mixed-units"),
        (b"v,y\n5%,a\n6,b\n", {}, {}, "mixed-units"),
        ("v,y\n１２．５,a\n－３,b\n10²,a\n".encode(), {}, {"v": [12.5, -3, "10²"]}, "stray-values"),
        (
            "r-rownames.txt",
            {},
            {"a": [0.5, 1.5, 0.7], "b": [3, 4, 2], "y": list("pqp")},
            "index-skipped",
        ),
        (b"mpg\tcyl\nMazda RX4\t21\t6\nValiant\t18\t6\n", {}, {"mpg": [21, 18]}, "index-skipped"),
        ("quote.tsv", {}, {"x2": ["see you", '"Free" entry today', "ok"]}, "quotes-guessed"),
        (b'y\tt\na\t"open\nb\tplain\nc\tshut"\n', {}, {"y": list("abc")}, "quotes-guessed"),
        (b'y\tt\n1\t"two\nlines"\n2\t"a ""b"""\n', {}, {"t": ["two\nlines", 'a "b"']}, None),
        (b'y,t\n1,"a" b\n', {"quotes": False}, {"t": ['"a" b']}, None),
        (
            "spaces-tab.data",
            {},
            {"cyl": [8, 4, 6], "name": ["big car", "small car", "mid car"]},
            None,
        ),
        (b'18.0   8\t"big car"\n31.0   4\t"small car"\n', {}, {"x2": [8, 4]}, None),
        (b"a\tb\n1 234\tx\n2 345\ty\n", {}, {"a": [1234, 2345]}, None),
        ("pets.arff", {}, {"age": [20, 22, 40, 44], "pet": ["cat", "cat", "dog", "dog"]}, None),
        (
            f"{ARFF}1.5, 'big cat', 2024-01-31 % a cat\n?,NA,?\n".encode(),
            {},
            {"age in years": [1.5, None], "pet": ["big cat", "NA"]},
            None,
        ),
        (
            f"{ARFF}{{0 2, 1 'big cat'}}\n{{}}\n".encode(),
            {},
            {"age in years": [2, 0], "pet": ["big cat", "dog"]},
            None,
        ),
        (
            b"@relation r\n@attribute d date 'yyyyddMM'\n@data\n20240302\n",
            {},
            {"d": ["2024-02-03"]},
            None,
        ),
        (b"450\t520\tkind\n" + b"1\t2\ta\n3\t4\tb\n" * 2, {}, {}, "header-guessed"),
        (b"p;y\n12,50 kr;a\n1 200,00 kr;b\n", {}, {"p": [12.5, 1200]}, "amounts-read"),
        ("p,y\n€1.200,a\n€80,b\n".encode(), {}, {}, "decimal-guessed"),
        (
            b"a,on,v,y\nu,0,5,p\nv,0,6,q\nw,1,7,q\nTotal,1,4,p\nw,0,2,q\n",
            {},
            {"v": [5, 6, 7, 4, 2]},
            None,
        ),
        ("k,y\n１,a\n２,b\n".encode(), {}, {"k": ["１", "２"]}, "digits-as-text"),
        (b'y\tt\n0\t"a\nb\tc"\n1\t"say ""hi"""\n', {}, {"t": ["a\nb\tc", 'say "hi"']}, None),
        ("chinese-excel.csv", {}, {"类别": ["好评", "差评"] * 3}, "encoding-guessed"),
        (
            "город;цена\nМосква;1\nКазань;2\n".encode("cp1251"),
            {},
            {"цена": [1, 2]},
            "encoding-guessed",
        ),
        ("都市,値段\n東京,1\n大阪,2\nさっぽろ,3\n".encode("cp932"), {}, {"値段": [1, 2, 3]}, None),
        ("a,y\nAções,£5\nOrléans,£6\n".encode("cp1252"), {}, {"a": ["Ações", "Orléans"]}, None),
        (("城市,金额,类别\n" + "1,0.5,2\n" * 900).encode("gbk"), {}, {"类别": [2] * 900}, None),
        (
            "vectors.jsonl",
            {},
            {"embedding": [[0.1, 0.9, 0.2], [0.8, 0.1, 0.3], [0.2, 0.7, 0.1], [0.9, 0.2, 0.4]]},
            None,
        ),
        (b'v,y\n"[1, 2]",a\n,b\n', {"types": ["v:vector"]}, {"v": [[1, 2], None]}, None),
        (
            parquet(pl.DataFrame({"v": [[1, 2], None, [3, 4]]})),
            {},
            {"v": [[1, 2], None, [3, 4]]},
            None,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_read_as_meant(read, content, options, columns, code):
    table = read(
        shared(f"inputs/{content}").read_bytes() if isinstance(content, str) else content, **options
    )
    assert {name: table.values(name) for name in columns} == columns
    assert code is None or code in [notice.code for notice in table.warnings]
    assert everything(load_table(stored(table))) == everything(table)


def test_dates_with_an_offset_periods_and_serials_are_days(read):
    table = read(shared("inputs/half-hour-zone.parquet").read_bytes())
    assert table.column("at").numbers[0] == pytest.approx(1704083400 / 86400)
    assert read("d,y\n45322,1\n", types=["d:date"]).column("d").numbers.tolist() == [19753]

    def periods(frequency, ordinal):
        kind = pl.Extension("pandas.period", pl.Int64, f'{{"freq": "{frequency}"}}')
        return pl.Series(frequency, [ordinal]).ext.to(kind)

    ordinals = {"D": 19723, "W-SUN": 2819, "M": 648, "Q-DEC": 216, "Y-DEC": 54, "h": 19723 * 24}
    table = read(parquet(pl.DataFrame([periods(*each) for each in ordinals.items()])))
    assert [table.column(name).numbers[0] for name in ordinals] == [19723] * 6  # 2024-01-01


def test_a_sheets_own_dates_and_truths_read_as_they_do_in_csv(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(
            "A1", ["d", datetime.date(2024, 1, 31), datetime.datetime(2024, 1, 31, 12)]
        )
        sheet.write_column("B1", ["b", True, False])
    table = read(file.getvalue())
    assert (table.column("d").numbers.tolist(), table.values("b")) == (
        [19753, 19753.5],
        ["true", "false"],
    )


def test_wide_sparse_arff_stays_sparse(read):
    words = "".join(f"@attribute w{j} numeric\n" for j in range(2000))
    table = read(
        f"@relation r\n@attribute class {{ham,spam}}\n{words}@data\n{{1 2}}\n{{0 spam,2000 1}}\n"
    )
    assert table.records(np.arange(2)) == [{"x1": 2, "y": "ham"}, {"x2000": 1, "y": "spam"}]


@pytest.mark.parametrize(
    ("content", "slug", "words"),
    [
        (f"{ARFF}1,dog\n", "ragged-row", "Line 7 has 2 values"),
        (f"{ARFF}{{3 1}}\n", "broken-line", "below 3"),
        (f"{ARFF}1,dog,?,{{5}}\n", "broken-line", "weight"),
        ("@relation r\n@attribute bag set\n", "broken-line", "'set'"),
        ('{"v": [1, 2]}\n{"v": [1]}', "nested-value", "Row 1, column 'v': it has 1 value"),
        ('{"v": [1, 2]}\n{"v": [1, true]}', "nested-value", "Row 1"),
        ('y,t\n1,"a" b\n', "broken-line", "quotes=false"),
        (SAVED["Parquet"][:-20], "damaged-file", "cut short"),
        (SAVED["xlsx"][:-200], "damaged-file", "cut short"),
        (
            parquet(
                pl.Series("p", [1])
                .ext.to(pl.Extension("pandas.period", pl.Int64, '{"freq": "B"}'))
                .to_frame()
            ),
            "nested-value",
            "frequency B",
        ),
    ],
    ids=lambda value: "",
)
def test_a_refusal_says_what_failed(read, content, slug, words):
    with pytest.raises(InvalidInput, match=words) as refusal:
        read(content)
    assert refusal.value.slug == slug
