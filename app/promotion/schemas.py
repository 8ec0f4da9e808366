from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.datasets.schemas import THREE_POINTS, DatasetSource
from app.errors import Notice
from app.prediction.schemas import EvaluateRequest
from app.quality.schemas import Interval, Metric
from app.schemas import Label, Strict

_METRIC = "Else the one that b was validated by, with F1 for recall or precision."
_EXAMPLE: dict[str, Any] = {"models": ["three-points@1", "three-points"], "dataset": THREE_POINTS}


class ComparisonRequest(EvaluateRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    models: list[str] = Field(min_length=2, max_length=2, description="Two references: a and b.")
    metric: Metric | None = Field(default=None, description=_METRIC)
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


class AliasTarget(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 1}]})

    version: Annotated[int, Field(ge=1, lt=2**31)]
    if_better_on: DatasetSource | None = Field(
        default=None,
        description="Move it only if the version beats its holder on the rows of this dataset "
        "that neither was trained on.",
    )
    metric: Metric | None = Field(default=None, description=_METRIC)

    @model_validator(mode="after")
    def _metric_has_a_use(self) -> Self:
        if self.metric and self.if_better_on is None:
            raise ValueError("`metric` needs a dataset in `if_better_on`")
        return self


class Alias(BaseModel):
    name: str
    alias: str
    version: int
    comparison: Comparison | None = Field(description="Null if none was asked for, or needed.")


class Move(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    version: int | None = Field(description="Null where the alias was deleted.")
    previous: int | None
    moved_at: datetime
    comparison: Comparison | None = Field(description="Without its warnings, which quote rows.")
