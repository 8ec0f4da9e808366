"""JSON text, with a limit on nesting and refusals that name the place."""

import re
from typing import Any

import orjson

from app.errors import InvalidInput
from app.tables.limits import Limits
from app.tables.names import show


def parse_json(body: bytes, limits: Limits, *, line: int = 1) -> Any:
    """`line` is where the body starts in its file."""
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
