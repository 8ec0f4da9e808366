"""Shapes that several features share."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from widemargin.errors import InvalidInput

T = TypeVar("T")

Label = bool | int | float | str
LABELS_MEANT = 'Other spellings of labels, such as {">50K.": ">50K"}.'
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
_TAG_KEY, _TAG_VALUE = r"\w[\w ./-]{0,99}", r"[^\x00-\x1f]{0,255}"
Tags = Annotated[
    dict[
        Annotated[str, Field(pattern=f"^{_TAG_KEY}$")],
        Annotated[str, Field(pattern=f"^{_TAG_VALUE}$")]
        | bool
        | Annotated[int, Field(gt=-(2**63), lt=2**63)]
        | Annotated[float, Field(allow_inf_nan=False)],
    ],
    Field(max_length=50, description="Your own keys and values. Lists filter by them."),
]


class Strict(BaseModel):
    """What users send: an unknown field is a mistake, and so is "1" or true for a number."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    def as_given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, by_alias=True)


THREE_POINTS = {"X": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}


class InlineDataset(Strict):
    X: list[Any] = Field(description="Rows: each an array, or an object keyed by column.")
    y: list[Any] | None = Field(default=None, description="A label or target for each row.")


DatasetSource = Annotated[
    str | InlineDataset, Field(description="A dataset's id or name, or the rows themselves.")
]


class DatasetRecord(BaseModel):
    """Enough to find the file again, and to read it the same way."""

    id: str
    name: str
    n_rows: int
    sha256: str
    options: dict[str, Any] = {}


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=100, ge=0, le=10_000)
    offset: int = Field(default=0, ge=0, le=2**40)

    @property
    def slice(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class TaggedPaging(Paging):
    tag: list[Annotated[str, Field(pattern=f"^{_TAG_KEY}(:{_TAG_VALUE})?$")]] = Field(
        default=[],
        max_length=50,
        description="`key:value`, or `key`. Repeat it to ask for several.",
    )


def invalid_fields(faults: Iterable[Mapping[str, Any]]) -> InvalidInput:
    """pydantic's faults, as one refusal that names each field."""
    by_field: dict[str, list[Mapping[str, Any]]] = {}
    for fault in faults:
        place = [part for part in fault["loc"] if not _names_a_type(part)]
        place = place[1:] if place[:1] in (["body"], ["query"], ["path"], ["header"]) else place
        field = ".".join(str(part)[:100] for part in place) or "The request"
        by_field.setdefault(field, []).append(fault)
    # Of a union's complaints, the one about a part of the value is the one that helps.
    shown = list(by_field)[:20]
    fields = [field for field in shown if not any(f.startswith(f"{field}.") for f in shown)][:5]
    sentences = [f"{field}: {_complaints(by_field[field])}." for field in fields]
    return InvalidInput("invalid-request", " ".join(sentences), fields=fields)


def _names_a_type(part: object) -> bool:
    """pydantic puts the member of a union that it tried into the path."""
    members = ("str", "int", "float", "bool", "InlineDataset", "Grid", "Scoring", "constrained-")
    return isinstance(part, str) and (
        part in members[:-1] or part.startswith(members[-1]) or part.endswith("]")
    )


def _complaints(faults: list[Mapping[str, Any]]) -> str:
    """A number out of range is of the right type, so a union's other types are beside the point."""
    bounds = [each for each in faults if each["type"].startswith(("less_than", "greater_than"))]
    return ", or ".join(dict.fromkeys(map(_complaint, bounds or faults)))


def _complaint(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "extra_forbidden":
        return "there is no such field. Check its spelling and place against the docs"
    if fault["type"] == "missing":
        return "this is required"
    if fault["type"] == "value_error":
        return str(fault["msg"]).removeprefix("Value error, ")
    if fault["type"] == "string_pattern_mismatch" and NAME_PATTERN in fault["msg"]:
        return "use up to 100 letters, digits, dots, dashes and underscores"
    if fault["type"] == "string_pattern_mismatch" and _TAG_KEY in fault["msg"]:
        return "a tag's key is up to 100 letters, digits, spaces, dots, slashes and dashes"
    given = fault.get("input")
    shown = f"{json.dumps(given)[:60]} " if isinstance(given, Label) else ""
    if fault["type"] in ("model_type", "model_attributes_type"):
        return f"{shown}should be a JSON object or a dict, as the docs show"
    return shown + str(fault["msg"]).removeprefix("Input ")
