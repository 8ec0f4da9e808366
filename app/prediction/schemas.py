from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.datasets.schemas import THREE_POINTS, DatasetSource
from app.errors import Notice
from app.quality.schemas import Metrics
from app.schemas import LABELS_MEANT, Label, Page, Strict
from app.tables.options import RowOptions

Included = Literal["scores", "probabilities", "row", "unfamiliar"]

TWO_ROWS = {"X": [[4, 4], [0, 1]]}


class Rows(Strict):
    X: list[Any] = Field(description="Rows: each an array, or an object keyed by column.")


class PredictOptions(RowOptions):
    include: list[Included] = Field(default=[], description="Add these to the reply.")
    keep: list[str] = Field(
        default=[], description="A column to send back, or `*` for all. Repeat it for several."
    )


class RowError(BaseModel):
    row: int
    detail: str


class Predictions(BaseModel):
    model: str = Field(description="The version that answered.", examples=["three-points@1"])
    predictions: list[Label | None]
    warnings: list[Notice]
    classes: list[Label] | None = None
    scores: list[float | None] | list[list[float] | None] | None = Field(
        default=None,
        description="With two classes one number a row, and above 0 (or the threshold) means "
        "`classes[1]`. With "
        "more, one for each class, and the largest wins.",
    )
    probabilities: list[list[float] | None] | None = None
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
    metrics: Metrics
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
