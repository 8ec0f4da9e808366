"""What training reports: progress on the way, and the certified model at the end."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Literal, Self, TypeAlias, get_args, overload

import numpy as np

from solver.arrays import Floats, Ints, Reals, Rows
from solver.model import Model
from solver.settings import Settings
from solver.storage import require

Status: TypeAlias = Literal["optimal", "stationary", "stalled", "time_limit"]
STATUSES_BEST_FIRST: tuple[Status, ...] = get_args(Status)  # stored by number: keep the order

# What a boundary's probabilities were fitted on. "flat" ones hardly depend on the score.
Calibration: TypeAlias = Literal["held_out", "own_scores", "flat"]

Position: TypeAlias = Literal[
    "on_margin",
    "inside_margin",
    "on_boundary",
    "misclassified",
    "on_tube",
    "outside_tube",
    "outside",
]
POSITIONS: tuple[Position, ...] = get_args(Position)  # stored by number: only add at the end


@dataclass(frozen=True)
class Progress:
    """`violation` belongs to the boundary being solved, and is None until it is known."""

    iterations: int
    violation: float | None
    boundaries_done: int
    boundaries: int


# Called often, from any of the solver's threads but never from two at once. To stop and keep the
# best model so far, with the status "time_limit", return False. To abandon the fit, raise.
Monitor: TypeAlias = Callable[[Progress], bool]


@dataclass(frozen=True)
class Certificate:
    """Both objectives and the KKT violation, in float64, from the model's own coefficients.

    `primal` and `relative_gap` are None for a hard margin that was stopped before any scaling of
    its boundary was feasible, and for a nu form that was stopped before a boundary was begun.
    """

    status: Status
    primal: float | None
    dual: float
    relative_gap: float | None
    kkt_violation: float


@dataclass(frozen=True)
class Boundary:
    """One solved quadratic program, in the space that the solver saw.

    `norm` is ‖w‖: 0 where w vanishes, or where an invalid kernel gives it no length.
    `min_margin` is the least functional margin of any training row; None for regression.
    `epsilon` is half the tube's width, which nu-regression finds itself; None for other tasks.
    """

    certificate: Certificate
    norm: float
    min_margin: float | None
    epsilon: float | None = None


@dataclass(frozen=True, eq=False)
class Boundaries(Sequence[Boundary]):
    """Many of them, as a (boundary,) array for each field.

    NaN stands for None, and `status` indexes `STATUSES_BEST_FIRST`.
    """

    status: Ints
    primal: Floats
    dual: Floats
    relative_gap: Floats
    kkt_violation: Floats
    norm: Floats
    min_margin: Floats
    epsilon: Floats

    @classmethod
    def of(cls, items: Sequence[Boundary]) -> Self:
        proofs = [item.certificate for item in items]
        status = np.array([STATUSES_BEST_FIRST.index(each.status) for each in proofs], np.int64)
        figures = [
            (p.primal, p.dual, p.relative_gap, p.kkt_violation, b.norm, b.min_margin, b.epsilon)
            for p, b in zip(proofs, items, strict=True)
        ]
        return cls(status, *np.array(figures, float).reshape(-1, 7).T.copy())

    @classmethod
    def join(cls, parts: Sequence["Boundaries"], order: Ints | None = None) -> Self:
        """End to end, or with the item at `order[i]` of that in place i."""
        columns = zip(*(part.to_arrays().values() for part in parts), strict=True)
        return cls(*(np.concatenate(each)[... if order is None else order] for each in columns))

    def to_arrays(self) -> dict[str, Reals]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Reals]) -> Self:
        """Raises ValueError or KeyError if they are not what `to_arrays` gives."""
        status = arrays["status"]
        require(status.dtype.kind == "i" and status.ndim == 1, "the statuses' type")
        require(bool(((status >= 0) & (status < len(STATUSES_BEST_FIRST))).all()), "the statuses")
        figures = {field.name: arrays[field.name] for field in fields(cls)[1:]}
        for name, values in figures.items():
            require(values.dtype == float and values.shape == status.shape, f"{name}'s type")
            is_required = name in ("dual", "kkt_violation", "norm")
            is_wrong = np.isinf(values) | (np.isnan(values) & is_required)
            if name in ("relative_gap", "kkt_violation", "norm", "epsilon"):
                is_wrong |= values < 0
            require(not is_wrong.any(), f"the numbers in {name}")
        return cls(status.astype(np.int64), **figures)

    @property
    def certificate(self) -> Certificate:
        """The sums of the objectives, and the worst of the rest."""
        return Certificate(
            STATUSES_BEST_FIRST[self.status.max()],
            _known(self.primal.sum()),
            float(self.dual.sum()),
            _known(self.relative_gap.max()),
            float(self.kkt_violation.max()),
        )

    def __len__(self) -> int:
        return len(self.status)

    @overload
    def __getitem__(self, at: int) -> Boundary: ...

    @overload
    def __getitem__(self, at: slice) -> "Boundaries": ...

    def __getitem__(self, at: int | slice) -> "Boundary | Boundaries":
        if isinstance(at, slice):
            return Boundaries(*(values[at] for values in self.to_arrays().values()))
        certificate = Certificate(
            STATUSES_BEST_FIRST[self.status[at]],
            _known(self.primal[at]),
            float(self.dual[at]),
            _known(self.relative_gap[at]),
            float(self.kkt_violation[at]),
        )
        least, epsilon = _known(self.min_margin[at]), _known(self.epsilon[at])
        return Boundary(certificate, float(self.norm[at]), least, epsilon)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


@dataclass(frozen=True)
class Support:
    """Parallel arrays with an entry for each support vector of each boundary.

    boundary  Index into `Fit.boundaries`, ascending.
    vector    Index into `Model.vectors` and `Fit.rows`.
    alpha     Positive, but signed for regression.
    margin    y f(x) for a classifier, f(x) for novelty, target - f(x) for regression.
    slack     How far the row is on the wrong side of its margin or tube, in units of f.
    position  Index into `POSITIONS`.
    """

    boundary: Ints
    vector: Ints
    alpha: Floats
    margin: Floats
    slack: Floats
    position: Ints


@dataclass(frozen=True)
class Fit:
    """A trained model with its proof.

    `settings` are those really used, with nothing left automatic. `rows` holds the row of `Data.X`
    behind each of `model.vectors`, ascending. `seconds` is the wall time of `train`.
    `start_found` is the share of a warm start's vectors that are among the rows.
    """

    model: Model
    settings: Settings
    rows: Ints
    boundaries: Boundaries
    support: Support
    iterations: int
    seconds: float
    calibrations: frozenset[Calibration]
    start_found: float | None = None

    @property
    def certificate(self) -> Certificate:
        return self.boundaries.certificate


@dataclass(frozen=True)
class WarmStart:
    """An earlier model to start from, and the C with which it was trained.

    Say where its vectors are in the new data with one of:
    rows     The row of the new `Data.X` for each of `model.vectors`, or -1.
    vectors  Its vectors, unscaled, in the new data's columns. Equal rows are matched.

    `classes` gives the new number of each of its classes, or -1; None if they are the same.
    """

    model: Model
    C: float
    rows: Ints | None = None
    vectors: Rows | None = None
    classes: Ints | None = None
