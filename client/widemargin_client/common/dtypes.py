"""A target's dtype. It is kept in a tag of the model, so that any later client can restore it."""

import json
import re
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from .values import plain

_TAG = "target_dtype"
_LONGEST_TAG = 255
_NUMBERS = [f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)]
_NUMBERS += ["Float32", "Float64"]
# NumPy's names, with those of polars. The nullable dtypes of pandas are spelled like the latter.
_POLARS = {name.lower(): name for name in _NUMBERS} | {"bool": "Boolean"}
_POLARS |= {"date": "Date", "time": "Time"}
# What JSON has no type for, by the first word of a dtype's name. A datetime is a date too.
_CLASSES = {c.__name__.lower(): c for c in (datetime, date, time, timedelta, Decimal, UUID)}
_CLASSES |= {"timestamp": datetime, "duration": timedelta}
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


class Dtype(NamedTuple):
    """`name` is as pandas spells it or, for Python's objects, a key of `_CLASSES`. A categorical's
    is that of its `categories`, which are as sent, and empty if left to the model's classes."""

    name: str
    categories: list[Any] | None = None
    ordered: bool = False


FLOAT = Dtype("float64")
_OWN = {bool: "bool", int: "int64", float: "float64", str: "object"}


def as_tags(parts: list[Dtype | None]) -> dict[str, str]:
    """Only a dtype that all of a job's datasets share is sure to hold every label."""
    if not parts or not (dtype := parts[0]) or any(part != dtype for part in parts):
        return {}
    if dtype.categories is None:
        return {} if dtype.name in _OWN.values() else {_TAG: dtype.name}
    tag = json.dumps(dtype, separators=(",", ":"), ensure_ascii=False)
    return {_TAG: tag if len(tag) <= _LONGEST_TAG else json.dumps(Dtype(dtype.name, []))}


def of_model(info: dict[str, Any]) -> Dtype:
    """The dtype of its predictions."""
    tag, classes = str(info.get("tags", {}).get(_TAG, "")), info["classes"]
    if info["task"] == "regression":  # never the integers that it may have learned from
        return Dtype(tag) if re.match("(?i)float|double|timedelta|duration", tag) else FLOAT
    if info["task"] == "novelty":
        return Dtype("int64")
    if not tag:
        names = {_OWN[type(label)] for label in classes}
        if names == {"int64"} and max(classes) >= 2**63:
            return Dtype("uint64")
        return Dtype(names.pop()) if len(names) == 1 else FLOAT
    dtype = Dtype(*json.loads(tag)) if tag.startswith("[") else Dtype(tag)
    if dtype.categories is None or set(classes) <= set(dtype.categories):
        return dtype
    return Dtype(dtype.name, classes)  # with no order, rather than a wrong one


def of_objects(cells: Any) -> Dtype:
    names = set()
    for cell in (cell for cell in cells if plain(cell) is not None):
        if not (name := next((k for k, kind in _CLASSES.items() if isinstance(cell, kind)), "")):
            return Dtype("object")
        is_fixed = name == "decimal" and cell.is_finite()
        names.add(f"decimal(38, {max(0, -cell.as_tuple().exponent)})" if is_fixed else name)
    names = names if len(names) == 1 else {name.partition("(")[0] for name in names}
    return Dtype(names.pop() if len(names) == 1 else "object")


def of_pandas(column: Any) -> Dtype:
    if (own := column.dtype).name == "category":
        return Dtype(of_pandas(own.categories).name, [*map(plain, own.categories)], own.ordered)
    return of_objects(column) if own.name == "object" else Dtype(str(own))


def of_polars(dtype: Any) -> Dtype:
    kind = dtype.base_type().__name__
    if kind == "Enum":
        return Dtype("object", dtype.categories.to_list(), ordered=True)
    if kind == "Categorical":
        return Dtype("object", [])
    if kind == "Datetime":
        return Dtype(f"datetime64[{', '.join(filter(None, (dtype.time_unit, dtype.time_zone)))}]")
    if kind == "Duration":
        return Dtype(f"timedelta64[{dtype.time_unit}]")
    if kind == "Decimal":
        return Dtype(f"decimal({dtype.precision}, {dtype.scale})")
    return Dtype({theirs: ours for ours, theirs in _POLARS.items()}.get(kind, "object"))


def _parts(name: str) -> tuple[Any, list[str]]:
    """The class of its values, if JSON lacks it, and its unit and zone or precision and scale."""
    word, inside = re.findall(r"^([a-z]*)\d*[\[(]?([^\])]*)", name)[0]
    return _CLASSES.get(word), inside.replace("tz=", "").split(", ") if inside else []


def _ticks(seconds: list[Any], unit: str) -> list[int | None]:
    return [None if s is None else round(Decimal(str(s)) * 10 ** _DIGITS[unit]) for s in seconds]


def to_objects(values: list[Any], dtype: Dtype | None) -> list[Any]:
    """The inverse of `plain`."""
    kind, details = _parts(dtype.name if dtype else "object")
    if kind is Decimal:
        places = f".{max(0, int(details[1]))}f" if details else ""
        return [None if v is None else Decimal(format(Decimal(str(v)), places)) for v in values]
    if kind is timedelta:
        return [None if value is None else timedelta(seconds=value) for value in values]
    return [v and getattr(kind, "fromisoformat", kind)(v) for v in values] if kind else values


def to_pandas(values: list[Any], dtype: Dtype | None) -> Any:
    pd = sys.modules["pandas"]
    name, categories, ordered = dtype or Dtype("object")
    if categories is not None:
        places = {label: place for place, label in enumerate(categories)}
        codes = [-1 if value is None else places[value] for value in values]
        labels = pd.Index(to_pandas(categories, Dtype(name)).array, dtype=_known(name))
        return pd.Series(pd.Categorical.from_codes(codes, labels, ordered))
    kind, details = _parts(name)
    if (kind is datetime and details) or name.startswith("period"):
        return pd.Series([value and pd.Timestamp(value) for value in values], dtype=_known(name))
    if kind is timedelta and details:
        spans = sys.modules["numpy"].array(_ticks(values, details[0]), f"m8[{details[0]}]")
        return pd.Series(spans).astype(_known(name))
    if name.startswith(("interval[int", "interval[float")):  # as `cut` makes them: "(0, 5]"
        ends = [value and tuple(map(float, value[1:-1].split(","))) for value in values]
        closed = pd.api.types.pandas_dtype(name).closed
        return pd.Series(pd.arrays.IntervalArray.from_tuples(ends, closed)).astype(name)
    if name in _POLARS and name.startswith(("bool", "int", "uint")) and None in values:
        name = "boolean" if name == "bool" else _POLARS[name]
    return pd.Series(to_objects(values, dtype), dtype=_known(name))


def _known(name: str) -> Any:
    """This pandas may lack the dtype that another had, such as one that needs pyarrow."""
    pd, pa, (kind, details) = sys.modules["pandas"], sys.modules.get("pyarrow"), _parts(name)
    if kind is Decimal and pa and name.endswith("[pyarrow]"):  # pandas cannot parse this name
        return pd.ArrowDtype(getattr(pa, name.partition("(")[0])(*map(int, details)))
    try:
        dtype = pd.api.types.pandas_dtype(name)
    except (TypeError, ValueError, ImportError, NameError):
        return _known(name.removesuffix("[pyarrow]")) if name.endswith("[pyarrow]") else object
    # Before pandas 3 "str" is NumPy's, which would spell a gap as "None".
    return object if dtype.kind == "U" and name == "str" else dtype


def to_polars(values: list[Any], dtype: Dtype | None) -> Any:
    pl = sys.modules["polars"]
    name, categories, ordered = dtype or Dtype("object")
    kind, details = _parts(name)
    if categories and not kind and all(isinstance(label, str) for label in categories):
        return pl.Series(values, dtype=pl.Enum(categories) if ordered else pl.Categorical)
    if details and (own := {datetime: pl.Datetime, timedelta: pl.Duration}.get(kind)):
        unit = "ms" if details[0] == "s" else details[0]  # the coarsest that polars has
        cells = _ticks(values, unit) if kind is timedelta else to_objects(values, dtype)
        return pl.Series(cells, dtype=own(unit, *details[1:]))
    if details and kind is Decimal:
        return pl.Series(to_objects(values, dtype), dtype=pl.Decimal(*map(int, details)))
    known = _POLARS.get(name.lower().removesuffix("[pyarrow]").replace("boolean", "bool"))
    return pl.Series(to_objects(values, dtype), dtype=known and getattr(pl, known), strict=False)
