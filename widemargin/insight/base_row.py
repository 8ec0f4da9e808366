"""A single row that an explanation by column may compare a row with."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from solver.arrays import Floats, dense
from widemargin.errors import InvalidInput
from widemargin.features import Encoder, Recipe
from widemargin.features.encoders.base import Context
from widemargin.features.encoders.date import Date
from widemargin.features.encoders.number import Number
from widemargin.features.matrix import side_by_side
from widemargin.insight.own_values import read_one_row
from widemargin.insight.scores import medians
from widemargin.model.artifact import Artifact
from widemargin.tables import Limits
from widemargin.tables.notation import Notation

_MOST_VECTORS = 2000
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class BaseRow:
    """`values` are in the user's units, as /predict takes them, and `features` what it reads."""

    values: dict[str, Any]
    features: Floats


_KNOWN = WeakKeyDictionary[Artifact, BaseRow]()


def typical_row(artifact: Artifact) -> BaseRow:
    """Kept while the model is, since for a wide one it costs more than an explanation."""
    if artifact not in _KNOWN:
        _KNOWN[artifact] = _base_row(artifact.recipe, _typical(artifact))
    return _KNOWN[artifact]


def _base_row(recipe: Recipe, typical: Floats) -> BaseRow:
    if recipe.sparse:
        filled = np.flatnonzero(typical).tolist()
        return BaseRow({recipe.feature(j)[0]: float(typical[j]) for j in filled}, typical)
    values, context = as_values(recipe, typical), Context(Notation())
    blocks = [column.encode([values[column.name]], context) for column in recipe.inputs]
    return BaseRow(values, dense(side_by_side(blocks, recipe.starts, 1))[0])


def _typical(artifact: Artifact) -> Floats:
    """Without a profile, a table's model still knows its means and commonest categories."""
    recipe = artifact.recipe
    if artifact.profile:
        return artifact.profile.typical
    if recipe.inputs:
        return np.concatenate([*map(centre, recipe.inputs)])
    if not artifact.has_rows or not (vectors := artifact.vectors).n_rows:
        return np.zeros(recipe.width)
    rows = np.arange(0, vectors.n_rows, 1 + vectors.n_rows // _MOST_VECTORS)
    return medians(recipe.apply(vectors, rows)[0])[: recipe.width]


def centre(column: Encoder) -> Floats:
    """The features of its mean or commonest category."""
    if column.type == "category" and (fill := column.describe().fill) is not None:
        return np.asarray(
            np.arange(column.width) == column.describe().categories.index(fill), float
        )
    return np.asarray(column.usual() * ~column.is_indicator)


def read_base_row(artifact: Artifact, limits: Limits, asked: str | None) -> BaseRow | None:
    """`asked` is "typical", or one row in JSON."""
    if asked is None or asked == "typical":
        return typical_row(artifact) if asked else None
    recipe = artifact.recipe
    try:
        rows = read_one_row(recipe, limits, asked, "invalid-request", "give `typical`, or")
    except InvalidInput as error:
        raise InvalidInput(error.slug, f"base_row: {error.detail}") from None
    features = dense(rows.X)[0]
    if features[recipe.width :].any():
        detail = f"base_row: it has features past the model's {recipe.width:,}. Leave those out."
        raise InvalidInput("wrong-width", detail)
    features = features[: recipe.width]
    if not rows.kept:
        return _base_row(recipe, features)
    return BaseRow({name: column[0] for name, column in rows.kept.items()}, features)


def as_values(recipe: Recipe, features: Floats) -> dict[str, Any]:
    """A row of a table's features, back in the user's units."""
    blocks = np.split(features, recipe.starts[1:-1])
    return {
        column.name: _value(column, own) for column, own in zip(recipe.inputs, blocks, strict=True)
    }


def _value(column: Encoder, features: Floats) -> Any:
    """A date's cycles have no middle but that of a gap."""
    if column.marks_gaps and features[-1]:
        return None
    if isinstance(column, Number):
        return _number(column, float(features[0]))
    if isinstance(column, Date) and not column.transform:
        seconds = min(round(features[0] * 86_400), (datetime.max - _EPOCH) // timedelta(seconds=1))
        return (_EPOCH + timedelta(seconds=seconds)).isoformat().removesuffix("T00:00:00")
    if column.type == "category" and features.any():
        return column.feature(int(features.argmax()))
    if column.type == "vector":
        return features.tolist()
    return "" if column.type == "text" else None


def _number(column: Number, feature: float) -> float:
    if column.transform is None:
        return feature
    if column.transform == "log":
        value = np.exp(feature) if column.least else np.expm1(feature)
    else:
        value = np.interp(feature, column.ranks, column.knots)
    return float(f"{value:.13g}")  # there and back, 50 would be 49.99999999999999
