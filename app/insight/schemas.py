from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.errors import Notice
from app.prediction.schemas import TWO_ROWS, Rows
from app.schemas import Label, Page
from app.tables import ReadOptions

MOST_ROWS = 1000
MOST_CONTRIBUTIONS = 10_000
MOST_VALUES = 1_000_000

Kind = Literal[
    "regions",
    "curve",
    "margins",
    "predicted",
    "precision_recall",
    "roc",
    "calibration",
    "residuals",
]


class ExplainRequest(Rows):
    model_config = ConfigDict(json_schema_extra={"examples": [{**TWO_ROWS, "top": 10}]})  # type: ignore[dict-item]

    top: int = Field(
        default=10,
        ge=0,
        le=MOST_CONTRIBUTIONS,
        description=f"Support vectors to list for each row. A request has up to {MOST_ROWS:,} "
        f"rows, and rows × top is at most {MOST_CONTRIBUTIONS:,}.",
    )


class ExplainOptions(ReadOptions):
    top: int = Field(default=10, ge=0, le=MOST_CONTRIBUTIONS, description="As in the JSON form.")


class Contribution(BaseModel):
    """One support vector's share of a score."""

    row: int | None = Field(description="In the dataset; null for a model imported from LIBSVM.")
    label: Label | None
    value: float = Field(description="alpha × sign × kernel; for regression, in your units.")
    kernel: float = Field(description="K(support vector, explained row), after scaling.")
    x: dict[str, Any] = Field(description="The row as uploaded, without its target.")


class TermShare(BaseModel):
    term: str
    value: float


class ColumnShare(BaseModel):
    column: str
    value: float
    terms: list[TermShare] | None = Field(
        default=None, description="A text's value, split among its words, largest in size first."
    )


class Explanation(BaseModel):
    """bias + the contributions' values + rest = score = base + the columns' values."""

    row: int = Field(description="Among the rows that were sent.")
    prediction: Label
    boundary: int = Field(
        description="With many classes, the winner's against the runner-up or the rest."
    )
    cell: int | None
    positive: Label | None = Field(description="The class that values above 0 speak for.")
    negative: Label | None
    score: float = Field(description="This boundary's; for regression, the prediction, or its log.")
    bias: float
    contributions: list[Contribution] = Field(description="Largest in size first.")
    rest: float = Field(description="The sum over the support vectors that are not listed.")
    base: float | None = Field(
        description="Linear kernel: the score of a row with each number at its training mean and "
        "no category. LIBSVM features are measured from 0."
    )
    columns: list[ColumnShare] | None = Field(
        description="Linear kernel: how far each column moves the score from `base`, largest in "
        "size first. LIBSVM features that move nothing are left out."
    )


class Explanations(Page[Explanation]):
    model: str = Field(description="The version that answered.", examples=["three-points@1"])
    warnings: list[Notice]


class PlotQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Kind | None = Field(
        default=None,
        description="`regions`: over two columns. `curve`: along one. `margins`: a histogram of "
        "functional margins (or residuals) with the loss. `predicted`: a regression against its "
        "targets. `precision_recall`, `roc`, `calibration` and `residuals` show a validated "
        "model's held-out rows. If not given, it follows from `x`, `y` and the columns.",
    )
    x: str | None = Field(default=None, description="The column across; else the first.")
    y: str | None = Field(default=None, description="The column upwards; else the next.")
    boundary: int | None = Field(
        default=None, ge=0, description="Of many classes, show only this pair from /boundaries."
    )
