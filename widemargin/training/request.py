"""What a training job may ask for."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from solver.settings import KernelName, Scaling, TargetScaling, Task
from widemargin.features.encoders.base import Transform
from widemargin.model.params import (
    Coef0,
    Degree,
    Epsilon,
    Gamma,
    KernelParams,
    Nu,
    Params,
    Positive,
)
from widemargin.quality.schemas import USUAL_METRICS, AbstainRequest, Metric, ThresholdRequest
from widemargin.schemas import LABELS_MEANT, DatasetSource, Label, Strict, Tags

T = TypeVar("T")
ColumnOrNone = Annotated[
    str | None,
    BeforeValidator(lambda given: None if given is False else given, str | Literal[False] | None),
]
Listed = Annotated[list[T], Field(min_length=1)] | None

_TEXTBOOK = {
    *("kernel", "C", "lambda", "nu", "gamma", "degree", "coef0", "epsilon", "margin", "solver"),
    "loss",
}


class Scoring(Strict):
    folds: int = Field(default=5, ge=2, le=100)
    share: float | None = Field(
        default=None,
        ge=0.01,
        le=0.5,
        description="Each fold's share of the rows, if the folds need not score them all.",
    )
    metric: Metric | None = Field(
        default=None,
        description="If not given: `accuracy`, `r2`, `balanced_accuracy` for novelty, or what "
        "suits the `threshold`.",
    )
    seed: int = Field(default=0, ge=0, lt=2**63)
    group: ColumnOrNone = Field(
        default=None,
        description="A column. Rows that share its value stay in one fold. If not given, a "
        "repeated id of a person or an account; `false` is none.",
    )
    time: ColumnOrNone = Field(
        default=None,
        description="A column. Each fold is scored by a model of earlier rows only. If not given, "
        "the column that says when each row happened; `false` is none.",
    )
    holdout: Annotated[float, Field(gt=0, lt=1)] | DatasetSource | None = Field(
        default=None,
        description="A share of the rows, or a dataset. Training, search and threshold never see "
        "it, and it gives the reported figures.",
    )


class Grid(Strict):
    """Every combination of these lists is tried."""

    kernel: Listed[KernelName] = None
    gamma: Listed[Gamma] = None
    degree: Listed[Degree] = None
    coef0: Listed[Coef0] = None
    epsilon: Listed[Epsilon] = None
    class_weight: Listed[Literal["balanced"] | dict[str, Positive] | None] = None
    nu: Listed[Nu] = None
    lambda_: Listed[Positive] = Field(default=None, alias="lambda")
    C: Listed[Positive] = None


class ColumnRequest(Strict):
    """Which of a dataset's columns to use, and how to scale them."""

    target: str | None = Field(
        default=None,
        description="The column to predict; else `y`, or the last of a file with no header.",
    )
    columns: list[str] | None = Field(
        default=None, description="The columns to use, as they are; else all that can help."
    )
    drop: list[str] | None = Field(default=None, description="Columns to leave out.")
    scaling: Scaling = Field(
        default="auto",
        description="`auto` is `none` for a hard margin, a precomputed kernel or numbers within "
        "[-1, 1]; `maxabs` where nine numbers in ten are zero; else `standard`. "
        "`learned` is a distance for the `laplacian` kernel, which an automatic job takes.",
    )


def _until_chosen() -> Task:
    """As a factory, it is not shown as the field's default."""
    return "classification"


class TrainingRequest(ColumnRequest):
    task: Task = Field(
        default_factory=_until_chosen,
        description="If not given, it follows from the target.",
    )
    use: list[str] | None = Field(
        default=None, description="Columns to use as they are, beside those that are chosen."
    )
    weight: str | None = Field(default=None, description="The column of row weights.")
    text: list[str] | None = Field(
        default=None,
        description="Columns to learn from as text; else all that hold free text.",
    )
    text_model: Annotated[str, Field(min_length=1)] | Literal[False] | None = Field(
        default=None,
        description="A pretrained encoder for the texts, of those in WIDEMARGIN_TEXT_MODELS. An "
        "automatic job takes the first; `false` is none.",
    )
    transforms: dict[str, Transform] | None = Field(
        default=None,
        description="By column: `log` or `quantile` for numbers, `cycles` or `calendar` for "
        "dates, `category` for codes, `score` for texts.",
    )
    labels: dict[str, Label] | None = Field(default=None, description=LABELS_MEANT)
    forget: Literal["unused"] | list[str] | None = Field(
        default=None,
        description="Columns to leave out and never to show, or `unused` for all such. Rows "
        "sent in the request then go when the job ends.",
    )
    target_scaling: TargetScaling | None = Field(
        default=None,
        description=(
            "For regression: `standard`, unless `scaling` is `none`. `log` also standardises."
        ),
    )
    floor: Annotated[float, Field(ge=-1e100, le=1e100)] | Literal[False] | None = Field(
        default=None,
        description="For regression: no prediction is below it. An automatic job takes 0 if the "
        "target is never negative; `false` is none.",
    )
    params: Params = Params()
    positive: Label | None = Field(
        default=None,
        description="The class that precision, recall and a threshold are about; of two, the one "
        "that says yes, or else the rarer. For novelty, the anomalous label.",
    )
    normal: Label | None = Field(
        default=None, description="For novelty: the normal label, if all others are anomalous."
    )
    threshold: ThresholdRequest | None = Field(default=None, description="For two classes.")
    abstain: AbstainRequest | None = Field(
        default=None, description="Answer only the rows on which this accuracy holds."
    )
    validation: Scoring | Literal[False] | None = Field(
        default=None, description="Score it on held-out rows. An automatic job is, unless `false`."
    )
    search: Literal["auto"] | Grid | None = Field(
        default=None, description="Cross-validate many candidates, and refit the best."
    )
    warm_start: str | None = Field(default=None, description="A model to start from.")
    time_limit: float = Field(
        default=3600, gt=0, le=1e7, description="Seconds. The best model so far is kept."
    )
    tags: Tags = Field(default={})

    @property
    def searched(self) -> dict[str, list[Any]]:
        grid = self.search if isinstance(self.search, Grid) else Grid()
        return grid.model_dump(by_alias=True, exclude_none=True)

    @property
    def is_automatic(self) -> bool:
        """Of a request as it was sent: whether it leaves the SVM to us."""
        named = {*self.params.model_dump(), *self.searched}
        return "scaling" not in self.model_fields_set and not named & _TEXTBOOK

    @property
    def chooses(self) -> bool:
        """Whether held-out scores decide something about the model."""
        return bool(self.search or self.abstain or (self.threshold and self.threshold.is_chosen))

    @property
    def scoring(self) -> Scoring | None:
        """The validation, asked for or needed, with its metric."""
        if not self.validation and not self.chooses:
            return None
        return (self.validation or Scoring()).model_copy(update={"metric": self.metric})

    @property
    def folds(self) -> Scoring | None:
        """The same if it has folds, which a holdout alone does not need."""
        asked = self.scoring
        alone = asked and asked.holdout is not None and "folds" not in asked.model_fields_set
        return None if alone and not self.chooses else asked

    @property
    def metric(self) -> Metric:
        if self.validation and self.validation.metric:
            return self.validation.metric
        if (goal := self.threshold) is None or self.task == "regression":
            return USUAL_METRICS[self.task]
        if goal.recall or goal.precision:  # all of a search's candidates tie on the one asked for
            return "recall" if bool(goal.recall) == (self.search is None) else "precision"
        return "cost" if goal.cost else goal.best or "balanced_accuracy"

    def changed(self, changes: dict[str, Any]) -> Self:
        """Changes to `validation` join what it has."""
        if isinstance(own := changes.get("validation"), dict):
            changes = changes | {
                "validation": (self.validation or Scoring()).model_copy(update=own)
            }
        return self.model_copy(update=changes)

    def with_params(self, changes: dict[str, Any]) -> Self:
        return self.model_copy(update={"params": self.params.changed(changes)}) if changes else self


_FIRST_FAULT = Field(fail_fast=True)


class KernelCheckRequest(ColumnRequest):
    """Give `matrix`, or `dataset` with the kernel's `params`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"matrix": [[1, 2], [2, 1]]}]})

    matrix: Annotated[list[Annotated[list[float], _FIRST_FAULT]], _FIRST_FAULT] | None = None
    dataset: DatasetSource | None = None
    params: KernelParams = KernelParams()


class KernelCheck(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    symmetric: bool
    positive_semidefinite: bool
    min_eigenvalue: float
    rows_checked: int = Field(description="Of more than 2,000 rows, an even sample is checked.")
