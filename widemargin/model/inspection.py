"""Boundaries, weights, support vectors and held-out rows, in the user's own columns and labels."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from solver.arrays import Floats, Ints
from solver.cells.model import CellModel
from solver.multiclass import REST
from solver.results import POSITIONS
from widemargin.errors import InvalidInput
from widemargin.features.vocabulary import class_number
from widemargin.model.artifact import Artifact, HeldOut
from widemargin.model.schemas import (
    MOST_LISTED_FEATURES,
    Boundary,
    BoundaryQuery,
    Certificate,
    HeldOutQuery,
    HeldOutRow,
    SupportQuery,
    SupportVector,
    Tradeoff,
    Weight,
)
from widemargin.quality.outcomes import NO_FOLD
from widemargin.quality.thresholds import precision_by_recall
from widemargin.schemas import Label, Page, Paging

# From row numbers, and columns that are not wanted, to those rows of the training data by number.
DatasetRows = Callable[[Ints, Collection[str]], dict[int, dict[str, Any]]]


def sides(artifact: Artifact, boundary: int) -> tuple[Label | None, Label | None]:
    """The negative and the positive class. The former is None for all the rest."""
    classes = artifact.facts.classes
    if not classes:
        return None, None
    negative, positive = artifact.model.sides
    against = None if negative[boundary] == REST else classes[negative[boundary]]
    return against, classes[positive[boundary]]


def cell_of(artifact: Artifact, boundary: Any) -> Any:
    """For a boundary's number, or for an array of them. None if the model has no cells."""
    model = artifact.model
    return boundary // model.boundaries_per_cell if isinstance(model, CellModel) else None


def vector_labels(artifact: Artifact, vectors: Ints) -> list[Any]:
    """The class or the target of some of the model's vectors."""
    classes, target = artifact.facts.classes, artifact.recipe.target
    if classes:
        return [classes[number] for number in artifact.model.vector_classes[vectors]]
    if artifact.facts.task == "regression" and target and target in artifact.vectors.cells:
        return artifact.vectors.cells[target].take(vectors).values()
    return [None] * len(vectors)


def vector_rows(
    artifact: Artifact, vectors: Ints, dataset_rows: DatasetRows | None = None
) -> list[dict[str, Any]]:
    """A model stores the columns that it uses. Ids and the like come from its dataset."""
    table, recipe, forget = artifact.vectors, artifact.recipe, artifact.facts.forget
    records = table.records(vectors)
    for record in records:
        record.pop(recipe.target or "", None)
    uses_all = (
        recipe.sparse.is_identity
        if recipe.sparse
        else {*recipe.names} <= {recipe.target, *table.cells}
    )
    if dataset_rows is None or artifact.evidence is None or forget == "unused" or uses_all:
        return records
    rows = artifact.evidence.rows[vectors]
    others = dataset_rows(rows, {*table.cells, *(forget or ()), recipe.target or ""})
    whole = (others.get(row, {}) | own for row, own in zip(rows.tolist(), records, strict=True))
    return [{name: each[name] for name in recipe.names if name in each} | each for each in whole]


def boundaries(artifact: Artifact, paging: Paging) -> Page[Boundary]:
    model, evidence = artifact.model, artifact.evidence
    weights, biases = model.in_user_units()
    listed = weights is not None and model.width <= MOST_LISTED_FEATURES
    counts = np.diff(model.coefficients.indptr)
    items = []
    for index in range(len(biases))[paging.slice]:
        negative, positive = sides(artifact, index)
        known = evidence.boundaries[index] if evidence else None
        norm, least = (known.norm, known.min_margin) if known else (0.0, None)
        items.append(
            Boundary(
                index=index,
                cell=cell_of(artifact, index),
                positive=positive,
                negative=negative,
                bias=biases[index],
                weights=weights[[index]].toarray()[0].tolist()
                if listed and weights is not None
                else None,
                margin_width=_over(2.0 if positive is not None else None, norm),
                min_functional_margin=least,
                min_geometric_margin=_over(least, norm),
                epsilon=known.epsilon if known else None,
                n_support=counts[index]
                if model.vectors.shape[0] == artifact.facts.n_support
                else None,
                certificate=Certificate.model_validate(known.certificate) if known else None,
            )
        )
    return Page(items=items, total=len(biases))


def weights(artifact: Artifact, query: BoundaryQuery) -> Page[Weight]:
    """A model too wide to list in full leaves out its weights of 0."""
    model = artifact.model
    own, _ = model.in_user_units()
    if own is None or model.weights is None:
        raise InvalidInput(
            "not-linear",
            f"Only a linear kernel has a weight for each column, not {model.kernel.name}. "
            "Read /support-vectors or /explain instead.",
        )
    if model.width <= MOST_LISTED_FEATURES and own.shape[0] * model.width <= 10**7:
        effects = model.weights.toarray().ravel()
        boundary, feature = np.divmod(np.arange(len(effects)), model.width)
    else:
        entries = model.weights.tocoo()
        effects, boundary, feature = entries.data, entries.row, entries.col
    if query.boundary is not None:
        effects, boundary, feature = (
            each[boundary == query.boundary] for each in (effects, boundary, feature)
        )
    items = []
    for at in largest(effects, query.slice.stop)[query.slice]:
        column, part = artifact.recipe.feature(int(feature[at]))
        is_text = artifact.recipe.expected.types.get(column) == "text"
        items.append(
            Weight(
                boundary=boundary[at],
                column=column,
                category=None if is_text else part,
                term=str(part) if is_text else None,
                weight=own[boundary[at], feature[at]],
                effect=effects[at],
            )
        )
    return Page(items=items, total=len(effects))


def support_vectors(
    artifact: Artifact, query: SupportQuery, dataset_rows: DatasetRows | None = None
) -> Page[SupportVector]:
    evidence, regression = artifact.evidence, artifact.facts.task == "regression"
    if evidence:
        support = evidence.support
        boundary, vector, alpha = support.boundary, support.vector, support.alpha
    else:
        entries = artifact.model.coefficients.tocoo()
        boundary, vector = entries.row, entries.col
        alpha = entries.data if regression else np.abs(entries.data)

    wanted = np.ones(len(vector), bool)
    if query.boundary is not None:
        wanted &= boundary == query.boundary
    if query.cell is not None:
        wanted &= cell_of(artifact, boundary) == query.cell
    if query.label is not None:
        number = class_number(artifact.facts.classes or [], query.label, "label")
        wanted &= artifact.model.vector_classes[vector] == number
    if query.position is not None:
        wanted &= support.position == POSITIONS.index(query.position) if evidence else False
    size = {"alpha": np.abs(alpha), "slack": support.slack if evidence else 0 * alpha}.get(
        query.sort
    )
    found = np.flatnonzero(wanted)
    rows = evidence.rows[vector[found]] if evidence else vector[found]
    keys = [boundary[found], rows] + ([] if size is None else [-size[found]])
    shown = found[np.lexsort(keys)][query.slice]

    records = vector_rows(artifact, vector[shown], dataset_rows)
    labels = vector_labels(artifact, vector[shown])
    items = []
    for at, label, x in zip(shown, labels, records, strict=True):
        norm = evidence.boundaries[boundary[at]].norm if evidence else 0.0
        slack = support.slack[at] if evidence else None
        margin = support.margin[at] if evidence and not regression else None
        items.append(
            SupportVector(
                row=evidence.rows[vector[at]] if evidence else None,
                boundary=boundary[at],
                cell=cell_of(artifact, boundary[at]),
                label=label,
                alpha=alpha[at],
                slack=slack,
                slack_distance=_over(slack, norm),
                functional_margin=margin,
                geometric_margin=_over(margin, norm),
                position=POSITIONS[support.position[at]] if evidence else None,
                x=x,
            )
        )
    return Page(items=items, total=len(found))


def held_out_of(artifact: Artifact) -> HeldOut:
    if artifact.held_out is None and artifact.facts.validation and not artifact.has_rows:
        raise InvalidInput(
            "no-rows",
            "The model was exported without its held-out predictions. Export the original with "
            "`rows=true` and import that.",
        )
    if artifact.held_out is None:
        raise InvalidInput(
            "not-validated",
            'This version keeps no held-out predictions. Train it again with `"validation": {}`.',
        )
    return artifact.held_out


def held_out(artifact: Artifact, query: HeldOutQuery) -> Page[HeldOutRow]:
    kept = held_out_of(artifact)
    found, labels = kept.outcomes, kept.labels
    keys: list[Any] = [found.rows]
    if query.sort == "wrong":
        keys += [-found.wrongness(), found.predicted == found.truth]
    order, items = np.lexsort(keys), []
    if query.mistakes:
        order = order[(found.predicted != found.truth)[order]]
    for at in order[query.slice]:
        truth, predicted, chances = found.truth[at], found.predicted[at], found.probabilities
        items.append(
            HeldOutRow(
                row=found.rows[at],
                label=labels[truth] if labels else float(truth),
                prediction=labels[predicted] if labels else float(predicted),
                score=found.scores[at, predicted] if found.classes > 2 else found.scores[at],
                probability=None if chances is None else chances[at, predicted],
                fold=None if found.folds[at] == NO_FOLD else found.folds[at],
            )
        )
    return Page(items=items, total=len(order))


def tradeoffs(artifact: Artifact, paging: Paging) -> Page[Tradeoff]:
    found, positive = held_out_of(artifact).outcomes, artifact.focus.positive
    if found.classes != 2 or positive is None:
        detail = "Only a model of two classes has a threshold that trades precision for recall."
        raise InvalidInput("no-threshold", detail)
    points = [Tradeoff(recall=r, precision=p) for r, p in precision_by_recall(found, positive)]
    return Page(items=points[paging.slice], total=len(points))


def largest(values: Floats, count: int) -> Ints:
    """The places of the largest in size, in that order. The earlier wins a tie."""
    order = -np.abs(values)
    places = np.arange(len(values))
    if count < len(values):
        places = np.flatnonzero(~(order > np.partition(order, count)[count]))
    return places[np.argsort(order[places], kind="stable")[:count]]


def _over(length: float | None, norm: float) -> float | None:
    return length / norm if length is not None and norm else None
