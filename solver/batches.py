"""Divides a model's boundaries into batches, each of which is solved as one stack.

Small classes are joined into bands. All pairs between two bands are one batch, over one tile of
kernel values. A band's own values are computed once, for all its batches. Any other boundary is
a batch by itself.
"""

import itertools
import threading
from dataclasses import dataclass

import numpy as np

from solver import multiclass
from solver.arrays import Floats, Ints, Runs, ranges, starts_of
from solver.compiled.block import Tile
from solver.kernels.matrix import Gram
from solver.kernels.rooms import Room
from solver.threads import Team
from solver.training_set import TrainingSet

_BAND_ROWS, _BAND_CLASSES = 1536, 64  # at most
_BANDS, _LEAST_BAND_ROWS = 4, 256  # small data still make enough batches for several threads
# The largest class whose pairs are quicker with all their kernel values than by decomposition,
# which skips most of them. It is larger where values are costly, since they are shared.
_SMALL_CLASS, _SMALL_WIDE_CLASS = 640, 1536
_WIDE = 100  # multiply-adds for a kernel value


@dataclass(frozen=True)
class BoundaryBatch:
    """`boundaries` are numbered as in the model. `bands` are those of the tile, if it has one."""

    boundaries: Ints
    bands: tuple[int, int] | None = None


class Batches:
    def __init__(self, whole: TrainingSet) -> None:
        self._whole, self._labels = whole, whole.y[whole.copies.rows]
        self._negatives, self._positives = multiclass.sides(
            whole.classes, whole.settings.multiclass
        )
        self._in_pairs = whole.classes > 2 and whole.settings.multiclass == "ovo"
        self._is_wide = whole.gram.work_per_value > _WIDE and not whole.gram.is_linear
        self._bands: list[Ints] = []
        if self._in_pairs:
            self._by_class = np.argsort(self._labels, kind="stable")
            self._sizes = np.bincount(self._labels.astype(np.int64))
            self._starts = starts_of(self._sizes)
            self._bands = _join(self._small_classes(), self._sizes)
        self._rooms = threading.local()

    def plan(self) -> list[BoundaryBatch]:
        """Those within a band come first, so that threads do not compute the same values."""
        count = len(self._bands)
        tiles = [*zip(range(count), range(count), strict=True)]
        tiles += itertools.combinations(range(count), 2)
        batches = [BoundaryBatch(self._pairs_between(*bands), bands) for bands in tiles]
        is_alone = np.ones(self._whole.boundary_count, bool)
        for batch in batches:
            is_alone[batch.boundaries] = False
        alone = [BoundaryBatch(boundary) for boundary in np.flatnonzero(is_alone)[:, None]]
        return alone + [batch for batch in batches if len(batch.boundaries)]

    def stack(self, batch: BoundaryBatch) -> tuple[Ints, Floats, Runs]:
        """The distinct rows of each boundary end to end, their y, and the runs."""
        if self._in_pairs:
            classes = self._classes(batch).ravel()
            sizes = self._sizes[classes]
            y = np.repeat(np.tile([-1.0, 1.0], len(batch.boundaries)), sizes)
            return self._members(classes), y, Runs(sizes[::2] + sizes[1::2])
        y = self._labels
        if self._whole.classes:
            y = np.where(y == self._positives[batch.boundaries[0]], 1.0, -1.0)
        return np.arange(len(y)), y, Runs.single(len(y))

    def tile(self, batch: BoundaryBatch, team: Team) -> tuple[Tile, Ints] | None:
        """The batch's kernel values, and (pair, 4) where its pairs' classes are among them."""
        if batch.bands is None:
            return None
        gram, (first, second) = self._whole.gram.run_by(team), batch.bands
        within_first = across = within_second = self._between(gram, first, first)
        if first != second:
            across = self._between(gram, first, second)
            within_second = self._between(gram, second, second)
        runs = []
        for band, classes in zip(batch.bands, self._classes(batch).T, strict=True):
            starts = starts_of(self._sizes[self._bands[band]])
            runs += [starts[np.searchsorted(self._bands[band], classes)], self._sizes[classes]]
        return Tile(within_first, within_second, across), np.column_stack(runs)

    def room(self, purpose: str) -> Room:
        """This thread's own."""
        room: Room = vars(self._rooms).setdefault(purpose, Room())
        return room

    def _small_classes(self) -> Ints:
        whole = self._whole
        if whole.is_exact or whole.settings.solver == "qp":
            return np.arange(0)
        most = _SMALL_WIDE_CLASS if self._is_wide else _SMALL_CLASS
        return np.flatnonzero(self._sizes <= most)

    def _between(self, gram: Gram, first: int, second: int) -> Floats:
        """A band's own values serve many batches, and costly ones across bands a later fit."""
        kept = gram.kept
        if (values := kept.tiles.get((first, second))) is not None:
            return values
        rows, columns = (self._members(self._bands[band]) for band in (first, second))
        keeps = first == second or (kept.is_lasting and self._is_wide)
        keeps &= kept.bytes + 8 * len(rows) * len(columns) <= self._whole.spare_memory // 2
        if first == second:
            values = gram.square(rows)
        else:
            values = gram.rectangle(rows, columns, Room() if keeps else self.room("tile"))
        if keeps:
            kept.tiles[first, second] = values
        return values

    def _pairs_between(self, first: int, second: int) -> Ints:
        negative, positive = self._bands[first][:, None], self._bands[second]
        return multiclass.pair_index(negative, positive, self._whole.classes)[negative < positive]

    def _classes(self, batch: BoundaryBatch) -> Ints:
        """(pair, 2): the negative and the positive class."""
        pairs = batch.boundaries
        return np.column_stack([self._negatives[pairs], self._positives[pairs]])

    def _members(self, classes: Ints) -> Ints:
        return self._by_class[ranges(self._starts[classes], self._sizes[classes])]


def _join(classes: Ints, sizes: Ints) -> list[Ints]:
    bands: list[list[int]] = []
    rows, most = 0, min(_BAND_ROWS, max(_LEAST_BAND_ROWS, sizes[classes].sum() // _BANDS))
    for label, size in zip(classes.tolist(), sizes[classes].tolist(), strict=True):
        if not bands or rows + size > most or len(bands[-1]) == _BAND_CLASSES:
            bands.append([])
            rows = 0
        bands[-1].append(label)
        rows += size
    return [np.array(band) for band in bands]
