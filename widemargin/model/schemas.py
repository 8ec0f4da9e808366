from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from solver.results import Position, Status
from solver.settings import Scaling, Task
from widemargin.errors import Choice, Notice
from widemargin.features.encoders.base import Transform
from widemargin.features.pretrained import Pretrained
from widemargin.model.params import Params
from widemargin.quality.schemas import Abstention, Threshold, Validation
from widemargin.schemas import DatasetRecord, Label, Paging, Tags

MOST_LISTED_FEATURES = 10_000
DENSITY_MARKS = 10

SvmType = Literal["c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"]


class Certificate(BaseModel):
    """The proof, computed in float64 from the stored model on every training row."""

    model_config = ConfigDict(from_attributes=True)

    status: Status = Field(
        description="`optimal`: feasible alphas, a valid kernel, and a violation within `tol`. "
        "`stationary`: the same, but the kernel is not known to be positive semidefinite."
    )
    scope: Literal["whole", "cells"] = Field(
        default="whole",
        description="With `cells`, each cell is certified, and not the problem on all rows.",
    )
    primal: float | None = Field(description="Null for a hard margin that was stopped unmet.")
    dual: float = Field(description="No model's primal can be lower.")
    relative_gap: float | None
    kkt_violation: float


class LibsvmOrigin(BaseModel):
    """What an imported LIBSVM file says beyond the model. An export to LIBSVM writes it again."""

    svm_type: SvmType
    noise_scale: float | None = Field(
        default=None,
        description="A regression's `probA`: the scale of the Laplace distribution of its errors, "
        "in the target's units.",
    )
    density_marks: list[float] | None = Field(
        default=None,
        min_length=DENSITY_MARKS,
        max_length=DENSITY_MARKS,
        description="A one-class model's `prob_density_marks`: scores that divide its training "
        "rows by density.",
    )


class Origin(BaseModel):
    """What made a version. It outlives the job and the datasets, and travels in a native export."""

    job: str
    request: dict[str, Any] = Field(description="Sent to /v1/jobs again, it gives the same model.")
    release: str = Field(description="Of widemargin.")
    datasets: list[DatasetRecord] = Field(description="Those of the request's `dataset`, in order.")
    holdout: DatasetRecord | None = None
    warm_start: str | None = Field(
        default=None, description="The version that it started from. The `request` needs none."
    )


class Holds(BaseModel):
    """The training data that a model stores: its support vectors, and their labels."""

    rows: int
    columns: list[str] | None = Field(description="Beside the target. Null past 10,000.")


class ModelFacts(BaseModel):
    """The settings are those really used: sent again, they give the same model."""

    task: Task
    classes: list[Label] | None
    columns: list[str] | None = Field(description="Null past 10,000: all but those in `drop`.")
    drop: list[str] | None = None
    target: str | None = None
    weight: str | None = None
    text: list[str] | None = None
    text_model: Pretrained | None = None
    transforms: dict[str, Transform] | None = None
    labels: dict[str, Label] | None = None
    forget: Literal["unused"] | list[str] | None = None
    positive: Label | None = Field(
        default=None,
        description="The class that metrics are about; for novelty, the anomalous label.",
    )
    normal: Label | None = Field(default=None, description="For novelty, the normal label.")
    threshold: Threshold | None = None
    abstain: Abstention | None = None
    params: Params
    scaling: Scaling
    target_scaling: Literal["none", "standard", "minmax", "log"] | None = None
    floor: float | None = Field(default=None, description="No prediction is below it.")
    n_rows: int | None = Field(default=None, description="Rows trained on; null if imported.")
    n_features: int = Field(description="Numbers in a row, once all columns are encoded.")
    n_support: int = Field(
        description="Distinct rows that are a support vector of any boundary, in each cell."
    )
    distance: dict[str, float] | None = Field(
        default=None, description="Each column's share of a learned distance, the largest first."
    )
    holds: Holds | None = None
    inspectable: bool = Field(
        default=True, description="False if it came from a native export without `rows=true`."
    )
    cells: int | None = Field(default=None, description="How many there are, if the model has any.")
    iterations: int | None = Field(default=None, description="The solver's steps.")
    fit_seconds: float | None = None
    certificate: Certificate | None = None
    validation: Validation | None = None
    libsvm: LibsvmOrigin | None = None
    origin: Origin | None = Field(default=None, description="Null if from LIBSVM or release 0.1.")
    tags: Tags = {}
    choices: list[Choice] = Field(default=[], description="What the request left open.")
    warnings: list[Notice] = []


class ModelVersion(ModelFacts):
    name: str
    version: int
    aliases: list[str]
    created_at: datetime


class Boundary(BaseModel):
    """Widths and distances are in the space that the solver saw, and null where w = 0."""

    index: int
    cell: int | None
    positive: Label | None
    negative: Label | None = Field(description="Null for all the other classes.")
    bias: float
    weights: list[float] | None = Field(
        description="Linear kernel, up to 10,000 features. weights · x + bias is the score, in "
        "your units."
    )
    margin_width: float | None = Field(description="2 / ‖w‖; null for regression and novelty.")
    min_functional_margin: float | None
    min_geometric_margin: float | None
    epsilon: float | None = Field(description="Half the width of a regression's tube.")
    n_support: int | None = Field(description="Null for a linear model that came without rows.")
    certificate: Certificate | None


class Weight(BaseModel):
    boundary: int
    column: str
    category: Label | None = Field(description="Or a vector's place, or a part of a date's cycle.")
    term: str | None = Field(
        description="Of a text: a word, two, or characters, with … where the word goes on."
    )
    weight: float = Field(description="The score's change for one of the column's own units.")
    effect: float = Field(description="The weight of the scaled column, which orders the list.")


class SupportVector(BaseModel):
    """A model imported from LIBSVM does not know its rows' numbers, slacks or positions."""

    row: int | None
    boundary: int
    cell: int | None
    label: Label | None
    alpha: float
    slack: float | None
    slack_distance: float | None = Field(description="slack / ‖w‖.")
    functional_margin: float | None = Field(description="y f(x); null for regression.")
    geometric_margin: float | None
    position: Position | None
    x: dict[str, Any] = Field(
        description="The row as uploaded, without its target. Unused columns are there while the "
        "dataset is."
    )


class BoundaryQuery(Paging):
    boundary: int | None = Field(default=None, ge=0, le=2**40)


class SupportQuery(BoundaryQuery):
    cell: int | None = Field(default=None, ge=0, le=2**40)
    label: str | None = None
    position: Position | None = None
    sort: Literal["row", "alpha", "slack"] = Field(
        default="row", description="Rows ascend; alphas and slacks come largest first."
    )


class HeldOutRow(BaseModel):
    """A row as predicted by a model that was not trained on it."""

    row: int = Field(description="In the dataset, or in the holdout if that is a dataset.")
    label: Label = Field(description="For novelty, -1 if it is anomalous and 1 if normal.")
    prediction: Label
    score: float = Field(
        description="As /predict gives it; with many classes, the predicted one's."
    )
    probability: float | None = Field(description="Of the prediction, if the model has them.")
    fold: int | None = Field(description="Null in a holdout.")


class HeldOutQuery(Paging):
    sort: Literal["row", "wrong"] = Field(
        default="row",
        description="`wrong` puts the most confident mistakes, or the largest errors, first.",
    )
    mistakes: bool = Field(
        default=False, description="Only rows whose prediction is not the label."
    )


class Tradeoff(BaseModel):
    recall: float
    precision: float = Field(description="Of the fewest held-out rows that reach this recall.")


class CleanUp(BaseModel):
    model_config = ConfigDict(extra="forbid")

    keep: int = Field(
        ge=0,
        le=2**31,
        description="How many of the newest versions stay.",
        json_schema_extra={"example": 1},
    )
    aliased: bool = Field(default=False, description="Also those with an alias, and the aliases.")
    dry_run: bool = Field(default=False, description="Only say what would be deleted.")


class Cleaned(BaseModel):
    name: str
    deleted: list[int]
    kept: list[int]
    dry_run: bool
