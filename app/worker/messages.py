"""What passes between a worker and its fitting process."""

from dataclasses import dataclass, field
from typing import Any

from app.errors import Notice
from app.jobs.checks import Plan
from app.jobs.schemas import JobRequest, Trial
from app.models.schemas import ModelFacts
from app.problems import Problem


@dataclass(frozen=True)
class Order:
    """Score `trials` on `folds` or, with no folds, fit `params`, which are the trial `winner`'s."""

    job_id: str
    dataset_id: str
    request: JobRequest
    plan: Plan
    seconds: float
    folds: list[int] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    winner: int | None = None
    warnings: list[Notice] = field(default_factory=list)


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
class Fitted:
    facts: ModelFacts
    boundaries: int
    content: bytes


@dataclass(frozen=True)
class Ended:
    """The last message of an order. With `retry`, the fault may not recur, and costs one try."""

    model: Fitted | None = None
    error: Problem | None = None
    retry: bool = False
