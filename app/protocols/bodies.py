"""A body as other services' clients send it: perhaps compressed, and with NaN for a gap."""

import re
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from app.errors import InvalidInput
from app.tables import Limits, parse_json
from app.tables.names import show

PIECE_BYTES = 1 << 18

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
# The closing quote is optional, so that a string left open is scanned only once.
_ANY_STRING = re.compile(_STRING + b"?", re.DOTALL)
_STRING_OR_NAN = re.compile(_STRING + b"?|NaN", re.DOTALL)
_WHOLE_STRINGS = re.compile(rb'(?:[^"]++|%b)*+' % _STRING, re.DOTALL)
_TO_COMMA = re.compile(rb'(?:[^",]++|%b)*+(?=,)' % _STRING, re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))

# What stands for the items before and after a piece, in each array or object that it cuts.
_BEFORE, _AFTER = uuid.uuid4().hex, uuid.uuid4().hex
_REOPEN = {"[": "[", "{": f'{{"{_BEFORE}":'}
_CLOSE = {"[": f',"{_AFTER}"]', "{": f',"{_AFTER}":0}}'}


@dataclass(frozen=True)
class Body:
    sent: bytes
    encoding: str = "identity"

    @property
    def size(self) -> int:
        """In bytes of /predict's JSON that take as long. Even a small archive may hold a lot."""
        return 4 * len(self.sent) + (0 if self.encoding == "identity" else PIECE_BYTES)

    def unpacked(self, limits: Limits) -> bytes:
        if self.encoding == "identity":
            return self.sent
        if self.encoding not in ("gzip", "deflate"):
            detail = f"Content-Encoding: {show(self.encoding)} is not known. Use gzip or deflate."
            raise InvalidInput("unknown-encoding", detail)
        stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with the header of either
        with suppress(zlib.error):
            plain = stream.decompress(self.sent, limits.upload_bytes + 1)
            limits.check_bytes(len(plain))
            if stream.eof and not stream.unused_data:
                return plain
        raise InvalidInput(
            "damaged-body",
            f"The body is not one whole {self.encoding} stream. Compress it again, or leave out "
            "Content-Encoding.",
        )


def parse(text: bytes, limits: Limits) -> Any:
    if len(text) > 2 * PIECE_BYTES:
        # A fault's line and column are only known in the whole text.
        with suppress(InvalidInput, LookupError):
            return parse_in_pieces(text, limits, PIECE_BYTES)
    return _parse_whole(text, limits)


def _parse_whole(text: bytes, limits: Limits) -> Any:
    """Python's clients write NaN for a missing value, which JSON spells null."""
    if b"NaN" in text:
        text = _STRING_OR_NAN.sub(lambda found: b"null" if found[0] == b"NaN" else found[0], text)
    return parse_json(text, limits)


def parse_in_pieces(text: bytes, limits: Limits, size: int) -> Any:
    """Parsing holds the GIL, so a large text is parsed in pieces, with other requests in between.

    Raises LookupError where a repeated key hides which value a piece was cut in.
    """
    document: Any = None
    cut: list[Any] = []  # the arrays and objects that the last piece left open, outermost first
    for piece, depth in _pieces(text, size):
        part = _parse_whole(piece, limits)
        document = document if cut else part
        for box in cut:
            inner = part.pop(0 if type(box) is list else _BEFORE)
            (box.extend if type(box) is list else box.update)(part)
            part = inner
        cut = list(_left_open(document, depth))
    return document


def _pieces(text: bytes, size: int) -> Iterator[tuple[bytes, int]]:
    """The text cut before commas, each piece made whole JSON, and the depth at which it ends."""
    start = 0
    brackets: list[str] = []
    while start < len(text):
        outside = _WHOLE_STRINGS.match(text, start, start + size)
        comma = outside and _TO_COMMA.match(text, outside.end())
        piece = text[start : comma.end() if comma else None]
        start += len(piece)
        opening = "".join(map(_REOPEN.__getitem__, brackets)) + "0" if brackets else ""
        for bracket in _ANY_STRING.sub(b"", piece).translate(None, _NOT_BRACKETS).decode():
            if bracket in _REOPEN:
                brackets.append(bracket)
            else:
                brackets.pop()
        if not (comma and brackets):  # the end, or a fault that the parser will name
            yield opening.encode() + piece + text[start:], 0
            return
        closing = "".join(map(_CLOSE.__getitem__, reversed(brackets)))
        yield opening.encode() + piece + closing.encode(), len(brackets)


def _left_open(box: Any, depth: int) -> Iterator[Any]:
    for _ in range(depth):
        if type(box) is dict:
            del box[_AFTER]
        elif type(box) is not list or box.pop() != _AFTER:
            raise LookupError
        yield box
        box = box[-1] if type(box) is list else next(reversed(box.values()))
