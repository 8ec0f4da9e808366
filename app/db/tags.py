"""The column `tags`, by which lists of jobs and models are filtered."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson
import sqlalchemy as sa


def stored(tags: Mapping[str, object]) -> dict[str, str] | None:
    """Each value as a query would spell it."""
    return {
        k: v if isinstance(v, str) else orjson.dumps(v).decode() for k, v in tags.items()
    } or None


def having(column: sa.ColumnElement[Any], wanted: Iterable[str]) -> list[sa.ColumnElement[bool]]:
    """Each is `key:value`, or a bare key for any value."""
    return [
        column[key].as_string() == value if colon else column[key].as_string().is_not(None)
        for key, colon, value in (each.partition(":") for each in wanted)
    ]
