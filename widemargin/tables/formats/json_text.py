"""JSON text, with a limit on nesting and refusals that name the place."""

import re
import uuid
from collections.abc import Iterator
from typing import Any

import orjson

from widemargin.caller import stop_if_gone
from widemargin.errors import InvalidInput
from widemargin.tables.limits import LONGEST, Limits, too_long
from widemargin.tables.names import show

PIECE_BYTES = 1 << 18

_MALFORMED = ("invalid-json", "not-finite")
_FEW_BOXES = 1 << 20  # arrays and objects, of about 70 bytes each in memory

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


def parse_json(text: bytes | bytearray, limits: Limits, *, line: int = 1, nan: bool = False) -> Any:
    """`line` is where the text starts in its file. With `nan`, NaN is null, as Python writes it."""
    if nan and b"NaN" in text:
        text = _STRING_OR_NAN.sub(lambda found: b"null" if found[0] == b"NaN" else found[0], text)
    if len(text) > 2 * PIECE_BYTES:
        _check_boxes(text, limits)
        try:
            return parse_in_pieces(text, limits, PIECE_BYTES)
        except LookupError:
            pass
        except InvalidInput as refusal:  # a fault's line and column are known only in the whole
            if refusal.slug not in _MALFORMED:
                raise
    return _parse_whole(text, limits, line)


def parse_if_json(text: bytes, limits: Limits) -> Any:
    """None if it is malformed. One that is past a limit is refused."""
    try:
        return parse_json(text, limits)
    except InvalidInput as refusal:
        if refusal.slug not in _MALFORMED:
            raise
        return None


def _check_boxes(text: bytes | bytearray, limits: Limits) -> None:
    """Refuses, unparsed, a text that is mostly brackets and would take 20 times its size."""
    if text.count(b"[") + text.count(b"{") <= max(_FEW_BOXES, len(text) // 8):
        return
    boxes = size = 0
    for piece, _ in _cut(text, PIECE_BYTES):
        bare = _ANY_STRING.sub(b"0", piece).translate(None, b" \t\r\n")
        boxes, size = boxes + bare.count(b"[") + bare.count(b"{"), size + len(bare)
        if boxes > _FEW_BOXES and 7 * boxes > 2 * size:  # a row of one digit has 4 bytes
            raise InvalidInput(
                "invalid-rows",
                f"The JSON has more than the limit of {_FEW_BOXES:,} arrays and objects that hold "
                "next to nothing. Send each row as one array or object of values.",
            )
        if boxes > _FEW_BOXES and 8 * boxes > size:
            limits.check_rows(boxes - 100)  # a few are around the rows


def _parse_whole(body: bytes | bytearray, limits: Limits, line: int = 1) -> Any:
    try:
        value = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise _explain(error, limits, line) from None
    # Each level needs a bracket. The walk ends once too few are left to pass the limit, which
    # for a list of rows is before it looks at a single number.
    unseen, depth, level = body.count(b"[") + body.count(b"{"), 0, [value]
    while depth + unseen > limits.json_depth:
        if depth:
            level = [v for box in level for v in (box.values() if type(box) is dict else box)]
        level = [v for v in level if type(v) is list or type(v) is dict]
        if not level:
            break
        depth, unseen = depth + 1, unseen - len(level)
        if depth > limits.json_depth:
            raise _too_deep(limits)
    return value


def _too_deep(limits: Limits) -> InvalidInput:
    return InvalidInput(
        "too-deep",
        f"The JSON is nested deeper than the limit of {limits.json_depth} levels. "
        "Flatten it, or raise WIDEMARGIN_MAX_JSON_DEPTH.",
    )


def _explain(error: orjson.JSONDecodeError, limits: Limits, line: int) -> InvalidInput:
    if "depth limit" in error.msg:
        return _too_deep(limits)
    place = f"Line {line + error.lineno - 1}, column {error.colno} of the JSON"
    near = error.doc[max(0, error.pos - 1) : error.pos + 20]
    if "infinity" in error.msg or re.match(r"(?is).?-?(nan|inf)", near):
        return InvalidInput(
            "not-finite",
            f"{place}, at {show(near)}: NaN and infinity are not allowed. "
            "Send a finite number, or null for a missing value.",
        )
    return InvalidInput(
        "invalid-json", f"{place}, at {show(near)}: {error.msg}. Send well-formed JSON in UTF-8."
    )


def parse_in_pieces(text: bytes | bytearray, limits: Limits, size: int) -> Any:
    """Parsing holds the GIL, so a large text is parsed in pieces, with other requests in between.
    In one piece, 10 MB would hold up every prediction for about 70 ms.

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
        _check_lengths(cut, limits)
    return document


def _check_lengths(boxes: list[Any], limits: Limits) -> None:
    """An array holds rows or one row's values, but a tensor's `data` holds all of them."""
    key = None
    for outer, box in zip([None, *boxes], boxes, strict=False):
        if type(box) is dict:
            key = next(reversed(box), None)
            if len(box) > _FEW_BOXES:
                limits.check_columns(len(box))
        elif key != "data" and len(box) > limits.features + 1:
            if type(outer) is list:
                limits.check_features(len(box), "The start of a row")
            limits.check_rows(len(box))


def _cut(text: bytes | bytearray, size: int) -> Iterator[tuple[bytes, bool]]:
    """The text cut before commas that are in no string, and whether more follows."""
    start = 0
    while start < len(text):
        stop_if_gone()
        outside = _WHOLE_STRINGS.match(text, start, start + size)
        at = outside.end() if outside else start
        comma = _TO_COMMA.match(text, at, at + LONGEST)
        if not comma and len(text) - at > LONGEST:
            raise too_long(f"The JSON's value at byte {at:,}")
        end = comma.end() if comma else len(text)
        yield bytes(text[start:end]), bool(comma)
        start = end


def _pieces(text: bytes | bytearray, size: int) -> Iterator[tuple[bytes, int]]:
    """Each piece made whole JSON, and the depth at which it ends."""
    start = 0
    brackets: list[str] = []
    for piece, comma in _cut(text, size):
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
