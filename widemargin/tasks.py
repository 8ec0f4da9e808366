"""A job's independent pieces of work, and what it needs from whoever runs them.

A job is a function that hands lists of tasks to a `Map`. It decides only by their results, so it
can be replayed from those. Tasks and results are small and plain, and arrays pass as `Parts`.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from pydantic import BaseModel

from widemargin.errors import Fault
from widemargin.tables import StoredTable

R = TypeVar("R")


class Task(BaseModel, Generic[R]):
    """It may be run more than once, by any process."""

    stage: ClassVar[str]
    is_one_of_many: ClassVar[bool] = False  # or else its job waits for it alone
    is_last: ClassVar[bool] = False  # its result is the job's

    @abstractmethod
    def run(self, job: Any) -> R: ...

    def failed(self, fault: Fault) -> R:
        """Its result if it keeps crashing. Most have none, and end the job."""
        raise fault.refusal


class Map(Protocol):
    def __call__(self, tasks: Sequence[Task[R]]) -> Iterator[R]:
        """Their results, in order."""


class Tracker(Protocol):
    def __call__(
        self, changed: Sequence[Any] = (), spent: Sequence[str] = (), **progress: Any
    ) -> None:
        """Hears of a job's `progress`, of trials that `changed`, and of parts that are `spent`."""


class Parts(Protocol):
    def write(self, name: str, content: bytes) -> None: ...

    def read(self, prefix: str) -> list[bytes]:
        """All whose names begin so, in the order of their names."""

    def table(self, name: str) -> StoredTable:
        """For reading a range of its rows."""


def numbered(kind: str, number: int) -> str:
    """A part's name that sorts by the number."""
    return f"{kind}/{number:09}"
