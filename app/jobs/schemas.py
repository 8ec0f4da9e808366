from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from app.datasets.schemas import THREE_POINTS, DatasetSource
from app.errors import Notice
from app.models.params import Coef0, Degree, Epsilon, Gamma, KernelParams, Nu, Params, Positive
from app.models.schemas import Metric
from app.problems import Problem
from app.schemas import Name, Paging, Strict
from solver.settings import KernelName, Scaling, Task

T = TypeVar("T")
Choices = Annotated[list[T], Field(min_length=1)] | None

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]

_EXAMPLE: dict[str, Any] = {
    "dataset": THREE_POINTS,
    "model": "three-points",
    "params": {"kernel": "linear", "margin": "hard"},
}


class Folds(Strict):
    folds: int = Field(default=5, ge=2, le=100)
    metric: Metric | None = Field(default=None, description="`accuracy` or `r2` if not given.")
    seed: int = Field(default=0, ge=0, lt=2**63)


class Grid(Strict):
    """Every combination of these lists is tried."""

    kernel: Choices[KernelName] = None
    gamma: Choices[Gamma] = None
    degree: Choices[Degree] = None
    coef0: Choices[Coef0] = None
    epsilon: Choices[Epsilon] = None
    class_weight: Choices[Literal["balanced"] | dict[str, Positive] | None] = None
    nu: Choices[Nu] = None
    lambda_: Choices[Positive] = Field(default=None, alias="lambda")
    C: Choices[Positive] = None


class Columns(Strict):
    """Which of a dataset's columns to use, and how to scale them."""

    target: str | None = Field(
        default=None,
        description="The column to predict; else `y`, or the last of a file with no header.",
    )
    columns: list[str] | None = Field(default=None, description="The columns to use; else all.")
    drop: list[str] | None = Field(default=None, description="Columns to leave out.")
    scaling: Scaling = Field(
        default="auto",
        description="`auto` is `none` for a hard margin, a precomputed kernel or numbers within "
        "[-1, 1]; `maxabs` where nine numbers in ten are zero; else `standard`.",
    )


class JobRequest(Columns):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    dataset: DatasetSource
    model: Name | None = Field(default=None, description="The result becomes its next version.")
    task: Task = "classification"
    weight: str | None = Field(default=None, description="The column of row weights.")
    target_scaling: Literal["none", "standard"] | None = Field(
        default=None, description="For regression: `standard`, unless `scaling` is `none`."
    )
    params: Params = Params()
    validation: Folds | None = Field(default=None, description="Cross-validate, too.")
    search: Literal["auto"] | Grid | None = Field(
        default=None, description="Cross-validate many candidates, and refit the best on all rows."
    )
    warm_start: str | None = Field(default=None, description="A model to start from.")
    time_limit: float = Field(
        default=3600, gt=0, le=1e7, description="Seconds. The best model so far is kept."
    )
    temporary: bool = Field(
        default=False, description="Keep the job and the model out of lists, and for an hour only."
    )

    @property
    def folds(self) -> Folds | None:
        """The cross-validation to run, if any, with its metric."""
        if self.validation is None and self.search is None:
            return None
        folds = self.validation or Folds()
        usual = "r2" if self.task == "regression" else "accuracy"
        return folds.model_copy(update={"metric": folds.metric or usual})

    def as_given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, by_alias=True)


class Progress(BaseModel):
    stage: Literal["queued", "validating", "fitting", "done"] = "queued"
    iterations: int = 0
    kkt_violation: float | None = Field(default=None, description="The solve ends at `tol`.")
    boundaries_done: int = 0
    boundaries: int | None = None
    trials_done: int | None = None
    trials: int | None = Field(default=None, description="Grows as an automatic search refines.")
    best_score: float | None = None


class Job(BaseModel):
    id: str
    status: JobStatus
    request: dict[str, Any] = Field(
        description="As sent, with the dataset's id in place of its rows."
    )
    progress: Progress
    warnings: list[Notice]
    model: str | None = Field(examples=["three-points@1"])
    error: Problem | None
    attempts: int = Field(description="The most tries that any part of the job has needed.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobQuery(Paging):
    status: JobStatus | None = None


class Trial(BaseModel):
    """One candidate of a search."""

    number: int
    round: int
    params: dict[str, Any] = Field(description="Where it differs from the job's `params`.")
    status: Literal["queued", "succeeded", "failed", "time_limit", "cancelled"] = "queued"
    scores: list[float | None] = Field(description="One for each fold; null until it is known.")
    mean: float | None = None
    std: float | None = None
    seconds: float = 0
    error: Problem | None = None


class KernelCheckRequest(Columns):
    """Give `matrix`, or `dataset` with the kernel's `params`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"matrix": [[1, 2], [2, 1]]}]})

    matrix: list[list[float]] | None = None
    dataset: DatasetSource | None = None
    params: KernelParams = KernelParams()


class KernelCheck(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    symmetric: bool
    positive_semidefinite: bool
    min_eigenvalue: float
    rows_checked: int = Field(description="Of more than 2,000 rows, an even sample is checked.")
