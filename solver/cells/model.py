"""A model whose boundaries differ from cell to cell."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from solver import multiclass
from solver.arrays import Floats, Ints, Rows, stored_entries
from solver.cells.partition import Partition
from solver.model import Model
from solver.scaling import Scaler
from solver.threads import ALONE, Team


@dataclass(frozen=True, eq=False, kw_only=True)
class CellModel(Model):
    """The cells' vectors, coefficients and biases, one cell after another. The rest is shared.

    Every cell has a boundary for each pair of classes. Where it lacks a class, that is a constant.
    Cell c has the vectors from `starts[c]` to `starts[c + 1]`.
    """

    partition: Partition
    starts: Ints

    @property
    def boundaries_per_cell(self) -> int:
        return len(self.biases) // self.partition.count

    @cached_property
    def sides(self) -> tuple[Ints, Ints]:
        negative, positive = np.tile(multiclass.pairs(self.classes), self.partition.count)
        return negative, positive

    @cached_property
    def work_per_row(self) -> float:
        return self.local(int(np.diff(self.starts).argmax())).work_per_row

    @property
    def has_reach(self) -> bool:
        """A cell of one class has no vectors, however ordinary its rows."""
        return False

    def pack(self) -> int:
        """Each cell is laid out when a row first meets it."""
        return 8 * stored_entries(self.vectors)

    def local(self, cell: int) -> Model:
        """The model of one cell, for rows that are already scaled."""
        if cell not in self._locals:
            first, last = self.starts[cell : cell + 2]
            own = slice(cell * self.boundaries_per_cell, (cell + 1) * self.boundaries_per_cell)
            block = self.coefficients[own]
            parts = block.data, block.indices - block.indices.dtype.type(first), block.indptr
            shared = {field.name: getattr(self, field.name) for field in fields(Model)}
            self._locals[cell] = replace(
                Model(**shared),
                scaler=Scaler.identity(),
                vectors=self.vectors[first:last],
                coefficients=sparse.csr_array(parts, (block.shape[0], last - first)),
                biases=self.biases[own],
            )
        return self._locals[cell]

    def pair_scores(self, X: Rows, team: Team = ALONE) -> Floats:
        """(row, boundary of the row's own cell)"""
        X, scores = self.scaler.apply(X), np.empty((X.shape[0], self.boundaries_per_cell))
        homes = list(self.partition.homes(X))

        def score(index: int) -> None:
            cell, rows = homes[index]
            scores[rows] = self.local(cell).pair_scores(X[rows])

        team.map(score, len(homes))
        return scores

    @cached_property
    def _locals(self) -> dict[int, Model]:
        return {}
