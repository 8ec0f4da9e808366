"""The service's problems as exceptions, and its warnings as Python's."""

from functools import partial

from widemargin_client.common import notices
from widemargin_client.common.notices import Json, WidemarginWarning
from widemargin_client.replies import Comparison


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


class ServiceWarning(WidemarginWarning):
    """Something that the service guessed, filled in or left out."""


warn = partial(notices.warn, kind=ServiceWarning)
