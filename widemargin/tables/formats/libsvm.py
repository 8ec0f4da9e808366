"""LIBSVM's sparse text: `label index:value index:value ... # comment`."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.errors import InvalidInput
from widemargin.tables.formats.grid import coded
from widemargin.tables.formats.source import Source, go_to, next_block, no_rows
from widemargin.tables.formats.unpacking import count_lines
from widemargin.tables.names import LABELS, show
from widemargin.tables.table import Frame

SIGNATURE = ""

_NO_ROWS = re.compile(r"[\n ]*+(?:\s++|#.*+[\n ]*+)*+")


def parse(path: Path, source: Source) -> Frame:
    base = source.options.index_base
    labels, counts, indices, values = [], [], [], []
    n_rows, line = 0, source.found["skip_rows"] + 1
    with source.text(path) as text:
        count_lines(text, r"[ \t]*[^\s#]", line - 1, source.limits)
        go_to(text, line)
        while block := next_block(text):
            if _NO_ROWS.fullmatch(block):
                line += block.count("\n")
                continue
            rows = _split_rows(block, line, n_rows, source)
            source.limits.check_rows(n_rows + rows.height)
            entries = _entries(rows, base, source)
            labels.append(rows["label"])
            counts.append(np.bincount(entries["row"].to_numpy() - n_rows, minlength=rows.height))
            indices.append(entries["index"].cast(pl.Int32).to_numpy())
            values.append(entries["value"].to_numpy())
            n_rows, line = n_rows + rows.height, line + block.count("\n")
    if not n_rows:
        raise no_rows()
    matrix = _matrix(np.concatenate(counts), np.concatenate(indices), values, base, source)
    y = coded(pl.concat(labels))
    cells = {LABELS: y} if y.levels else {}
    return source.frame(n_rows, cells, sparse=matrix, labels_apart=bool(cells))


def _split_rows(block: str, first_line: int, first_row: int, source: Source) -> pl.DataFrame:
    """The number, line, label and entries of each row."""
    lines = pl.Series("text", [block]).str.split("\n").explode().to_frame()
    text = pl.col("text").str.replace(r"#.*", "").str.strip_chars()
    rows = lines.with_row_index("line", first_line).with_columns(text).filter(pl.col("text") != "")
    text = pl.col("text")
    if "qid:" in block:
        source.notes.add("qid-ignored", "The file's `qid` values were left out: nothing is ranked.")
        text = text.str.replace(r"(^|\s)qid:[0-9]+(\s|$)", " ")
    label = r"^([^\s:]+)(?:\s|$)"
    rows = rows.select(
        "line",
        label=pl.col("text").str.extract(label),
        entry=text.str.replace(label, "").str.extract_all(r"\S+"),
    )
    rows = rows.with_row_index("row", first_row)
    wrong = pl.col("label").str.contains(r"(?i),|^[-+]?(nan|inf|infinity)$")
    _sound(rows, wrong, "label", "is not one finite label. Give each row a single label", source)
    return rows


def _sound(
    rows: pl.DataFrame, wrong: pl.Expr, column: str, complaint: str, source: Source
) -> pl.DataFrame:
    """Without those that are wrong, which are faults of their rows."""
    firsts = rows.filter(wrong).filter(pl.col("row").is_first_distinct())
    for row, line, text in firsts.select("row", "line", column).iter_rows():
        source.fault(row, InvalidInput("broken-line", f"Line {line}: {show(text)} {complaint}."))
    return rows.filter(~wrong.fill_null(False)) if firsts.height else rows


def _entries(rows: pl.DataFrame, base: int | None, source: Source) -> pl.DataFrame:
    """Each row's indices and values, checked and in order."""
    index, value, row = pl.col("index"), pl.col("value"), pl.col("row")
    parts = pl.col("entry").str.splitn(":", 2).struct.rename_fields(["index", "value"])
    entries = (
        rows.filter(pl.col("entry").list.len() > 0)
        .select("row", "line", "entry")
        .explode("entry")
        .with_columns(parts.struct.unnest())
        .with_columns(index.cast(pl.Int64, strict=False), value.cast(pl.Float64, strict=False))
    )
    complaint = (
        "is not a feature. Write index:value, with a whole index and a finite number. "
        "If this is no LIBSVM file, set `format`"
    )
    entries = _sound(
        entries, ~((index >= 0) & value.is_finite()).fill_null(False), "entry", complaint, source
    )
    if not entries.height:
        return entries
    top = entries.row(entries["index"].arg_max() or 0, named=True)
    source.limits.check_features(top["index"], f"Line {top['line']}")
    entries = _sound(entries, index >= 2**31 - 1, "entry", "has an index beyond 32 bits", source)
    if base == 1:
        complaint = (
            "has index 0, but features are counted from 1 here. Set `index_base=0` if this "
            "file counts from 0"
        )
        entries = _sound(entries, index == 0, "entry", complaint, source)
    if width := source.options.n_features:
        complaint = f"lies beyond `n_features={width}`. Raise that, or leave it out"
        entries = _sound(entries, index >= width + (base != 0), "entry", complaint, source)
    same_row = row == row.shift()
    if entries.select((same_row & (index <= index.shift())).any()).item():
        complaint = "appears twice as an index. Keep one of the values"
        entries = _sound(
            entries.sort("row", "index"),
            same_row & (index == index.shift()),
            "index",
            complaint,
            source,
        )
    return entries


def _matrix(
    counts: NDArray[Any],
    indices: NDArray[np.int32],
    values: list[NDArray[Any]],
    base: int | None,
    source: Source,
) -> Any:
    guessed = base is None
    if base is None:
        base = 0 if len(indices) and indices.min() == 0 else 1
        if base == 0:
            source.notes.add(
                "zero-based", "The file has an index 0, so that is x1, and index 1 is x2."
            )
    indices -= base
    written = int(indices.max(initial=-1)) + 1
    width = source.options.n_features or written
    source.limits.check_features(width)
    if written > width:
        raise InvalidInput(
            "broken-line",
            f"Counted from 0, the file has {written:,} features. Raise `n_features` to that.",
        )
    indptr = np.append(0, np.cumsum(counts, dtype=np.int64)).astype(np.int32)
    matrix = csr_array((np.concatenate(values), indices, indptr), shape=(len(counts), width))
    matrix.eliminate_zeros()
    source.found |= {"index_base": base, "index_base_guessed": guessed, "n_features": width}
    return matrix
