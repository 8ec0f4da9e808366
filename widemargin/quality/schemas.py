from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_serializer, model_validator

from widemargin.schemas import Label, Strict

Metric = Literal[
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "roc_auc",
    "average_precision",
    "log_loss",
    "brier",
    "cost",
    "rmse",
    "mae",
    "mape",
    "r2",
]
USUAL_METRICS: dict[str, Metric] = {
    "classification": "accuracy",
    "regression": "r2",
    "novelty": "balanced_accuracy",
}
Interval = Annotated[list[float], Field(min_length=2, max_length=2)]


class Metrics(BaseModel):
    """Those that apply. Precision, recall, F1, ROC AUC and average precision are those of the
    class `positive` against the rest. Without one, they are means over the classes."""

    accuracy: float | None = None
    balanced_accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    roc_auc: float | None = Field(default=None, description="Absent if the rows have one class.")
    average_precision: float | None = None
    labels: list[Label] | None = Field(default=None, description="The confusion matrix's order.")
    confusion_matrix: list[list[int]] | None = Field(
        default=None, description="A row for each true label, a column for each predicted one."
    )
    hinge_loss: float | None = None
    zero_one_loss: float | None = None
    logistic_loss: float | None = None
    perceptron_loss: float | None = None
    log_loss: float | None = Field(default=None, description="Of the probabilities.")
    brier: float | None = Field(default=None, description="Of the probabilities.")
    cost: float | None = Field(default=None, description="For each row, by `threshold.cost`.")
    rmse: float | None = None
    mae: float | None = None
    mape: float | None = Field(default=None, description="0.1 is 10%. Absent if a target is 0.")
    max_error: float | None = None
    r2: float | None = None
    inside_share: float | None = Field(default=None, description="For novelty detection.")

    @model_serializer(mode="wrap")
    def _those_that_apply(self, dump):  # type: ignore[no-untyped-def]
        return {name: value for name, value in dump(self).items() if value is not None}


class Validation(BaseModel):
    """How the served rule did on rows that it was not trained on."""

    metric: Metric
    folds: int = Field(description="0 if a holdout made them needless.")
    seed: int
    group: str | None = None
    time: str | None = None
    holdout: float | str | None = None
    mean: float = Field(description="The holdout's score if there is one; else that of the folds.")
    std: float | None = Field(description="Of `scores`.")
    scores: list[float] = Field(description="One for each fold.")
    n_rows: int | None = Field(default=None, description="The rows behind `mean` and `metrics`.")
    interval: Interval | None = Field(default=None, description="95%, for `mean`.")
    baseline: float | None = Field(
        default=None, description="The score of a model that ignores its input."
    )
    metrics: Metrics | None = None


class Costs(Strict):
    false_positive: float = Field(gt=0, le=1e30)
    false_negative: float = Field(gt=0, le=1e30)


class ThresholdRequest(Strict):
    """Give one. `probability` and `score` set the threshold, and the others have it chosen."""

    probability: float | None = Field(
        default=None, gt=0, lt=1, description="Predict `positive` above this probability of it."
    )
    score: float | None = Field(
        default=None, ge=-1e100, le=1e100, description="Takes the place of 0 among the `scores`."
    )
    recall: float | None = Field(default=None, gt=0, le=1)
    precision: float | None = Field(default=None, gt=0, le=1)
    best: Literal["f1"] | None = None
    cost: Costs | None = None

    @model_validator(mode="after")
    def _just_one(self) -> Self:
        if len(self.model_dump()) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self

    @model_serializer(mode="wrap")
    def _as_given(self, dump):  # type: ignore[no-untyped-def]
        return {name: value for name, value in dump(self).items() if value is not None}

    @property
    def is_chosen(self) -> bool:
        return self.probability is None and self.score is None


class Threshold(BaseModel):
    """Where the model's decision changes. The figures are null if it was not validated."""

    request: ThresholdRequest
    on: Literal["probability", "score"] = Field(
        description="What `value` is: the probability of `positive`, or a prediction's score."
    )
    value: float
    precision: float | None = None
    recall: float | None = None
    precision_interval: Interval | None = None
    recall_interval: Interval | None = None


class AbstainRequest(Strict):
    accuracy: float = Field(gt=0, lt=1, description="Of the rows that get an answer.")


class Answered(BaseModel):
    """Of a model that abstains, on rows that had no part in choosing its `confidence`."""

    accuracy: float | None = Field(description="Of the answered rows; null if there were none.")
    accuracy_interval: Interval | None
    answered: float = Field(description="Their share of all rows.")
    answered_interval: Interval | None


class Abstention(Answered):
    request: AbstainRequest
    confidence: float = Field(
        ge=0,
        le=1,
        description="A row is answered if its class has this probability, unless it is unfamiliar.",
    )
