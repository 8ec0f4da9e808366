from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from solver.attribution.moves import Method
from widemargin.errors import Notice
from widemargin.prediction.schemas import TWO_ROWS, Rows
from widemargin.schemas import Label, Page
from widemargin.tables import ReadOptions

MOST_ROWS = 1000
MOST_CONTRIBUTIONS = 10_000
MOST_VALUES = 1_000_000
USUAL_TOP = 10

By = Literal["vectors", "columns"]
Source = Literal["training_rows", "support_vectors", "profile"]

Kind = Literal[
    "regions",
    "curve",
    "margins",
    "predicted",
    "precision_recall",
    "roc",
    "calibration",
    "residuals",
    "importance",
    "distance",
    "reasons",
]


class ExplainRequest(Rows):
    model_config = ConfigDict(json_schema_extra={"examples": [{**TWO_ROWS, "top": 10}]})  # type: ignore[dict-item]

    by: By = Field(
        default="vectors",
        description="Split each score among support vectors, or among columns. With `base_row`, "
        "or for a model that holds no training rows, the default is `columns`.",
    )
    base_row: Literal["typical"] | list[Any] | dict[str, Any] | None = Field(
        default=None,
        description="By column: compare with this row, or with the `typical` one of medians and "
        "commonest categories, and not with the whole training distribution.",
    )
    top: int = Field(
        default=USUAL_TOP,
        ge=0,
        le=MOST_CONTRIBUTIONS,
        description="Support vectors or columns to list for each row. Unless it is given, all "
        f"columns are. A request has up to {MOST_ROWS:,} rows, and by support vector rows × top "
        f"is at most {MOST_CONTRIBUTIONS:,}.",
    )


class ExplainOptions(ReadOptions):
    by: By | None = Field(default=None, description="As in the JSON form.")
    base_row: str | None = Field(default=None, description="`typical`, or one row in JSON.")
    top: int | None = Field(
        default=None, ge=0, le=MOST_CONTRIBUTIONS, description="As in the JSON form."
    )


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


class _Explained(BaseModel):
    row: int = Field(description="Among the rows that were sent.")
    prediction: Label | None = Field(description="Null where the model abstains.")
    boundary: int = Field(
        description="With many classes, the winner's against the runner-up or the rest."
    )
    cell: int | None
    positive: Label | None = Field(description="The class that values above 0 speak for.")
    negative: Label | None
    score: float = Field(
        description="This boundary's; for regression, the prediction before any floor, or its log."
    )


class Explanation(_Explained):
    """bias + the contributions' values + rest = score = base + the columns' values."""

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


class ColumnReason(ColumnShare):
    x: Any = Field(description="The explained row's own value.")


_METHODS = (
    "`shapley` values are exact. Polynomial and sigmoid kernels have `integrated_gradients`. Cells "
    "have `sampled_shapley`, unless a row differs from a `base_row` in at most 11 columns."
)


class ColumnExplanation(_Explained):
    """base + the columns' values + rest = score."""

    method: Method = Field(description=_METHODS)
    base: float = Field(
        description="The mean score with each column drawn from its training distribution, or "
        "the score of `base_row`."
    )
    columns: list[ColumnReason] = Field(
        description="How far each moves the score from `base`, largest in size first. Of many "
        "LIBSVM features, those that the row lacks are one column, `(absent features)`."
    )
    rest: float = Field(description="The sum over the columns that `top` leaves out.")
    base_row: dict[str, Any] | None = Field(
        description="The row that was asked for, as /predict takes it, or the typical one if the "
        "model has no profile. Null when the comparison is with the training distribution."
    )


class ColumnExplanations(Page[ColumnExplanation]):
    model: str = Field(description="The version that answered.", examples=["three-points@1"])
    warnings: list[Notice]


class ColumnImportance(BaseModel):
    column: str
    importance: float = Field(description="The mean size of its value in explanations by column.")


class Importances(Page[ColumnImportance]):
    """Largest first. Of many LIBSVM features, those that none of the rows has are left out."""

    model: str = Field(description="The version that answered.", examples=["three-points@1"])
    method: Method = Field(description=_METHODS)
    computed_on: Source = Field(
        description="The support vectors once the dataset is gone. For a model that holds no rows, "
        "rows drawn from its profile."
    )
    n_rows: int = Field(description="How many of those were explained, drawn at random.")
    warnings: list[Notice]


class PlotQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Kind | None = Field(
        default=None,
        description="`regions`: over two columns. `curve`: along one. `margins`: a histogram of "
        "functional margins (or residuals) with the loss. `predicted`: a regression against its "
        "targets. `precision_recall`, `roc`, `calibration` and `residuals` show a validated "
        "model's held-out rows. `importance` ranks the columns, and `reasons` splits the score of "
        "`values` among them. `distance` has the learned curves. If not given, it follows from "
        "the other options and the columns.",
    )
    x: str | None = Field(default=None, description="The column across; else the first.")
    y: str | None = Field(default=None, description="The column upwards; else the next.")
    boundary: int | None = Field(
        default=None, ge=0, description="Of many classes, show only this pair from /boundaries."
    )
    values: str | None = Field(
        default=None, description="For `reasons`: one row in JSON, as an array or an object."
    )
    base_row: str | None = Field(
        default=None, description="For `reasons`: `typical`, or a row in JSON to compare with."
    )
