"""From what a request sent to a model's features. Every wire format comes through here."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from solver.arrays import Rows
from widemargin.caller import stop_if_gone
from widemargin.errors import Notice
from widemargin.features import Recipe
from widemargin.features.encoders.base import Context
from widemargin.features.locating import locate_kept
from widemargin.features.reading import as_sent
from widemargin.tables import Frame, Limits, ReadOptions, Series, Source
from widemargin.tables.formats import json
from widemargin.tables.formats.json_text import PIECE_BYTES, parse_if_json
from widemargin.tables.names import kept_names
from widemargin.tables.series import Indices
from widemargin.tables.values import scalar_fault

_ROWS = re.compile(rb'\s*\{\s*"X"\s*:\s*\[')
_ARRAY = re.compile(rb"\s*\[")
_CLOSING = re.compile(rb"\]\s*\}\s*\Z")
_BETWEEN_ROWS = re.compile(rb"\]\s*(,)\s*\[")
_LONGEST_PIECE = 8 * PIECE_BYTES
_NO_OPTIONS = ReadOptions()


class Encoded(NamedTuple):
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
    context: Context | None = None

    @property
    def numbers(self) -> Indices:
        """Those by which the user knows the rows."""
        return np.arange(self.X.shape[0]) if self.places is None else self.places


def encoded(recipe: Recipe, table: Frame, rows: Indices) -> Encoded:
    X, context = recipe.read(table, rows)
    return Encoded(X, context.notices(), rows, context=context)


class Reader(NamedTuple):
    recipe: Recipe
    limits: Limits
    options: ReadOptions = _NO_OPTIONS
    keep: Sequence[str] = ()

    @property
    def lenient(self) -> bool:
        return self.options.lenient

    def source(self) -> Source:
        return self.recipe.expected.source(self.options, self.limits, self.keep)

    def body(self, body: bytes) -> Encoded:
        opening = _ROWS.match(body)
        if opening and self.options.format is self.options.encoding is None:
            if batch := self._in_pieces(body, opening.end()):
                return batch
            document = parse_if_json(body, self.limits)  # or JSON Lines, or in another encoding
            if document and len(document) == 1:
                return self.rows(document["X"], _may_have_booleans(body))
        with tempfile.NamedTemporaryFile(prefix="widemargin-") as file:
            file.write(body)
            file.flush()
            return self.file(Path(file.name))

    def file(self, path: Path) -> Encoded:
        return self.frame(self.recipe.expected.parse(path, self.source(), self.keep))

    def rows(self, X: list[Any], has_booleans: bool = True) -> Encoded:
        self.limits.check_rows(len(X))
        if self._takes_plain and (matrix := self.recipe.plain_matrix(X, has_booleans)) is not None:
            return Encoded(matrix, [], faults={} if self.lenient else None)
        return self.frame(json.from_form(X, None, self.source()))

    @property
    def _takes_plain(self) -> bool:
        return self.recipe.is_plain and not (self.keep or self.options.missing)

    def _in_pieces(self, body: bytes, start: int) -> Encoded | None:
        """A plain matrix, with no more than a piece of it as Python objects at a time.

        Beside batches of 50,000 rows, that halves the p99 of a one-row request, to 10 ms.
        """
        if not (self._takes_plain and _ARRAY.match(body, start)):
            return None
        closing, parts = _CLOSING.search(body, len(body) - 100), list[Any]()
        while closing and start < closing.start():
            cut = _BETWEEN_ROWS.search(body, start + PIECE_BYTES, start + _LONGEST_PIECE)
            end = cut.start(1) if cut else closing.start()
            if end - start > _LONGEST_PIECE:
                return None
            stop_if_gone()
            piece, start = b"[%b]" % body[start:end], end + 1
            try:
                rows = orjson.loads(piece)
            except orjson.JSONDecodeError:
                return None
            parts.append(self.recipe.plain_matrix(rows, _may_have_booleans(piece)))
            if parts[-1] is None:
                return None
        self.limits.check_rows(sum(map(len, parts)))
        if not parts:
            return None
        X = np.concatenate(parts) if parts[1:] else parts[0]
        return Encoded(X, [], faults={} if self.lenient else None)

    def frame(self, frame: Frame) -> Encoded:
        faults = frame.faults if self.lenient else None
        if frame.faults and not (frame.n_rows and (frame.cells or frame.sparse is not None)):
            nothing = np.zeros((1, self.recipe.width))
            kept = {name: [None] for name in kept_names(self.keep, frame.cells)}
            first = np.array([min(frame.faults)])
            return Encoded(
                nothing, frame.warnings, first, frame.n_sent or frame.n_rows, faults, kept
            )
        found = locate_kept(frame, self.recipe.expected, self.keep)
        X, context = self.recipe.read(frame, None, faults, found.values())
        kept = {name: _as_sent(frame, own) for name, own in found.items()}
        warnings = list(dict.fromkeys(frame.warnings + context.notices()))
        return Encoded(X, warnings, frame.places, frame.n_sent, faults, kept, context)


def effective_size(body: bytes) -> int:
    """Even the smallest file takes the readers as long as a large JSON body."""
    return len(body) + (0 if _ROWS.match(body) else PIECE_BYTES)


def _may_have_booleans(text: bytes) -> bool:
    return b"t" in text or b"f" in text


def _as_sent(frame: Frame, name: str) -> list[Any]:
    if isinstance(raw := frame.column(name), Series):
        return as_sent(raw, frame).values()
    return [None if scalar_fault(v) and not isinstance(v, list | dict) else v for v in raw]
