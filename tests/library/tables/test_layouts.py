"""Row names, rows around the header, and encodings, each in several forms."""

import pytest

from tests.shared import shared
from widemargin.errors import InvalidInput


def codes(table):
    return [notice.code for notice in table.warnings]


@pytest.mark.parametrize(
    ("name", "n_rows", "names"),
    [
        ("r-rownames.csv", 3, ["when", "a", "y"]),
        ("logger.dat", 12, ["TIMESTAMP", "RECORD", "Temp"]),
        ("dash-units.csv", 3, ["name", "bill", "calls", "y"]),
        ("stray-byte.csv", 3, ["text", "y"]),
    ],
)
def test_shared_files(read, name, n_rows, names):
    table = read(shared(f"inputs/{name}").read_bytes())
    assert (table.n_rows, [*table.cells]) == (n_rows, names)


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("names", [['"7"', '"3"', '"40"'], ["Fiat", "Audi", "Opel"], "123"])
def test_row_names_are_left_out_whatever_the_separator(read, separator, names):
    rows = [["a", "y"], *([name, f"{k}.5", "no"] for k, name in enumerate(names))]
    table = read("\n".join(map(separator.join, rows)))
    assert table.values("a") == [0.5, 1.5, 2.5]
    assert "index-skipped" in codes(table)


@pytest.mark.parametrize(
    "rows", ["4,5,no\n7,25,yes\n", "Lee, Ann,no\nOkafor, Bo,yes\n", "x,1,5\nz,2,5\n"]
)
def test_a_comma_inside_each_row_is_not_taken_for_a_row_name(read, rows):
    with pytest.raises(InvalidInput, match="quotes around any that holds the delimiter"):
        read(f"a,y\n{rows}")


BODY = "".join(f"{k}.5,{k % 3},{7 - k}.25,{k * k},{k % 2}\n" for k in range(8))


@pytest.mark.parametrize(
    "first", ["1,2,3,4,5", "0,1,2,4,4", "1,2,3,5,6", "1.0,2.0,3.0,4.0,5.0", "(1),(2),(3),(4),(5)"]
)
def test_a_row_that_numbers_the_columns_is_no_data(read, first):
    alone, under_names = read(f"{first}\n{BODY}"), read(f"a,b,c,d,y\n{first}\n{BODY}")
    assert (alone.n_rows, under_names.n_rows) == (8, 8)
    assert "header-guessed" in codes(alone)
    assert "units-row-skipped" in codes(under_names)


def test_a_row_that_could_be_data_or_the_columns_numbers_is_kept_with_a_warning(read):
    table = read("1,2,3,4\n" + "5,1,1,2\n3,3,5,1\n" * 4)
    assert (table.n_rows, codes(table)) == (9, ["header-guessed"])


@pytest.mark.parametrize("rule", ["-,-,-", "---,---,---", ",\u2013,", "-,kg,-"])
def test_dashes_under_the_header_are_no_row(read, rule):
    assert read(f"a,b,y\n{rule}\n1,2.5,no\n3,4.5,yes\n5,6.5,no\n").values("b") == [2.5, 4.5, 6.5]


def test_two_header_rows_give_one_name_each(read):
    table = read(shared("inputs/survey-two-headers.csv").read_bytes())
    names = [*table.cells]
    assert names[:2] + names[-1:] == ["Respondent", "Rank these drinks: Tea", "Would you return?"]
    table = read("Sales report\n\nshop,2023,,2024,\n,min,max,min,max\na,1,2,3,4\nb,5,6,7,9\n")
    assert [*table.cells] == ["shop", "2023: min", "2023: max", "2024: min", "2024: max"]
    table = read("id,Pets,,Age\n,Dog,Cat,Response\n1,Dog,,young\n2,,Cat,old\n")
    assert (table.n_rows, [*table.cells]) == (2, ["id", "Pets: Dog", "Pets: Cat", "Age"])


def test_a_title_of_two_cells_is_no_header_row(read):
    table = read("Report,,,Draft\na,b,c,y\n1,2,3,no\n4,5,7,yes\n")
    assert ([*table.cells], codes(table)) == (["a", "b", "c", "y"], ["title-skipped"])


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", "Łódź Kraków Gdańsk Poznań"),
        ("cp1250", "Plzeň Přerov Třebíč Děčín"),
        ("cp1252", "Málaga Logroño Coruña Cádiz"),
        ("cp1252", "München Köln Gießen Düsseldorf"),
        ("cp1253", "Αθήνα Πάτρα Λάρισα Βόλος"),
        ("cp1254", "İstanbul Muğla Eskişehir Çorum"),
        ("cp1251", "Москва Пермь Самара Омск"),
        ("utf-8", "Łódź Αθήνα"),
        ("utf-16", "Łódź Αθήνα"),
    ],
)
@pytest.mark.parametrize("before", [0, 400_000])
def test_letters_are_read_wherever_in_the_file_they_begin(read, encoding, towns, before):
    text = "town,n\n" + "Bonn,1\n" * before + "".join(f"{town},2\n" for town in towns.split())
    assert read(text.encode(encoding)).values("town")[before:] == towns.split()


@pytest.mark.parametrize("title", ["sep=,", "My report,"])
@pytest.mark.parametrize("value", ["{} kg", "{}.00 DR", '"[0.5, {}]"'])
def test_a_title_above_units_or_vectors_is_no_header(read, title, value):
    rows = "".join(f"{value.format(k)},{'ab'[k % 2]}\n" for k in range(1, 7))
    assert [*read(f"{title}\nsize,y\n{rows}").cells] == ["size", "y"]
