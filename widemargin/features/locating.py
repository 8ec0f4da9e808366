"""Find a model's columns in a later table, by name or by position."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from widemargin.errors import InvalidInput, Notes
from widemargin.features.reading import Expected
from widemargin.tables import Frame
from widemargin.tables.names import LABELS, counted, kept_names, listing, match_names, show


def locate(table: Frame, expected: Expected, keep: Collection[str], notes: Notes) -> dict[str, str]:
    """The frame's name for each training column that it has. All the used ones are there."""
    present = table.row_columns
    if not table.recognised.header:
        return _by_position(present, table, expected)
    found = match_names(expected.names, list(table.cells))
    taken = {*found.values(), *keep}
    extra = [name for name in present if name not in taken]
    if missing := [name for name in expected.used if name not in found]:
        near = get_close_matches(missing[0][:200], extra[:2000], n=1)
        guess = f" Is {show(near[0])} meant to be {show(missing[0])}?" if near else ""
        raise InvalidInput(
            "missing-column",
            f"The model needs {listing(missing, most=10)}, which the data lacks.{guess} "
            "Send every column that it uses, with null or an empty cell for a missing value. "
            "If the first line is no header, set `header=false`.",
        )
    warn_of_unknown(extra, notes)
    return found


def warn_of_unknown(names: list[str], notes: Notes) -> None:
    if names:
        detail = f"Ignored, since the training data had no such column: {listing(names, most=10)}."
        notes.add("unknown-column", detail)


def locate_kept(frame: Frame, expected: Expected, keep: Sequence[str]) -> dict[str, str]:
    """The frame's name for each column to keep. Unnamed ones go by their names in training, too."""
    if not keep:
        return {}
    names = list(frame.cells)
    known = dict(zip(expected.known_as(names, bool(frame.recognised.header)), names, strict=True))
    keep = kept_names(keep, known)
    found = {name: name for name in keep if name in frame} | match_names(keep, names)
    found |= {name: known[own] for name, own in match_names(keep, list(known)).items()}
    for name in {*keep} - found.keys():
        detail = f"`keep` names {show(name)}, but the rows have {listing(known, most=20)}."
        raise InvalidInput("unknown-column", detail)
    return {name: found[name] for name in keep}


def _by_position(present: list[str], table: Frame, expected: Expected) -> dict[str, str]:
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


def locate_target(table: Frame, expected: Expected, name: str | None = None) -> str:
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
