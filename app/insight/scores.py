"""Scores of many rows, in bounded memory."""

from collections.abc import Iterator

from solver import Model

_TILE_VALUES = 1 << 21


def tiles(model: Model, rows: int, values_per_row: int = 1) -> Iterator[slice]:
    """Bands of rows whose scores and scaled values take a few megabytes."""
    scaled = model.width if model.scaler.shift.any() else 1
    height = max(1, _TILE_VALUES // max(values_per_row, model.classes**2, scaled))
    return (slice(top, top + height) for top in range(0, rows, height))
