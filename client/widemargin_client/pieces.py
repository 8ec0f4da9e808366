"""Rows of any number, as requests that the service's limit on a body allows."""

import re
from collections.abc import Iterable, Iterator

from widemargin_client.common.notices import Json
from widemargin_client.connection import Connection
from widemargin_client.errors import Problem

_BYTES = 8 << 20
_ROW = re.compile(r"Row (\d+)")


def send(
    connection: Connection, path: str, params: Json, lines: Iterable[bytes], most_rows: float
) -> Iterator[Json]:
    """A reply for each piece, with its rows numbered as in the whole."""
    piece: list[bytes] = []
    start = size = 0
    for line in lines:
        if piece and (size + len(line) > _BYTES or len(piece) >= most_rows):
            yield from _send(connection, path, params, piece, start)
            piece, start, size = [], start + len(piece), 0
        piece.append(line)
        size += len(line)
    if piece:
        yield from _send(connection, path, params, piece, start)


def _send(
    connection: Connection, path: str, params: Json, piece: list[bytes], start: int
) -> list[Json]:
    body = b'{"X":[%b]}' % b",".join(piece)
    try:
        reply = connection.send("POST", path, safe=True, params=params, content=body)
    except Problem as problem:
        is_too_much = problem.status == 413 or problem.body.get("type") == "/problems/too-much-work"
        if not (is_too_much and (half := len(piece) // 2)):
            raise Problem(_renumbered(problem.body, start)) from None
        # This service, or a proxy before it, has a lower limit than usual, or the model is large.
        first = _send(connection, path, params, piece[:half], start)
        return first + _send(connection, path, params, piece[half:], start + half)
    for key in reply.keys() & {"warnings", "errors", "items"}:
        reply[key] = [_renumbered(entry, start) for entry in reply[key]]
    return [reply]


def _renumbered(entry: Json, start: int) -> Json:
    if "row" in entry:
        entry["row"] += start
    detail = entry.get("detail", "")
    if first := _ROW.match(detail):
        entry["detail"] = f"Row {int(first[1]) + start}{detail[first.end() :]}"
    elif start and re.search(r"(?i)\brows? [(\d]", detail):
        entry["detail"] = f"Counting from row {start}: {detail}"
    return entry
