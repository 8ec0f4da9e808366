"""Find a model's columns in a later table, by name or by position."""

from difflib import get_close_matches

from app.errors import InvalidInput, Notice
from app.tables import Expected, Table
from app.tables.names import LABELS, counted, listing, match_names, show


def row_columns(table: Table) -> list[str]:
    """The dense columns, without labels that came beside the rows."""
    return [name for name in table.cells if not (table.labels_apart and name == LABELS)]


def locate(table: Table, expected: Expected) -> tuple[dict[str, str], list[Notice]]:
    """The table's name for each training column that it has. All the used ones are there."""
    present = row_columns(table)
    if not table.recognised.header:
        return _by_position(present, table, expected), []
    found = match_names(expected.names, list(table.cells))
    taken = set(found.values())
    extra = [name for name in present if name not in taken]
    if missing := [name for name in expected.used if name not in found]:
        near = get_close_matches(missing[0][:200], extra[:2000], n=1)
        guess = f" Is {show(near[0])} meant to be {show(missing[0])}?" if near else ""
        raise InvalidInput(
            "missing-column",
            f"The model needs {listing(missing, most=10)}, which the data lacks.{guess} "
            "Send every column that it uses, with null or an empty cell for a missing value.",
        )
    return found, unknown_columns(extra)


def unknown_columns(names: list[str]) -> list[Notice]:
    detail = f"Ignored, since the training data had no such column: {listing(names, most=10)}."
    return [Notice(code="unknown-column", detail=detail)] if names else []


def _by_position(present: list[str], table: Table, expected: Expected) -> dict[str, str]:
    layouts = expected.layouts(len(present), in_json=table.recognised.format == "json")
    if table.labels_apart:
        layouts = [names for names in layouts if expected.target not in names]
    if len(layouts) > 1:
        raise InvalidInput(
            "ambiguous-columns",
            f"The unnamed values could be {listing(layouts[0])} or, as in the training data, "
            f"{listing(layouts[1])}. Name the columns, with a header or with objects as rows.",
        )
    if not layouts:
        raise wrong_width(len(present), len(expected.used), listing(expected.used, most=10))
    return dict(zip(layouts[0], present, strict=True))


def wrong_width(found: int, wanted: int, names: str) -> InvalidInput:
    return InvalidInput(
        "wrong-width",
        f"The rows have {counted(found, 'value')}, but the model takes {wanted:,}: {names}. "
        "Send those in that order, or name the columns.",
    )


def locate_target(table: Table, expected: Expected, name: str | None = None) -> str:
    if name is not None and name in table:
        return name
    if table.labels_apart and name is None:
        return LABELS
    target = name or expected.target or LABELS
    if table.recognised.header:
        found = match_names([target], list(table.cells))
    elif table.sparse is None and expected.n_features is None:
        found = _by_position(list(table.cells), table, expected)
    else:
        found = {}
    if target not in found:
        raise InvalidInput(
            "no-target",
            f"The data has no column {show(target)} to compare the predictions with. "
            "Add it, or send the labels as `y`.",
        )
    return found[target]
