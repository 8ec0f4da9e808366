from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.datasets.schemas import DatasetName
from app.web.problems import Problem
from solver.settings import Task
from widemargin.errors import Choice, Notice
from widemargin.prediction.schemas import BatchOptions
from widemargin.quality.schemas import Metric
from widemargin.schemas import (
    THREE_POINTS,
    DatasetSource,
    InlineDataset,
    Label,
    Name,
    TaggedPaging,
    Tags,
)
from widemargin.training import search
from widemargin.training.request import TrainingRequest

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
JobKind = Literal["training", "batch"]

_EXAMPLE: dict[str, Any] = {
    "dataset": THREE_POINTS,
    "model": "three-points",
    "params": {"kernel": "linear", "margin": "hard"},
    "validation": {"holdout": {"X": [[4, 4], [0, 1]], "y": [1, -1]}},
}
_BATCH: dict[str, Any] = {"dataset": THREE_POINTS, "name": "three-points-scored"}


class JobRequest(TrainingRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    dataset: str | Annotated[list[str], Field(min_length=1, max_length=1000)] | InlineDataset = (
        Field(
            description="A dataset's id or name, a list of them to join by column name, or "
            "the rows themselves."
        )
    )
    model: Name | None = Field(default=None, description="The result becomes its next version.")
    temporary: bool = Field(
        default=False, description="Keep the job and the model out of lists, and for an hour only."
    )


class JobCheck(BaseModel):
    """What a job would do."""

    task: Task
    classes: list[Label] | None
    positive: Label | None
    columns: list[str] | None = Field(description="Those to learn from; null for all features.")
    choices: list[Choice]
    warnings: list[Notice]


class BatchRequest(BatchOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [_BATCH]})

    dataset: DatasetSource
    name: DatasetName | None = Field(default=None, description="Of the output.")
    tags: Tags = Field(default={})


class Progress(BaseModel):
    stage: Literal["queued", "validating", "fitting", "scoring", "done"] = "queued"
    iterations: int = 0
    kkt_violation: float | None = Field(default=None, description="The solve ends at `tol`.")
    boundaries_done: int = 0
    boundaries: int | None = None
    rows_done: int | None = Field(default=None, description="Of a batch.")
    rows: int | None = None
    cells_done: int | None = None
    cells: int | None = None
    trial: int | None = Field(
        default=None, description="The candidate that the solver's figures are of."
    )
    fold: int | None = None
    trials_done: int | None = None
    trials: int | None = Field(default=None, description="Grows as an automatic search refines.")
    metric: Metric | None = Field(default=None, description="What the trials are scored by.")
    best_score: float | None = None
    best_trial: int | None = Field(default=None, description="The number of the best so far.")


class Job(BaseModel):
    id: str
    kind: JobKind
    status: JobStatus
    request: dict[str, Any] = Field(
        description="As sent, with the dataset's id in place of its rows."
    )
    progress: Progress
    waiting_for: str | None = Field(default=None, description="While it is queued.")
    seconds_left: float | None = Field(default=None, description="A rough estimate, if it is long.")
    choices: list[Choice] = Field(default=[], description="What the request left open.")
    warnings: list[Notice]
    model: str | None = Field(
        description="The version that it made, or that a batch scores with.",
        examples=["three-points@1"],
    )
    output: str | None = Field(description="The dataset that a batch made.")
    error: Problem | None
    attempts: int = Field(description="The most tries that any part of the job has needed.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobQuery(TaggedPaging):
    status: JobStatus | None = None
    kind: JobKind | None = None


class Trial(search.Trial):
    """One candidate of a search."""

    error: Problem | None = None  # type: ignore[assignment]
