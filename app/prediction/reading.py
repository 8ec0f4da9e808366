"""A prediction's body as rows: JSON straight from memory, and any file through the readers."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import orjson

from app.errors import Refusal
from app.models.cache import Loaded
from app.prediction.service import Predictor, Prepared
from app.tables import ReadOptions, read_file

_OPENING = re.compile(rb'\s*\{\s*"X"\s*:\s*\[')
_CLOSING = re.compile(rb"\]\s*\}\s*\Z")
_BETWEEN_ROWS = re.compile(rb"[\]}]\s*(,)\s*[\[{]")
_PIECE_BYTES = 1 << 18


def effective_size(body: bytes) -> int:
    """Even the smallest file takes the readers as long as a large JSON body."""
    return len(body) + (0 if _OPENING.match(body) else _PIECE_BYTES)


def read_body(predictor: Predictor, model: Loaded, body: bytes, options: ReadOptions) -> Prepared:
    opening = _OPENING.match(body) if options.model_fields_set <= {"include"} else None
    with suppress(orjson.JSONDecodeError, Refusal):  # the reader of whole files names the fault
        if opening and len(body) > 2 * _PIECE_BYTES:
            if (rows := _in_pieces(predictor, model, body, opening.end())) is not None:
                return rows
        elif opening and len(document := orjson.loads(body)) == 1:
            return predictor.from_rows(model, document["X"], _is_plain(body))
    with tempfile.NamedTemporaryFile(prefix="widemargin-") as file:
        file.write(body)
        file.flush()
        return read_upload(predictor, model, Path(file.name), options)


def read_upload(predictor: Predictor, model: Loaded, path: Path, options: ReadOptions) -> Prepared:
    table = read_file(path, options, predictor.limits, model.artifact.recipe.expected)
    return predictor.from_table(model, table)


def _is_plain(text: bytes) -> bool:
    """Without these letters there is no `true` or `false`, and the parser refuses NaN."""
    return b"t" not in text and b"f" not in text


def _in_pieces(predictor: Predictor, model: Loaded, body: bytes, start: int) -> Prepared | None:
    """Parsing holds the GIL, so a large body is parsed in pieces, with other requests in between.

    A cut that is not between two rows leaves a piece that does not parse. That, and any row that
    needs a message with its number, is left to the reader of whole files.
    """
    closing = _CLOSING.search(body, len(body) - 100)
    parts = []
    while closing and start < closing.start():
        cut = _BETWEEN_ROWS.search(body, start + _PIECE_BYTES)
        end = cut.start(1) if cut else closing.start()
        piece = b"[%b]" % body[start:end]
        rows, warnings = predictor.from_rows(model, orjson.loads(piece), _is_plain(piece))
        if warnings or not isinstance(rows, np.ndarray):
            return None
        parts.append(rows)
        start = end + 1
    predictor.limits.check_rows(sum(map(len, parts)))
    return (np.concatenate(parts), []) if parts else None
