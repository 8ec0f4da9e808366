"""What a request asks to see: which boundaries, which kind of plot, and over which columns."""

from dataclasses import dataclass

from solver import Model
from solver.multiclass import REST
from widemargin.errors import InvalidInput
from widemargin.features import Encoder, Recipe
from widemargin.insight.schemas import Kind, PlotQuery
from widemargin.insight.scores import one_boundary
from widemargin.model.artifact import Artifact
from widemargin.schemas import Label
from widemargin.tables.names import listing, position_of, show

MOST_CLASSES = 30
MOST_CATEGORIES = 30

_AXES = {
    "regions": 2,
    "curve": 1,
}
_OF_HELD_OUT = ("precision_recall", "roc", "calibration", "residuals")
_OF_COLUMNS = ("importance", "reasons", "distance")


@dataclass(frozen=True)
class Subject:
    """`model` is the whole, or one `boundary` of many; `classes` numbers its classes in the whole.

    `columns` are the axes, as places among the recipe's columns.
    """

    artifact: Artifact
    model: Model
    boundary: int | None
    classes: list[int]
    kind: Kind
    columns: list[int]

    @property
    def labels(self) -> list[Label]:
        return [
            "the rest" if k == REST else (self.artifact.facts.classes or [])[k]
            for k in self.classes
        ]

    @property
    def needs_no_rows(self) -> bool:
        return self.kind in (*_OF_HELD_OUT, "distance")

    @property
    def is_slice(self) -> bool:
        return 0 < len(self.columns) < self.artifact.recipe.n_columns

    @property
    def tube(self) -> float | None:
        """Half the tube's width in the user's units. A log has none, and a LIBSVM file omits it."""
        evidence = self.artifact.evidence
        epsilon = evidence.boundaries[0].epsilon if evidence else None
        return (
            None if epsilon is None or self.model.target_log else epsilon * self.model.target_scale
        )


def choose(artifact: Artifact, query: PlotQuery) -> Subject:
    model, boundary = artifact.model, query.boundary
    if boundary is not None and boundary >= len(model.biases):
        detail = f"boundary: the last is {len(model.biases) - 1}. GET /boundaries lists them."
        raise InvalidInput("unknown-boundary", detail)
    kind = query.kind or _usual_kind(artifact, query)
    if model.classes <= 2 or kind in _OF_HELD_OUT + _OF_COLUMNS:
        boundary = None
    elif model.classes > MOST_CLASSES:
        boundary = boundary or 0
    classes = list(range(model.classes))
    if boundary is not None:
        classes = [int(side[boundary]) for side in model.sides]
        model = one_boundary(model, boundary)
    _refuse_unsuitable(artifact, kind, query)
    return Subject(artifact, model, boundary, classes, kind, _columns(artifact.recipe, kind, query))


def _usual_kind(artifact: Artifact, query: PlotQuery) -> Kind:
    recipe, regression = artifact.recipe, artifact.facts.task == "regression"
    if query.values is not None:
        return "reasons"
    if query.x is not None or query.y is not None:
        return "curve" if query.y is None else "regions"
    drawable = artifact.model.kernel.name != "precomputed" and all(
        not _why_no_axis(column) for column in recipe.inputs
    )
    if drawable and recipe.n_columns == 1:
        return "curve"
    if regression:
        return "predicted" if artifact.evidence else "regions"
    return "regions" if drawable and recipe.n_columns == 2 else "margins"


def _refuse_unsuitable(artifact: Artifact, kind: Kind, query: PlotQuery) -> None:
    regression, imported = artifact.facts.task == "regression", artifact.evidence is None
    precomputed, axes = artifact.model.kernel.name == "precomputed", _AXES.get(kind, 0)
    reason = None
    if (kind == "reasons") != (query.values is not None):
        reason = "kind: `reasons` and `values`, one row in JSON, go together. Give both or neither."
    elif query.base_row is not None and kind != "reasons":
        reason = "`base_row` is for the plot of `reasons`. Give the row to explain in `values`."
    elif kind in _OF_COLUMNS and query.boundary is not None:
        reason = f"kind: `{kind}` takes each row's own boundary. Leave out `boundary`."
    elif kind in _OF_HELD_OUT and regression != (kind == "residuals"):
        usual = "`residuals`" if regression else "`precision_recall` or `roc`"
        reason = f"kind: `{kind}` is not for {artifact.facts.task}. Use {usual}."
    elif kind == "calibration" and artifact.model.sigmoids is None:
        reason = 'kind: `calibration` needs a model trained with `"probability": true` in `params`.'
    elif kind == "distance" and not artifact.facts.distance:
        reason = "kind: this model has no learned distance. Use `importance`."
    elif precomputed and imported:
        reason = "An imported precomputed kernel has no rows to draw. Use /explain instead."
    elif precomputed and axes:
        reason = "A precomputed kernel has no columns to draw. Leave out `kind`, `x` and `y`."
    elif kind == "predicted" and not regression:
        reason = "kind: `predicted` is for regression. Use `margins`, `regions` or `curve`."
    elif regression and imported and not axes and kind not in _OF_COLUMNS:
        reason = "kind: a LIBSVM model file holds no targets. Use `regions` or `curve`."
    elif axes > artifact.recipe.n_columns:
        reason = "The model has only one column. Leave out `kind` and `y`."
    elif any(name is not None for name in (query.x, query.y)[axes:]):
        reason = f"kind: `{kind}` takes no {'`y`' if axes else '`x` or `y`'}. Leave one out."
    elif query.x is not None and query.x == query.y:
        reason = "`x` and `y` are the same column. Name two."
    if reason:
        raise InvalidInput("cannot-plot", reason)


def _columns(recipe: Recipe, kind: Kind, query: PlotQuery) -> list[int]:
    named = [("x", query.x), ("y", query.y)][: _AXES.get(kind, 0)]
    places = [None if name is None else _place(recipe, field, name) for field, name in named]
    spare = (place for place in range(2) if place not in places)
    chosen = [next(spare) if place is None else place for place in places]
    for column in (recipe.columns[place] for place in chosen):
        if reason := _why_no_axis(column):
            raise InvalidInput(
                "cannot-plot", f"Column {show(column.name)} {reason}. Name another in `x` or `y`."
            )
    return chosen


def _why_no_axis(column: Encoder) -> str | None:
    if column.type != "category":
        if column.type == "date" and column.describe().transform:
            return "is a date that the model reads by the calendar"
        return f"has {column.width:,} features" if column.width - column.marks_gaps != 1 else None
    many = column.width > MOST_CATEGORIES
    return f"has {column.width:,} categories, and an axis holds {MOST_CATEGORIES}" if many else None


def _place(recipe: Recipe, field: str, name: str) -> int:
    features, position = recipe.sparse, position_of(name)
    if features is None:
        places = [k for k, column in enumerate(recipe.inputs) if column.name == name]
    elif features.kept is not None:
        places = [k for k, kept in enumerate(features.kept) if kept == position]
    elif position is None or position >= features.n_features or position in features.dropped:
        places = []
    else:
        places = [position - sum(dropped < position for dropped in features.dropped)]
    if not places:
        names = listing((column.name for column in recipe.columns), recipe.n_columns, most=20)
        detail = f"{field}: the model does not use a column {show(name)}. It uses {names}."
        raise InvalidInput("unknown-column", detail)
    return places[0]
