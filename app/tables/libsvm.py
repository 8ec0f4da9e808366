"""LIBSVM's sparse text: `label index:value index:value ... # comment`."""

import re
from typing import Any, TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.errors import InvalidInput
from app.tables.context import Context, no_rows
from app.tables.names import LABELS, show
from app.tables.table import Table
from app.tables.text_columns import from_text
from app.tables.unpacking import count_lines, next_block, refuse_excess_rows

_STARTS_LIKE_A_ROW = re.compile(r"([^\s:;]+\s+)?(qid:\S+\s+)?-?\d+:[^\s:,;]*(\s+\S+:|\s*$)")
_NO_TIME = re.compile(r"(?<!\S)(?!\d\d?:[0-5]\d(?!\S))\d+:[-+.\deE]+(?!\S)")
_MOST_TITLES = 10


def looks_like_libsvm(head: str, ctx: Context) -> bool:
    lines = [line.partition("#")[0].strip() for line in head.split("\n", 1000)[:1000]]
    lines = [line for line in lines[ctx.options.skip_rows or 0 :] if line]
    telling = [line for line in lines if re.search(r"[\s:,;]", line)]
    if not telling:  # labels alone: rows whose features are all 0
        return bool(ctx.options.n_features or (ctx.expected and (ctx.expected.n_features or 0) > 1))
    rows = [line for line in telling if _STARTS_LIKE_A_ROW.match(line)]
    # Under a line with no features, these may be times of day under a header.
    starts_well = ":" in telling[0] or any(map(_NO_TIME.search, rows))
    return starts_well and 2 * len(rows) >= len(telling)


def _count_titles(text: TextIO, ctx: Context) -> int:
    """Lines of words above the first row."""
    count, title = 0, ""
    for number in range(1, _MOST_TITLES + 1):
        line = text.readline(1 << 16).partition("#")[0].strip()
        if line and (_STARTS_LIKE_A_ROW.match(line) or not re.match(r"[^\W\d][^\s:]*:?\s", line)):
            break
        count, title = number, title or line
    text.seek(0)
    if not title:
        return 0
    ctx.warn_of_title(count, title)
    return count


def read_libsvm(text: TextIO, ctx: Context) -> Table:
    expected = ctx.expected
    base = ctx.options.index_base
    if base is None and expected is not None:
        base = expected.index_base
    skip = _count_titles(text, ctx) if ctx.options.skip_rows is None else ctx.options.skip_rows
    if count_lines(text)[0] > ctx.limits.rows:
        refuse_excess_rows(text, r"[ \t]*[^\s#]", skip, ctx.limits)
    line = 1
    while line <= skip and text.readline():
        line += 1
    labels, counts, indices, values = [], [], [], []
    n_rows = 0
    while block := next_block(text):
        rows = _split_rows(block, line, ctx)
        n_rows += rows.height
        ctx.limits.check_rows(n_rows)
        entries = _entries(rows, base, ctx)
        labels.append(rows["label"])
        counts.append(rows["entry"].list.len().to_numpy())
        indices.append(entries["index"].cast(pl.Int32).to_numpy())
        values.append(entries["value"].to_numpy())
        line += block.count("\n")
    if not n_rows:
        raise no_rows()
    matrix = _matrix(np.concatenate(counts), np.concatenate(indices), values, base, ctx)
    label_texts = pl.concat(labels)
    if label_texts.null_count() == n_rows:
        return ctx.table(n_rows, {}, matrix)
    y = from_text(ctx.hints([], named=True, labels=True)[0], label_texts, ctx)
    return ctx.table(n_rows, {LABELS: y}, matrix, labels_apart=True)


def _split_rows(block: str, first_line: int, ctx: Context) -> pl.DataFrame:
    """The line, label and entries of each row."""
    lines = pl.Series("text", [block]).str.split("\n").explode().to_frame()
    text = pl.col("text").str.replace(r"#.*", "").str.strip_chars()
    rows = lines.with_row_index("line", first_line).with_columns(text).filter(pl.col("text") != "")
    text = pl.col("text")
    if "qid:" in block:
        ctx.notices["qid-ignored"] = ["The file's `qid` values were left out: nothing is ranked."]
        text = text.str.replace(r"(^|\s)qid:[0-9]+(\s|$)", " ")
    label = r"^([^\s:]+)(?:\s|$)"
    rows = rows.select(
        "line",
        label=pl.col("text").str.extract(label),
        entry=text.str.replace(label, "").str.extract_all(r"\S+"),
    )
    _refuse_first(
        rows.filter(pl.col("label").str.contains(r"(?i),|^[-+]?(nan|inf|infinity)$")),
        "label",
        "is not one finite label. Give each row a single label",
    )
    return rows


def _refuse_first(faulty: pl.DataFrame, column: str, complaint: str) -> None:
    if faulty.height:
        line, text = faulty["line"][0], faulty[column][0]
        raise InvalidInput("broken-line", f"Line {line}: {show(text)} {complaint}.")


def _entries(rows: pl.DataFrame, base: int | None, ctx: Context) -> pl.DataFrame:
    """Each row's indices and values, checked and in order."""
    index, value, line = pl.col("index"), pl.col("value"), pl.col("line")
    parts = pl.col("entry").str.splitn(":", 2).struct.rename_fields(["index", "value"])
    entries = (
        rows.filter(pl.col("entry").list.len() > 0)
        .select("line", "entry")
        .explode("entry")
        .with_columns(parts.struct.unnest())
        .with_columns(index.cast(pl.Int64, strict=False), value.cast(pl.Float64, strict=False))
    )
    _refuse_first(
        entries.filter(~((index >= 0) & value.is_finite()).fill_null(False)),
        "entry",
        "is not a feature. Write index:value, with a whole index and a finite number. "
        "If this is no LIBSVM file, set `format`",
    )
    if not entries.height:
        return entries
    top = entries.row(entries["index"].arg_max() or 0, named=True)
    ctx.limits.check_features(top["index"], f"Line {top['line']}")
    _refuse_first(entries.filter(index >= 2**31 - 1), "entry", "has an index beyond 32 bits")
    if base == 1:
        _refuse_first(
            entries.filter(index == 0),
            "entry",
            "has index 0, but features are counted from 1 here. Set `index_base=0` if this "
            "file counts from 0",
        )
    if ctx.options.n_features:
        _refuse_first(
            entries.filter(index >= ctx.options.n_features + (base != 0)),
            "entry",
            f"lies beyond `n_features={ctx.options.n_features}`. Raise that, or leave it out",
        )
    same_row = line == line.shift()
    if entries.select((same_row & (index <= index.shift())).any()).item():
        entries = entries.sort("line", "index")
        repeats = entries.filter(same_row & (index == index.shift()))
        _refuse_first(repeats, "index", "appears twice as an index. Keep one of the values")
    return entries


def _matrix(
    counts: NDArray[Any],
    indices: NDArray[np.int32],
    values: list[NDArray[Any]],
    base: int | None,
    ctx: Context,
) -> Any:
    guessed = base is None
    if base is None:
        base = 0 if len(indices) and indices.min() == 0 else 1
        if base == 0:
            ctx.warn("zero-based", "The file has an index 0, so that is x1, and index 1 is x2.")
    indices -= base
    written = int(indices.max(initial=-1)) + 1
    width = ctx.options.n_features or max(written, (ctx.expected and ctx.expected.n_features) or 0)
    ctx.limits.check_features(width)
    if written > width:
        raise InvalidInput(
            "broken-line",
            f"Counted from 0, the file has {written:,} features. Raise `n_features` to that.",
        )
    indptr = np.append(0, np.cumsum(counts, dtype=np.int64)).astype(np.int32)
    matrix = csr_array((np.concatenate(values), indices, indptr), shape=(len(counts), width))
    matrix.eliminate_zeros()
    ctx.found |= {"index_base": base, "index_base_guessed": guessed, "n_features": width}
    return matrix
