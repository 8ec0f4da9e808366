"""Column names, and how they appear in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

from widemargin.errors import Notes

LABELS = "y"

_UNNAMED = re.compile(r"x([1-9][0-9]{0,17})")
_APOSTROPHE = re.compile(r"""'(?<![^;\t\r\n]')(?=[\s"]*[-=+@])""")


def unnamed(position: int) -> str:
    return f"x{position + 1}"


def position_of(name: str) -> int | None:
    """The inverse of `unnamed`."""
    match = _UNNAMED.fullmatch(name)
    return int(match[1]) - 1 if match else None


def fold(text: str) -> str:
    """What remains of a name or a category when letter case and spacing are ignored, and the
    apostrophe that keeps a formula inert in a CSV file."""
    text = _APOSTROPHE.sub("", unicodedata.normalize("NFKC", text).strip())
    return "".join(text.casefold().split())


def kept_names(keep: Sequence[str], names: Iterable[str]) -> list[str]:
    """The columns to send back beside predictions, where `*` stands for all the `names`."""
    return [*names, *(name for name in keep if name != "*")] if "*" in keep else list(keep)


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """Each wanted name's spelling in `present`: the same, or the only one that folds alike."""
    wanted, available = list(wanted), set(present)
    found = {name: name for name in wanted if name in available}
    if len(found) in (len(wanted), len(available)):
        return found
    groups: dict[str, tuple[list[str], list[str]]] = {}
    for side, names in enumerate((wanted, present)):
        for name in names:
            if name not in found:
                groups.setdefault(fold(name), ([], []))[side].append(name)
    return found | {a[0]: b[0] for a, b in groups.values() if len(a) == len(b) == 1}


def show(value: object) -> str:
    """A value for a message, cut short where it is long."""
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listing(values: Iterable[object], total: int | None = None, most: int = 5) -> str:
    """The first few values, and how many more there are."""
    if total is None:
        values = list(values)
        total = len(values)
    text = ", ".join(show(value) for value in islice(values, most))
    return text if total <= most else f"{text} and {total - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def report_lookalikes(name: str, levels: Iterable[object], notes: Notes) -> None:
    groups: dict[str, list[object]] = {}
    for level in levels:
        groups.setdefault(fold(str(level)).removesuffix("."), []).append(level)
    if alike := [listing(group) for group in groups.values() if len(group) > 1]:
        notes.add(
            "similar-values",
            f"Column {show(name)} has values that differ only in case, spacing, type or a full "
            f"stop, and count as different: {'; '.join(alike[:5])}. Spell them alike if they "
            "mean the same.",
        )
