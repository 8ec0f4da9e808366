"""From a file or from JSON rows to columns. An upload's types are then guessed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from widemargin.caller import reserve
from widemargin.errors import InvalidInput, Notice
from widemargin.tables.formats import FORMATS, json
from widemargin.tables.formats.grid import TextGrid
from widemargin.tables.formats.source import Source
from widemargin.tables.formats.unpacking import unpacked
from widemargin.tables.guessing import dialect
from widemargin.tables.guessing.framing import frame_in
from widemargin.tables.guessing.layout import find_layout
from widemargin.tables.guessing.types import typed
from widemargin.tables.limits import Limits
from widemargin.tables.names import counted
from widemargin.tables.notation import DecimalMark
from widemargin.tables.options import ReadOptions
from widemargin.tables.table import Frame, Table

# At the peak of reading, for each byte of the unpacked file. Other formats take less.
_MEMORY_PER_BYTE = {"json": 12, "jsonl": 8, "arff": 40, "parquet": 8, "xlsx": 40}
_ONE_LINE = (
    "The file seems to be one line: `curl -d` drops line breaks, and `--data-binary` does not."
)


@contextmanager
def opened(path: Path, source: Source) -> Iterator[tuple[Path, str]]:
    """The unpacked file and the start of its text, with its format and encoding in `source`."""
    with unpacked(path, source) as plain:
        head = dialect.recognise(plain, source)
        source.reserve(_MEMORY_PER_BYTE.get(source.format, 4) * plain.stat().st_size)
        try:
            yield plain, head
        except InvalidInput as error:
            if "\n" in head or len(head) < 200 or source.format not in ("csv", "libsvm"):
                raise
            raise InvalidInput(error.slug, f"{error.detail} {_ONE_LINE}") from None


def parse(plain: Path, head: str, source: Source) -> Frame | TextGrid:
    dialect.settle(plain, head, source)
    return FORMATS[source.format].parse(plain, source)


def read_file(
    path: Path, options: ReadOptions, limits: Limits, usual_decimal: DecimalMark | None = None
) -> Table:
    source = Source(options, limits, reserve, usual_decimal=usual_decimal)
    with opened(path, source) as (plain, head):
        return read_opened(plain, head, source)


def read_opened(plain: Path, head: str, source: Source) -> Table:
    if isinstance(frame := parse(plain, head, source), TextGrid):
        frame = frame_in(frame, find_layout(frame, source), source)
    table = typed(without_faults(frame), source.options)
    table.columns  # noqa: B018 (profiled here, in the caller's worker thread)
    return table


def without_faults(frame: Frame) -> Frame:
    """The rows that could be read, with a warning of any others."""
    if not (faults := frame.faults):
        return frame
    rows, first = np.flatnonzero(~np.isin(frame.numbers, [*faults])), faults[min(faults)]
    if not len(rows):
        raise InvalidInput("no-rows", f"None of the rows can be read. {first}")
    detail = f"Left out {counted(len(faults), 'row')} that could not be read. {first}"
    warnings = [*frame.warnings, Notice(code="bad-rows", detail=detail)]
    return replace(frame.some(rows), warnings=warnings, faults={})


def from_json(X: list[Any], y: list[Any] | None, limits: Limits) -> Table:
    """The table of the JSON form, whose rows are all arrays or all objects."""
    options = ReadOptions()
    return typed(json.from_form(X, y, Source(options, limits)), options)
