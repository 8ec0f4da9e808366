"""Notices as Python's warnings."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

_PACKAGE = __name__.partition(".")[0]


class WidemarginWarning(UserWarning):
    """Something that was guessed, filled in or left out."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


def warn(
    notices: Iterable[Mapping[str, Any]],
    told: Iterable[Mapping[str, Any]] = (),
    kind: type[WidemarginWarning] = WidemarginWarning,
) -> None:
    """Each notice once, unless it was `told` before, from the line that called this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
        level, frame = level + 1, frame.f_back
    seen = {(notice["code"], notice["detail"]) for notice in told}
    for pair in dict.fromkeys((notice["code"], notice["detail"]) for notice in notices):
        if pair not in seen:
            warnings.warn(kind(*pair), stacklevel=level)
