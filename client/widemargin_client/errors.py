"""The service's problems as exceptions, and its warnings as Python's."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from widemargin_client.replies import Comparison, Json


class Problem(Exception):
    """A refusal. `code` is stable, `detail` gives the cure, and `body` is the whole problem."""

    def __init__(self, body: Json) -> None:
        super().__init__(body)
        self.body = body
        self.status: int = body["status"]
        self.code: str = body["type"].rpartition("/")[2]
        self.detail: str = body["detail"]

    def __str__(self) -> str:
        return f"{self.detail} [{self.code}]"


class JobFailed(Problem):
    """A job was accepted, and then failed or was cancelled."""


class NotBetter(Problem):
    """An alias stayed where it was, because the version did not beat its holder."""

    @property
    def comparison(self) -> Comparison:
        comparison: Comparison = self.body["comparison"]
        return comparison


class Unreachable(ConnectionError):
    """No whole reply came, even after the retries that were safe."""


class ServiceWarning(UserWarning):
    """Something that the service guessed, filled in or left out."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


def warn(notices: Iterable[Mapping[str, Any]], told: Iterable[Mapping[str, Any]] = ()) -> None:
    """Each notice once, unless it was `told` before, from the line that called this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    seen = {(notice["code"], notice["detail"]) for notice in told}
    for pair in dict.fromkeys((notice["code"], notice["detail"]) for notice in notices):
        if pair not in seen:
            warnings.warn(ServiceWarning(*pair), stacklevel=level)
