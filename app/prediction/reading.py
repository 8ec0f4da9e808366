"""From what a request sent to a model's features. Every wire format comes through here."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from app.errors import InvalidInput, Notice
from app.features import Recipe
from app.features.locating import locate_kept
from app.tables import Cells, Frame, Limits, ReadOptions, Source, parse_file, parse_json
from app.tables.cells import Indices
from app.tables.formats import json
from app.tables.formats.json_text import PIECE_BYTES
from app.tables.values import scalar_fault
from solver.arrays import Rows

_ROWS = re.compile(rb'\s*\{\s*"X"\s*:\s*\[')
_NO_OPTIONS = ReadOptions()


class Batch(NamedTuple):
    """`places` numbers the rows of `X` among the `n_sent`, where some were not rows of data.

    `faults` has the rows that could not be read, by those numbers; with None, one is refused.
    `kept` has columns to send back, with a value for each row of `X`.
    """

    X: Rows
    warnings: list[Notice]
    places: Indices | None = None
    n_sent: int | None = None
    faults: dict[int, str] | None = None
    kept: Mapping[str, list[Any]] = {}


class Reader(NamedTuple):
    recipe: Recipe
    limits: Limits
    options: ReadOptions = _NO_OPTIONS
    keep: Sequence[str] = ()
    lenient: bool = False

    def source(self) -> Source:
        return Source(self.options, self.limits, self.recipe.expected, self.keep, self.lenient)

    def body(self, body: bytes) -> Batch:
        if _ROWS.match(body) and self.options.format is self.options.encoding is None:
            document: Any = {}
            with suppress(InvalidInput):  # it may be JSON Lines, or in another encoding
                document = parse_json(body, self.limits)
            if len(document) == 1:  # without these letters there is no `true` or `false`
                return self.rows(document["X"], has_booleans=b"t" in body or b"f" in body)
        with tempfile.NamedTemporaryFile(prefix="widemargin-") as file:
            file.write(body)
            file.flush()
            return self.file(Path(file.name))

    def file(self, path: Path) -> Batch:
        return self.frame(parse_file(path, self.source()))

    def rows(self, X: list[Any], has_booleans: bool = True) -> Batch:
        self.limits.check_rows(len(X))
        plain = not (self.keep or self.options.missing)
        if plain and (matrix := self.recipe.plain_matrix(X, has_booleans)) is not None:
            return Batch(matrix, [], faults={} if self.lenient else None)
        return self.frame(json.from_form(X, None, self.source()))

    def frame(self, frame: Frame) -> Batch:
        faults = frame.faults if self.lenient else None
        if frame.faults and not (frame.n_rows and (frame.cells or frame.sparse is not None)):
            nothing, kept = np.zeros((1, self.recipe.width)), {name: [None] for name in self.keep}
            first = np.array([min(frame.faults)])
            return Batch(nothing, frame.warnings, first, frame.n_sent or frame.n_rows, faults, kept)
        found = locate_kept(frame, self.recipe.expected, self.keep)
        X, warnings = self.recipe.apply(frame, None, faults, found.values())
        kept = {name: _as_sent(frame, own) for name, own in found.items()}
        warnings = list(dict.fromkeys(frame.warnings + warnings))
        return Batch(X, warnings, frame.places, frame.n_sent, faults, kept)


def effective_size(body: bytes) -> int:
    """Even the smallest file takes the readers as long as a large JSON body."""
    return len(body) + (0 if _ROWS.match(body) else PIECE_BYTES)


def _as_sent(frame: Frame, name: str) -> list[Any]:
    """A file's strings are numbers only if every one of them is spelled just as that number is."""
    raw = frame.column(name)
    if not isinstance(raw, Cells):
        return [
            None if scalar_fault(value) and not isinstance(value, list | dict) else value
            for value in raw
        ]
    if raw.codes is None or frame.recognised.format not in ("csv", "xlsx", "libsvm"):
        return raw.values()
    for kind in (int, float):
        with suppress(ValueError):
            levels: list[Any] = [kind(level) for level in raw.levels]
            if list(map(str, levels)) == raw.levels and all(abs(level) < 2**53 for level in levels):
                return Cells("category", codes=raw.codes, levels=levels).values()
    return raw.values()
