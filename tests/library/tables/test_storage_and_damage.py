import contextlib
import io

import numpy as np
import orjson
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.library.tables.samples import SAVED
from widemargin.errors import InvalidInput, TooLarge
from widemargin.tables import Limits, StoredTable, from_json, load_table, write_table

LIBSVM = b"+1 1:0.5 3:2 # note\n-1 qid:1 2:1e-3\n1\n"
TEXTS = [content for way, content in SAVED.items() if not way.startswith(("Parquet", "xlsx"))]
SPLICES = st.binary(max_size=3) | st.sampled_from(
    [bytes([byte]) for byte in b'",;:\n\r\t -0.9e[{#'] + [b"inf", b"9" * 30, b"\xc2\xa0"]
)
EDITS = st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 4), SPLICES), max_size=4)
fuzz = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def stored(table):
    file = io.BytesIO()
    write_table(table, file)
    return file.getvalue()


def damaged(content, edits):
    for place, cut, splice in edits:
        start = place % (len(content) + 1)
        content = content[:start] + splice + content[start + cut :]
    return content


def everything(table):
    rows = orjson.dumps(table.records(np.arange(table.n_rows)))
    return rows, table.columns, table.recognised, table.warnings, table.default_target


@pytest.mark.parametrize("content", [SAVED["title"], LIBSVM, b"a,b\n1,true\n2,007\nforty,\n"])
def test_a_stored_table_comes_back_exactly(read, content):
    table = read(content)
    assert everything(load_table(stored(table))) == everything(table)
    assert load_table(stored(table.take(np.arange(0)))).n_rows == 0


@pytest.mark.parametrize(
    "content",
    [
        LIBSVM * 900,
        b"id,n,kind\n"
        + b"".join(b"c%d,%d,%s\n" % (k * 31 % 2600, k, b"ab"[: k % 3]) for k in range(2700)),
    ],
    ids=["sparse", "many levels"],
)
def test_a_range_of_stored_rows_is_read_without_the_others(read, content):
    table, asked = read(content), []
    data = stored(table)
    ranges = StoredTable(lambda a, b: asked.append(b - a) or data[a:b], len(data))
    assert ranges.rows(5, 6).records([0]) == table.records([5])
    assert sum(asked) < len(data) / 4
    for start, stop in [(0, 0), (1000, 2100), (2699, 9999), (9999, 10_000)]:
        part = ranges.rows(start, stop)
        assert part.records(np.arange(part.n_rows)) == table.records(np.arange(2700)[start:stop])


def test_stored_rows_reveal_nothing_of_those_left_out(read):
    content = stored(read(SAVED["commas"]).take(np.array([3])))
    assert b"Oslo" in content
    assert b"New York" not in content


@pytest.mark.parametrize(
    ("name", "wrong"), [("indices", 3), ("indices", -1), ("indptr", 9), ("data", np.nan)]
)
def test_inconsistent_arrays_are_refused(read, name, wrong):
    content = stored(read(LIBSVM))
    array = safetensors.numpy.load(content)[name]
    changed = array.copy()
    changed[1] = wrong
    with pytest.raises(InvalidInput, match="damaged"):
        load_table(content.replace(array.tobytes(), changed.tobytes()))


def test_a_later_format_is_refused(read):
    with pytest.raises(InvalidInput, match="newer release"):
        load_table(stored(read(LIBSVM)).replace(b'"version":2', b'"version":9'))


@fuzz
@given(content=st.sampled_from([*TEXTS, *[LIBSVM] * 5]), edits=EDITS)
def test_a_damaged_upload_is_refused_or_gives_a_table_that_can_be_stored(read, content, edits):
    try:
        table = read(damaged(content, edits), Limits(upload_bytes=10_000_000))
    except (InvalidInput, TooLarge):
        return
    assert everything(load_table(stored(table))) == everything(table)


@fuzz
@given(content=st.sampled_from([SAVED["JSON Lines"], LIBSVM]), edits=EDITS)
def test_damaged_stored_rows_are_refused_or_usable(read, content, edits):
    same_length = [(place, len(splice), splice) for place, _, splice in edits]
    try:
        table = load_table(damaged(stored(read(content)), same_length))
    except InvalidInput:
        return
    assert len(orjson.loads(everything(table)[0])) == table.n_rows


@settings(fuzz, max_examples=4)  # each starts a process
@given(way=st.sampled_from(["Parquet", "xlsx"]), place=st.integers(4, 400))
def test_a_damaged_binary_file_is_refused_or_keeps_its_rows(read, way, place):
    with contextlib.suppress(InvalidInput, TooLarge):
        assert read(damaged(SAVED[way], [(place, 5, b"\xff\xff\xff\xff\x7f")])).n_rows == 4


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text("1a-/ ", max_size=4)
ROWS = st.lists(VALUES, max_size=2) | st.dictionaries(st.sampled_from("aby"), VALUES) | VALUES


@fuzz
@given(X=st.lists(ROWS, max_size=3), y=st.none() | st.lists(ROWS, max_size=3))
def test_any_json_rows_are_refused_or_all_kept(X, y):
    with contextlib.suppress(InvalidInput):
        assert load_table(stored(from_json(X, y, Limits()))).n_rows == len(X)
