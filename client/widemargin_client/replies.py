"""The shapes of answers. The dicts are the service's own, and may have further keys."""

from typing import TypedDict


class Comparison(TypedDict):
    """`difference` is the second model's score less the first's, and `interval` is its 95%."""

    metric: str
    scores: list[float]
    difference: float
    interval: list[float]
    p_value: float | None
    better: str | None
    n_rows: int
    n_seen: int | None
    training_score: bool


class Move(TypedDict):
    version: int | None
    previous: int | None
    moved_at: str
    comparison: Comparison | None


class Drift(TypedDict):
    column: str
    shift: float
    drifted: bool


class CleanUp(TypedDict):
    deleted: list[int]
    kept: list[int]
    dry_run: bool
