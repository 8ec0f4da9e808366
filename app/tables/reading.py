"""Recognise a file by its content, and hand it to its reader."""

from pathlib import Path
from typing import TextIO

from app.errors import InvalidInput
from app.tables.context import Context
from app.tables.delimited import read_delimited
from app.tables.expected import Expected
from app.tables.json_rows import looks_like_json, read_json
from app.tables.libsvm import looks_like_libsvm, read_libsvm
from app.tables.limits import Limits
from app.tables.options import ReadOptions
from app.tables.parquet import read_parquet
from app.tables.table import Table
from app.tables.unpacking import ZIP, as_text, first_bytes, unpacked
from app.tables.workbook import read_workbook

_ONE_LINE = (
    "The file seems to be one line: `curl -d` drops line breaks, and `--data-binary` does not."
)


def read_file(
    path: Path, options: ReadOptions, limits: Limits, expected: Expected | None = None
) -> Table:
    """With `expected`, the file is read as the input of a model that is already trained."""
    ctx = Context(options, limits, expected)
    with unpacked(path, ctx) as plain:
        table = _read(plain, ctx)
    if expected is None:
        table.columns  # noqa: B018 (profiled here, in the caller's worker thread)
    return table


def _read(path: Path, ctx: Context) -> Table:
    chosen, magic = ctx.options.format, first_bytes(path, 5)
    if chosen == "parquet" or (not chosen and magic[:4] == b"PAR1" and not magic[4:].isalnum()):
        ctx.found["format"] = "parquet"
        return read_parquet(path, ctx)
    if chosen == "xlsx" or (not chosen and magic.startswith(ZIP)):
        ctx.found["format"] = "xlsx"
        return read_workbook(path, ctx)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise _unknown("an old or encrypted Excel workbook")
    with as_text(path, ctx) as text:
        head = text.read(1 << 16)
        text.seek(0)
        if "\0" in head:
            raise _unknown("binary, or text with NUL bytes (for UTF-16, set `encoding=utf-16-le`)")
        if head.startswith("```"):
            raise _unknown("wrapped in a Markdown fence, whose lines must be removed")
        if head.startswith(("%PDF", "<?xml", "<!DOCTYPE", "<html")):
            raise _unknown("not a table in a known format")
        if chosen in ("json", "jsonl") or (not chosen and looks_like_json(head)):
            return read_json(text, ctx)
        try:
            return _read_lines(text, head, ctx)
        except InvalidInput as error:
            if "\n" in head or len(head) < 200:
                raise
            raise InvalidInput(error.slug, f"{error.detail} {_ONE_LINE}") from None


def _read_lines(text: TextIO, head: str, ctx: Context) -> Table:
    chosen = ctx.options.format
    if chosen == "libsvm" or (
        not chosen and not ctx.options.delimiter and looks_like_libsvm(head, ctx)
    ):
        ctx.found["format"] = "libsvm"
        return read_libsvm(text, ctx)
    ctx.found["format"] = "csv"
    return read_delimited(text, ctx)


def _unknown(what: str) -> InvalidInput:
    return InvalidInput(
        "unknown-format",
        f"The file is {what}. Send CSV or other delimited text, LIBSVM, Parquet, xlsx or JSON.",
    )
