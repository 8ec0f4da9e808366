"""What training reports: progress on the way, and the certified model at the end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from solver.arrays import Floats, Ints, Rows
from solver.model import Model
from solver.settings import Settings

Status: TypeAlias = Literal["optimal", "stationary", "stalled", "time_limit"]
STATUSES_BEST_FIRST: tuple[Status, ...] = ("optimal", "stationary", "stalled", "time_limit")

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
    its boundary was feasible.
    """

    status: Status
    primal: float | None
    dual: float
    relative_gap: float | None
    kkt_violation: float

    @classmethod
    def of_all(cls, parts: Sequence["Certificate"]) -> "Certificate":
        """The sums of the objectives, and the worst of the rest."""
        primals = [part.primal for part in parts if part.primal is not None]
        gaps = [part.relative_gap for part in parts if part.relative_gap is not None]
        known = len(primals) == len(parts)
        return cls(
            status=max((part.status for part in parts), key=STATUSES_BEST_FIRST.index),
            primal=sum(primals) if known else None,
            dual=sum(part.dual for part in parts),
            relative_gap=max(gaps) if known else None,
            kkt_violation=max(part.kkt_violation for part in parts),
        )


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
    boundaries: Sequence[Boundary]
    support: Support
    iterations: int
    seconds: float
    calibrations: frozenset[Calibration]
    start_found: float | None = None

    @property
    def certificate(self) -> Certificate:
        return Certificate.of_all([boundary.certificate for boundary in self.boundaries])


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
