"""What passes between a worker and its fitting process."""

from dataclasses import dataclass
from typing import Any, ClassVar

from app.datasets.service import Packed
from widemargin.errors import Fault, Notice
from widemargin.model.schemas import ModelFacts
from widemargin.tasks import Task


@dataclass(frozen=True)
class Order:
    """`job` is its row, whose `clock` has the seconds that it has run."""

    job: dict[str, Any]
    task: Task[Any]


@dataclass(frozen=True)
class Part:
    name: str
    content: bytes


@dataclass(frozen=True)
class NewModel:
    facts: ModelFacts
    boundaries: int
    content: bytes


@dataclass(frozen=True)
class NewDataset:
    name: str
    table: Packed
    warnings: list[Notice]


@dataclass(frozen=True)
class Ended:
    """The last message of an order: the task's `result`, what the job has `made`, or a `fault`.

    With `retry`, the fault may not recur. With that and no fault, the database was away.
    """

    result: Any = None
    made: NewModel | NewDataset | None = None
    fault: Fault | None = None
    retry: bool = False
    is_last: ClassVar[bool] = True
