"""Bytes and options to columns. A format parses, and guesses nothing."""

from pathlib import Path
from typing import Protocol

from widemargin.tables.formats import arff, delimited, json, libsvm, parquet, sheet
from widemargin.tables.formats.grid import TextGrid
from widemargin.tables.formats.source import Source
from widemargin.tables.table import Frame


class Format(Protocol):
    SIGNATURE: str  # a pattern for the start of such a file; empty if there is none

    def parse(self, path: Path, source: Source) -> Frame | TextGrid:
        """A grid, if the table has yet to be found among its cells."""


FORMATS: dict[str, Format] = {
    "parquet": parquet,
    "xlsx": sheet,
    "json": json,
    "jsonl": json,
    "arff": arff,
    "libsvm": libsvm,
    "csv": delimited,
}
