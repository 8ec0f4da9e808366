"""Rows unlike those that a model was trained on, and the columns that make them so."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from solver import Model
from solver.arrays import Floats, Ints, Rows
from widemargin.errors import Notice
from widemargin.features import Recipe
from widemargin.features.ranges import Pairs, Ranges
from widemargin.prediction.reading import Encoded
from widemargin.tables.names import counted, show
from widemargin.tables.series import Indices

_OUT_OF_REACH = 1e-3  # a kernel value
_TILE_VALUES = 1 << 20
_MOST_NAMED = 20  # columns of one row
_MOST_SHOWN = 5  # rows and columns in the warning


@dataclass(frozen=True)
class Unfamiliar:
    """Rows of a batch, each with a column at fault, as distinct pairs in rising order."""

    recipe: Recipe
    rows: Ints
    columns: Ints
    n_remote: int

    @property
    def n_rows(self) -> int:
        return 1 + int(np.count_nonzero(np.diff(self.rows)))

    def by_row(self) -> dict[int, list[str]]:
        names = {k: self._name(k) for k in np.unique(self.columns).tolist()}
        listed = np.arange(len(self.rows)) - self.rows.searchsorted(self.rows) < _MOST_NAMED
        found: dict[int, list[str]] = {}
        for row, k in zip(self.rows[listed].tolist(), self.columns[listed].tolist(), strict=True):
            found.setdefault(row, []).append(names[k])
        return found

    def notice(self, numbers: Indices) -> Notice:
        """A key that may only predict reads it, so it tells no training value."""
        rows = np.unique(self.rows)
        shown = numbers[rows[:_MOST_SHOWN]].tolist()
        columns, counts = np.unique(self.columns, return_counts=True)
        commonest = columns[np.argsort(-counts, kind="stable")][:_MOST_SHOWN].tolist()
        which = _listed([*map(str, shown)], len(rows))
        where = _listed([show(self._name(k)) for k in commonest], len(columns))
        remote = f" {counted(self.n_remote, 'row')} met no support vector, and got the bias alone."
        return Notice(
            code="unfamiliar-rows",
            detail=f"{f'Row {which} is' if len(rows) == 1 else f'Rows {which} are'} unlike the "
            f"training rows, in {where}.{remote * bool(self.n_remote)} Check the units and "
            "spelling there before you trust the answer.",
        )

    def _name(self, k: int) -> str:
        return self.recipe.columns[k].name


def _listed(shown: list[str], total: int) -> str:
    return ", ".join(shown) + f" and {total - len(shown):,} more" * (total > len(shown))


def at_bias(ranges: Ranges | None, model: Model, scores: Floats) -> Ints:
    """The rows that no support vector may have reached, if that is unusual for this model."""
    return model.at_bias(scores) if ranges and ranges.profile.near_vectors else np.arange(0)


def find(ranges: Ranges, model: Model, batch: Encoded, suspects: Ints) -> Unfamiliar | None:
    """None if all rows are familiar."""
    found, n_remote = ranges.beyond(batch.X, batch.context), 0
    if len(suspects):
        named = np.concatenate([suspects[:0], *(each for each, _ in found)])
        remote = list(_out_of_reach(model, batch.X, np.setdiff1d(suspects, named)))
        found, n_remote = found + remote, len(remote)
    if not found:
        return None
    rows, features = (np.concatenate(each).astype(np.int64) for each in zip(*found, strict=True))
    width = batch.X.shape[1]
    rows, columns = np.divmod(np.unique(rows * width + ranges.recipe.inputs_of(features)), width)
    if batch.faults:  # those rows got no answer
        answered = ~np.isin(batch.numbers[rows], [*batch.faults])
        rows, columns = rows[answered], columns[answered]
    return Unfamiliar(ranges.recipe, rows, columns, n_remote) if len(rows) else None


def _out_of_reach(model: Model, X: Rows, suspects: Ints) -> Iterator[Pairs]:
    """Each such row, with the features that set it farthest from its nearest vector."""
    width = model.width
    for top in range(0, len(suspects), height := 1 + _TILE_VALUES // max(model.vectors.shape)):
        rows = suspects[top : top + height]
        K = model.kernel_values(X[rows])
        is_remote = K.max(axis=1) < _OUT_OF_REACH
        rows, nearest = rows[is_remote], K.argmax(axis=1)[is_remote]
        scaled = sparse.csr_array(model.scaler.apply(X[rows]))[:, :width]
        gaps = abs(scaled - sparse.csr_array(model.vectors[nearest])[:, :width])
        for row, start, end in zip(rows, gaps.indptr, gaps.indptr[1:], strict=False):
            if len(sizes := gaps.data[start:end]):
                widest = np.argsort(-sizes)[:3]
                widest = widest[sizes[widest] >= sizes.max() / 2]
                yield np.full(len(widest), row), gaps.indices[start:end][widest]
