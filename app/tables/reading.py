"""From a file or from JSON rows to columns. An upload's types are then guessed."""

from pathlib import Path
from typing import Any

from app.admission import reserve
from app.errors import InvalidInput
from app.tables.formats import FORMATS, json
from app.tables.formats.grid import Grid
from app.tables.formats.source import Source
from app.tables.formats.unpacking import unpacked
from app.tables.guessing import dialect
from app.tables.guessing.framing import frame_in
from app.tables.guessing.types import typed
from app.tables.limits import Limits
from app.tables.options import ReadOptions
from app.tables.table import Frame, Table

# At the peak of reading, for each byte of the unpacked file. Other formats take less.
_MEMORY_PER_BYTE = {"json": 12, "jsonl": 8, "arff": 40, "parquet": 8, "xlsx": 40}
_ONE_LINE = (
    "The file seems to be one line: `curl -d` drops line breaks, and `--data-binary` does not."
)


def parse_file(path: Path, source: Source) -> Frame:
    """The columns as they are written. Only how the file is written is guessed."""
    with unpacked(path, source) as plain:
        head = dialect.settle(plain, source)
        source.reserve(_MEMORY_PER_BYTE.get(source.format, 4) * plain.stat().st_size)
        try:
            parsed = FORMATS[source.format].parse(plain, source)
            return frame_in(parsed, source) if isinstance(parsed, Grid) else parsed
        except InvalidInput as error:
            if "\n" in head or len(head) < 200 or source.format not in ("csv", "libsvm"):
                raise
            raise InvalidInput(error.slug, f"{error.detail} {_ONE_LINE}") from None


def read_file(path: Path, options: ReadOptions, limits: Limits) -> Table:
    table = typed(parse_file(path, Source(options, limits, reserve=reserve)), options)
    table.columns  # noqa: B018 (profiled here, in the caller's worker thread)
    return table


def from_json(X: list[Any], y: list[Any] | None, limits: Limits) -> Table:
    """The table of the JSON form, whose rows are all arrays or all objects."""
    options = ReadOptions()
    return typed(json.from_form(X, y, Source(options, limits)), options)
