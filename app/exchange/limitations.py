"""What the formats for export cannot hold."""

from math import isfinite

from app.errors import InvalidInput
from app.preparation import Recipe


def cannot_hold(format: str, reason: str, cure: str = "Export it as `native`.") -> InvalidInput:
    return InvalidInput("not-exportable", f"{format} cannot hold this model: {reason}. {cure}")


def numbers_for_gaps(recipe: Recipe) -> list[float]:
    """The marks for a missing value, such as -999, that another program would take as numbers."""
    numbers = []
    for mark in recipe.missing:
        try:
            numbers.append(float(mark))
        except ValueError:
            continue
    return list(filter(isfinite, numbers))
