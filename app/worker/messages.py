"""What passes between a worker and its fitting process."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import solver
from app.datasets.service import Packed
from app.errors import Notice
from app.jobs.checks import Plan
from app.jobs.schemas import BatchRequest, JobRequest, Trial
from app.jobs.tasks import Work
from app.models.schemas import ModelFacts
from app.problems import Problem


@dataclass(frozen=True)
class Order:
    """The `work`, within `seconds`: on these `trials`, or with `params`, the trial `winner`'s.

    The `request` is the one `asked`, with the plan's defaults.
    """

    job_id: str
    asked: dict[str, Any]
    request: JobRequest
    plan: Plan
    seconds: float
    work: Work
    trials: list[Trial] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    winner: int | None = None
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class BatchOrder:
    job_id: str
    model: str
    request: BatchRequest
    work: Work


@dataclass(frozen=True)
class Scored:
    """For some folds, a trial's scores and its `saved` predictions.

    `ending` holds its `mean` if those are all its folds, or a `status` and an `error` if it failed.
    """

    number: int
    scores: dict[int, float]
    saved: bytes
    seconds: float
    ending: dict[str, Any]


@dataclass(frozen=True)
class Report:
    """The solver's progress, on a candidate's fold or on the served model."""

    solve: solver.Progress
    trial: int | None = None
    fold: int | None = None


@dataclass(frozen=True)
class Part:
    """For a later task of the job. If it names that task as `then`, both are added only once."""

    name: str
    content: bytes
    then: Sequence[Work] = ()
    rows: int = 0
    cells: int = 0
    cells_done: int = 0
    rows_done: int = 0


@dataclass(frozen=True)
class Fitted:
    facts: ModelFacts
    boundaries: int
    content: bytes


@dataclass(frozen=True)
class Output:
    """Of a batch."""

    name: str
    table: Packed
    warnings: list[Notice]


@dataclass(frozen=True)
class Ended:
    """The last message of an order. With `retry`, the fault may not recur, and costs one try."""

    model: Fitted | None = None
    part: Part | None = None
    output: Output | None = None
    error: Problem | None = None
    retry: bool = False
    is_last: ClassVar[bool] = True

    @property
    def is_bulky(self) -> bool:
        return bool(self.model or self.part or self.output)
