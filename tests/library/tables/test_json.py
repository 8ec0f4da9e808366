import pytest

from widemargin.errors import InvalidInput, TooLarge
from widemargin.tables import Limits, from_json, parse_json


@pytest.mark.parametrize(
    "y", [[1, 2], ["1", "007"], [True, False], [0.5, 2.0], [2**60 + 1, 1], ["10%", "20%"]]
)
def test_labels_keep_their_types(y):
    labels = from_json([[0], [1]], y, Limits()).values("y")
    assert (labels, list(map(type, labels))) == (y, list(map(type, y)))


def test_null_and_an_absent_key_are_missing():
    table = from_json([{"a": 1}, {"b": "u", "a": None}, {"a": 3}], None, Limits())
    assert (table.values("a"), table.values("b")) == ([1, None, 3], [None, "u", None])


def test_arrays_without_labels_have_no_default_target():
    assert from_json([[1, 2]], None, Limits()).default_target is None


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [3]], None, "Row 1 has 1 value, but row 0 has 2"),
        ([[1], [float("nan")]], None, "Row 1, column 'x1'.*NaN"),
        ([{"a": float("inf")}], None, "Row 0, column 'a'.*infinite"),
        ([[1]], [{"a": 2}], "Row 0, column 'y'.*not a single value"),
        ([[1], {"x1": 2}], None, "Row 1 is .*not an array"),
        ([1, 2], None, "Row 0 is 1"),
        ([[1], [2]], [1, "1"], "Row 1, column 'y'.*same type"),
        ([[1], [2]], [1, True], "Row 1, column 'y'.*same type"),
        ([[1], [2]], [1], "2 rows and `y` has 1 label"),
        ([{"y": 1}], [1], "Rename"),
        ([], None, "no rows"),
        ([[]], None, "rows are empty"),
    ],
)
def test_bad_rows_are_refused_by_place(X, y, message):
    with pytest.raises(InvalidInput, match=message):
        from_json(X, y, Limits())


def test_rows_with_keys_of_their_own_cannot_fill_memory():
    with pytest.raises(TooLarge):
        from_json([{f"k{i}": 1} for i in range(900)], None, Limits(upload_bytes=1_000_000))


def test_nesting_is_limited_but_brackets_in_strings_do_not_count():
    limits = Limits(json_depth=3)
    assert parse_json(b'{"X": [["[[[[[["], []]}', limits) == {"X": [["[[[[[["], []]}
    for body in (b'{"X": [[1], [{}]]}', b"[" * 5000, b"[" + b"[]," * 2000 + b"[[[]]]]"):
        with pytest.raises(InvalidInput, match="WIDEMARGIN_MAX_JSON_DEPTH"):
            parse_json(body, limits)


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity", "1e999"])
def test_a_number_that_is_not_finite_is_refused_with_its_line(word):
    with pytest.raises(InvalidInput, match=r"Line 2.*NaN and infinity"):
        parse_json(f"[1,\n {word}]".encode(), Limits())
