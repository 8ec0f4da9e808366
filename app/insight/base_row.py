"""The ordinary row that an explanation by column compares a row with."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from app.features import Encoder, Recipe
from app.features.encoders.base import Intake
from app.features.encoders.date import Date
from app.features.encoders.number import Number
from app.features.matrix import side_by_side
from app.insight.scores import medians
from app.models.artifact import Artifact
from app.tables.notation import Notation
from solver.arrays import Floats, dense

_MOST_VECTORS = 2000
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class BaseRow:
    """`values` are in the user's units, as /predict takes them, and `features` what it reads."""

    values: dict[str, Any]
    features: Floats


_KNOWN = WeakKeyDictionary[Artifact, BaseRow]()


def base_row_of(artifact: Artifact) -> BaseRow:
    """Kept while the model is, since for a wide one it costs more than an explanation."""
    if artifact not in _KNOWN:
        _KNOWN[artifact] = _base_row(artifact.recipe, _typical(artifact))
    return _KNOWN[artifact]


def _base_row(recipe: Recipe, typical: Floats) -> BaseRow:
    if recipe.sparse:
        filled = np.flatnonzero(typical).tolist()
        return BaseRow({recipe.feature(j)[0]: float(typical[j]) for j in filled}, typical)
    values, intake = as_values(recipe, typical), Intake(Notation())
    blocks = [column.encode([values[column.name]], intake) for column in recipe.inputs]
    return BaseRow(values, dense(side_by_side(blocks, recipe.starts, 1))[0])


def _typical(artifact: Artifact) -> Floats:
    """Without a profile, a table's model still knows its means and commonest categories."""
    recipe, vectors = artifact.recipe, artifact.vectors
    if artifact.profile:
        return artifact.profile.typical
    if recipe.inputs:
        return np.concatenate([column.usual() for column in recipe.inputs])
    if not vectors.n_rows:
        return np.zeros(recipe.width)
    rows = np.arange(0, vectors.n_rows, 1 + vectors.n_rows // _MOST_VECTORS)
    return medians(recipe.apply(vectors, rows)[0])[: recipe.width]


def as_values(recipe: Recipe, features: Floats) -> dict[str, Any]:
    """A row of a table's features, back in the user's units."""
    blocks = np.split(features, recipe.starts[1:-1])
    return {
        column.name: _value(column, own) for column, own in zip(recipe.inputs, blocks, strict=True)
    }


def _value(column: Encoder, features: Floats) -> Any:
    """A date's cycles have no middle but that of a gap."""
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
