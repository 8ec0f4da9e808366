"""What all cells of a model share: scaling, settings and the partition."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from solver.arrays import Floats, Rows
from solver.cells.partition import Partition
from solver.checks import class_weights
from solver.inputs import fit_inputs
from solver.scaling import ColumnStatistics, Scaler, fit_target
from solver.settings import Data, Kernel, Settings
from solver.storage import Arrays

AUTO_ROWS = 10_000  # in a cell; fewer are quicker, and less accurate
FEWEST_ROWS = 50
MOST_FEATURES = 10_000


@dataclass(frozen=True, eq=False)
class Layout:
    """`settings` leave nothing automatic. `reaches` are how far beyond its border each cell
    learns."""

    settings: Settings
    classes: int
    scaler: Scaler
    target_shift: float
    target_scale: float
    partition: Partition
    reaches: Floats

    @classmethod
    def of(cls, sample: Data, settings: Settings, count: int) -> "Layout":
        """For `count` cells. The sample's weights give each class its share of all the rows."""
        scaler, settings = fit_inputs(ColumnStatistics(sample), settings)
        settings = replace(
            settings,
            nu=0.5 if settings.task == "novelty" and settings.nu is None else settings.nu,
            class_weights=class_weights(sample, settings),
            solver="smo" if settings.solver == "auto" else settings.solver,
        )
        X, classes = (
            scaler.apply(sample.X),
            sample.labels.max() + 1 if settings.task == "classification" else 0,
        )
        partition = Partition.fit(X, count)
        return cls(
            settings,
            int(classes),
            scaler,
            *fit_target(sample, settings),
            partition,
            partition.reaches(X),
        )

    def members(self, X: Rows) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each cell, which of these unscaled rows it learns from, and which of those are its
        own."""
        found = {}
        for cell, rows, squares in self.partition.near(self.scaler.apply(X), self.reaches.max()):
            near = squares <= self.reaches[cell] ** 2
            found[cell] = rows[near], squares[near] == 0
        return found

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        facts = {name: getattr(self, name) for name in ("classes", "target_shift", "target_scale")}
        arrays = {**self.scaler.arrays(), **vars(self.partition), "reaches": self.reaches}
        return facts | {"settings": asdict(self.settings)}, arrays

    @classmethod
    def from_parts(cls, facts: dict[str, Any], arrays: Arrays) -> "Layout":
        own, weights = facts["settings"], facts["settings"]["class_weights"]
        own = own | {"kernel": Kernel(**own["kernel"]), "class_weights": weights and tuple(weights)}
        return cls(
            **{name: value for name, value in facts.items() if name != "settings"},
            settings=Settings(**own),
            scaler=Scaler.from_arrays(arrays),
            partition=Partition(arrays["normals"], arrays["offsets"], arrays["children"]),
            reaches=arrays["reaches"],
        )
