"""The names and order of the columns of a CSV reply, and of a batch's output."""

from collections.abc import Mapping
from typing import Any, TypeVar

from solver.arrays import Floats
from widemargin.common.values import spelled
from widemargin.prediction.answer import Answer
from widemargin.prediction.schemas import Extras

T = TypeVar("T")

NO_DATA = "It is empty, or is no row of data."


def figures(answer: Answer, asked: Extras) -> dict[str, Floats]:
    classes, scores = answer.model.artifact.facts.classes or [], answer.prediction.scores
    found: dict[str, Floats] = {}
    if "scores" in asked.include:
        names = ["score"] if scores.ndim == 1 else [f"score_{label}" for label in classes]
        found |= zip(names, scores.reshape(len(scores), -1).T, strict=True)
    if "probabilities" in asked.include:
        names = [f"probability_{label}" for label in classes]
        found |= zip(names, answer.probabilities().T, strict=True)
    if "interval" in asked.include:
        ends = answer.intervals(asked.coverage).T
        found |= zip(("interval_low", "interval_high"), ends, strict=True)
    return found


def lists(answer: Answer, asked: Extras) -> dict[str, dict[int, str]]:
    """By column and row. The other rows' cells stay empty."""
    found: dict[str, dict[int, list[Any]]] = {}
    if "set" in asked.include:
        found["set"] = dict(enumerate(answer.sets(asked.coverage)))
    if "unfamiliar" in asked.include:
        found["unfamiliar"] = answer.unfamiliar.by_row() if answer.unfamiliar else {}
    return {
        name: {row: "; ".join(map(spelled, each)) for row, each in rows.items()}
        for name, rows in found.items()
    }


def side_by_side(rows: T | None, kept: Mapping[str, T], own: dict[str, T]) -> dict[str, T]:
    before = {} if rows is None else {"row": rows}
    for name, values in kept.items():
        while name in own or name in before:
            name = f"kept_{name}"
        before[name] = values
    return before | own
