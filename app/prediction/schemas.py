from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.datasets.schemas import THREE_POINTS, DatasetSource
from app.errors import Notice
from app.schemas import Label, Strict
from app.tables import ReadOptions

TWO_ROWS = {"X": [[4, 4], [0, 1]]}


class Rows(Strict):
    X: list[Any] = Field(description="Rows: each an array, or an object keyed by column.")


class PredictOptions(ReadOptions):
    include: list[Literal["scores", "probabilities"]] = Field(
        default=[], description="Add these to the reply, with `classes`."
    )


class Predictions(BaseModel):
    model: str = Field(description="The version that answered.", examples=["three-points@1"])
    predictions: list[Label]
    warnings: list[Notice]
    classes: list[Label] | None = None
    scores: list[float] | list[list[float]] | None = Field(
        default=None,
        description="With two classes one number a row, and above 0 means `classes[1]`. With "
        "more, one for each class, and the largest wins.",
    )
    probabilities: list[list[float]] | None = None


class EvaluateRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": THREE_POINTS}]})  # type: ignore[dict-item]

    dataset: DatasetSource


class Metrics(BaseModel):
    """Those that apply. With two classes, precision, recall and F1 are the later class's; with
    more, they and ROC AUC (each against the rest) are means over the classes."""

    accuracy: float | None = None
    balanced_accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    roc_auc: float | None = Field(default=None, description="Absent if the rows have one class.")
    labels: list[Label] | None = Field(default=None, description="The confusion matrix's order.")
    confusion_matrix: list[list[int]] | None = Field(
        default=None, description="A row for each true label, a column for each predicted one."
    )
    hinge_loss: float | None = None
    zero_one_loss: float | None = None
    logistic_loss: float | None = None
    perceptron_loss: float | None = None
    log_loss: float | None = Field(default=None, description="Of the probabilities.")
    rmse: float | None = None
    mae: float | None = None
    max_error: float | None = None
    r2: float | None = None
    inside_share: float | None = Field(default=None, description="For novelty detection.")


class Evaluation(BaseModel):
    model: str
    n_rows: int
    metrics: Metrics
    warnings: list[Notice]
