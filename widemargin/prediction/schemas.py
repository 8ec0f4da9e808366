from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from widemargin.errors import Notice
from widemargin.quality.schemas import Answered, Interval, Metric, Metrics
from widemargin.schemas import LABELS_MEANT, THREE_POINTS, DatasetSource, Label, Page, Strict
from widemargin.tables.options import RowOptions

Included = Literal["scores", "probabilities", "row", "unfamiliar", "interval", "set"]

TWO_ROWS = {"X": [[4, 4], [0, 1]]}


class Rows(Strict):
    X: list[Any] = Field(description="Rows: each an array, or an object keyed by column.")


class Extras(BaseModel):
    """What is wanted beside the predictions."""

    include: Sequence[str] = ()
    coverage: float = Field(
        default=0.9,
        gt=0,
        lt=1,
        description="The share of rows whose `interval` or `set` is to hold the truth.",
    )

    @property
    def by_class(self) -> bool:
        return any(each in self.include for each in ("scores", "probabilities", "set", "reasons"))


class PredictOptions(RowOptions, Extras):
    include: list[Included] = Field(default=[], description="Add these to the reply.")
    keep: list[str] = Field(
        default=[], description="A column to send back, or `*` for all. Repeat it for several."
    )


class BatchOptions(Strict, Extras):
    keep: list[str] = Field(default=[], description="Columns to copy to the output; `*` is all.")
    include: list[Literal[Included, "reasons"]] = Field(
        default=[], description="Further columns for the output."
    )
    bad_rows: Literal["refuse", "report"] = Field(
        default="refuse",
        description="`report` answers the other rows, and gives the cause in the column `error`.",
    )


class RowError(BaseModel):
    row: int
    detail: str


class Predictions(BaseModel):
    model: str = Field(description="The version that answered.", examples=["three-points@1"])
    predictions: list[Label | None] = Field(description="Null where the model abstains.")
    warnings: list[Notice]
    classes: list[Label] | None = None
    scores: list[float | None] | list[list[float] | None] | None = Field(
        default=None,
        description="With two classes one number a row, and above 0 (or the threshold) means "
        "`classes[1]`. With "
        "more, one for each class, and the largest wins.",
    )
    probabilities: list[list[float] | None] | None = None
    intervals: list[Interval | None] | None = None
    sets: list[list[Label] | None] | None = Field(
        default=None, description="The classes that cannot be ruled out, the likeliest first."
    )
    rows: list[int] | None = Field(
        default=None,
        description="Each prediction's row under the header, empty ones counted. Always there if "
        "any row was left out.",
    )
    unfamiliar: list[list[str] | None] | None = Field(
        default=None, description="For each row, the columns that make it unlike the training rows."
    )
    kept: dict[str, list[Any]] | None = None
    errors: list[RowError] | None = None


class EvaluateRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": THREE_POINTS}]})  # type: ignore[dict-item]

    dataset: DatasetSource
    target: str | None = Field(default=None, description="The column of labels; else the model's.")
    labels: dict[str, Label] | None = Field(default=None, description=LABELS_MEANT)
    positive: Label | None = Field(
        default=None,
        description="The class to report on, or for novelty the anomalous label.",
    )
    normal: Label | None = Field(default=None, description="For novelty, the normal label.")


class Evaluation(BaseModel):
    model: str
    n_rows: int = Field(description="The rows behind `metrics`.")
    n_seen: int = Field(
        description="Rows that the model was trained on. They count only in a training score."
    )
    training_score: bool = Field(
        description="All or nearly all rows were seen, so `metrics` are of all, and flatter it."
    )
    positive: Label | None = Field(
        default=None,
        description="What precision and recall are about. For novelty, -1 is the anomalies.",
    )
    metrics: Metrics = Field(description="Of all rows, as if the model never abstained.")
    abstain: Answered | None = None
    warnings: list[Notice]


class ToLabelRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": TWO_ROWS, "n": 1}]})  # type: ignore[dict-item]

    dataset: DatasetSource
    n: int = Field(default=100, ge=1, le=5000, description="How many rows to choose.")


class RowToLabel(BaseModel):
    row: int = Field(description="In the dataset.")
    prediction: Label = Field(description="The model's best guess, even where it would abstain.")
    score: float = Field(
        description="As /predict gives it; with many classes, the predicted one's."
    )
    x: dict[str, Any] = Field(description="The row's values.")


class ToLabel(Page[RowToLabel]):
    """Those that would teach most come first."""

    model: str
    warnings: list[Notice]


class DriftRequest(Strict):
    model_config = EvaluateRequest.model_config

    dataset: DatasetSource


class ColumnDrift(BaseModel):
    column: str
    shift: float = Field(
        description="From 0 to 1: the largest change in the share of rows that lie in any range, "
        "have any set of categories, hold any common word, or are gaps."
    )
    drifted: bool = Field(
        description="The shift is above 0.1 and beyond sampling noise, or `unfamiliar` above 2%."
    )
    unfamiliar: float = Field(description="The share of rows far outside the training values.")
    effective_rows: int | None = Field(
        default=None,
        description="How many independent rows the dataset is worth in this column: fewer than "
        "`n_rows` where rows come in groups, such as a patient's visits.",
    )


class Drift(Page[ColumnDrift]):
    model: str
    n_rows: int = Field(description="The rows compared: a random sample of a large dataset.")
    warnings: list[Notice]


USUAL_METRIC = "Else the one that b was validated by, with F1 for recall or precision."
_EXAMPLE: dict[str, Any] = {"models": ["three-points@1", "three-points"], "dataset": THREE_POINTS}


class ComparisonRequest(EvaluateRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    models: list[str] = Field(min_length=2, max_length=2, description="Two references: a and b.")
    metric: Metric | None = Field(default=None, description=USUAL_METRIC)
    group: str | None = Field(
        default=None,
        description="A column whose rows go together; else the one that validation grouped by.",
    )


class Comparison(BaseModel):
    models: list[str]
    dataset: str | None = Field(description="Its id; null for rows that came in the request.")
    n_rows: int = Field(description="The rows behind `scores`.")
    n_seen: int | None = Field(
        default=None,
        description="Rows that either was trained on. They count only in a training score. Null "
        "in a move that release 0.2 recorded, like `n_copies` and `p_value`.",
    )
    n_copies: int | None = Field(default=None, description="Rows left out as copies of others.")
    training_score: bool = Field(
        default=False, description="All or nearly all rows were seen, so neither is `better`."
    )
    metric: Metric
    positive: Label | None
    scores: list[float]
    difference: float = Field(description="b's score less a's.")
    interval: Interval = Field(description="95%, for `difference`, paired by row.")
    p_value: float | None = Field(
        default=None, description="Two-sided. Below 0.05 just when the interval leaves out 0."
    )
    better: str | None = Field(
        description="The better version, if the interval leaves out 0 on rows that neither saw."
    )
    warnings: list[Notice]
