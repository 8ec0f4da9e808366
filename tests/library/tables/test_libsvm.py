import numpy as np
import pytest

from widemargin.errors import InvalidInput


def test_comments_qid_disorder_and_bare_labels_are_read(read):
    table = read("# made today\r\n+1 qid:3 3:0.5 1:2 # first\r\n1.0\r\n\r\n-1\t2:1e1 3:0\r\n")
    assert table.records(np.arange(3)) == [
        {"x1": 2, "x3": 0.5, "y": 1},
        {"y": 1},
        {"x2": 10, "y": -1},
    ]
    assert (table.default_target, table.n_columns, table.values("x3")) == ("y", 4, [0.5, 0, 0])
    assert (table.columns[0].min, table.columns[0].max) == (0, 2)


def test_an_index_of_zero_makes_the_file_zero_based(read):
    table = read("1 0:5 2:6\n", n_features=4)
    assert table.sparse.toarray().tolist() == [[5, 0, 6, 0]]
    assert table.recognised.index_base == 0


def test_rows_may_come_without_labels(read):
    table = read("1:5 2:6\n2:7\n")
    assert (table.sparse.toarray().tolist(), table.default_target) == ([[5, 6], [0, 7]], None)


def test_a_very_wide_file_lists_a_thousand_features_and_keeps_all(read):
    table = read("1 10000000:2\n-1 1:1\n")
    assert (len(table.columns), table.n_columns) == (1001, 10_000_001)
    assert table.values("x10000000") == [2, 0]
    assert table.without(["x10000000", "y"]).records(np.array([1, 0])) == [{"x1": 1}, {}]


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        ("1 2:1 1:1 2:3", {}, "2 appears twice"),
        ("1 1:abc", {}, "'1:abc' is not a feature"),
        ("1 1:1 2", {}, "'2' is not a feature"),
        ("1 1:nan", {}, "'1:nan' is not a feature"),
        ("1 -1:1", {}, "'-1:1' is not a feature"),
        ("nan 1:1", {}, "not one finite label"),
        ("1,2 1:1", {}, "not one finite label"),
        ("1 0:1", {"index_base": 1}, "counted from 1"),
        ("1 3:1", {"n_features": 2}, "beyond `n_features=2`"),
        ("1 99999999999:1", {}, "WIDEMARGIN_MAX_FEATURES"),
    ],
)
def test_a_broken_line_is_refused_by_number(read, line, options, message):
    with pytest.raises(InvalidInput, match=f"Line 3.*{message}"):
        read(f"1 1:1\n\n{line}\n-1 2:1\n", **options)
