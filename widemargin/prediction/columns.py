"""The names and order of the columns of a CSV reply, and of a batch's output."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from solver.arrays import Floats
from widemargin.prediction.answer import Answer

T = TypeVar("T")

NO_DATA = "It is empty, or is no row of data."


def figures(answer: Answer, include: Collection[str]) -> dict[str, Floats]:
    classes, scores = answer.model.artifact.facts.classes or [], answer.prediction.scores
    found: dict[str, Floats] = {}
    if "scores" in include:
        names = ["score"] if scores.ndim == 1 else [f"score_{label}" for label in classes]
        found |= zip(names, scores.reshape(len(scores), -1).T, strict=True)
    if "probabilities" in include:
        names = [f"probability_{label}" for label in classes]
        found |= zip(names, answer.probabilities().T, strict=True)
    return found


def unfamiliar_cells(answer: Answer) -> dict[int, str]:
    """The other rows' cells stay empty."""
    found = answer.unfamiliar.by_row() if answer.unfamiliar else {}
    return {row: "; ".join(names) for row, names in found.items()}


def side_by_side(rows: T | None, kept: Mapping[str, T], own: dict[str, T]) -> dict[str, T]:
    before = {} if rows is None else {"row": rows}
    for name, values in kept.items():
        while name in own or name in before:
            name = f"kept_{name}"
        before[name] = values
    return before | own
