"""A target's dtype. It is kept in a tag of the model, so that any later client can restore it."""

import json
import sys
from typing import Any, NamedTuple

from widemargin_client.values import plain

_TAG = "target_dtype"
_LONGEST_TAG = 255
_NUMBERS = [f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)]
_NUMBERS += ["Float32", "Float64"]
# NumPy's names, with those of polars. The nullable dtypes of pandas are spelled like the latter.
_POLARS = {name.lower(): name for name in _NUMBERS} | {"bool": "Boolean"}


class Dtype(NamedTuple):
    """`name` is as pandas spells it. A categorical's is that of its `categories`, which are as
    they are sent, and empty if they are left to the model's classes."""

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
        return Dtype(tag) if tag.lower().startswith(("float", "timedelta")) else FLOAT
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


def of_pandas(dtype: Any) -> Dtype:
    if dtype.name != "category":
        return Dtype(str(dtype))
    return Dtype(str(dtype.categories.dtype), [*map(plain, dtype.categories)], dtype.ordered)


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
    names = {theirs: ours for ours, theirs in _POLARS.items()} | {"Date": "date"}
    return Dtype(names.get(kind, "object"))


def to_pandas(values: list[Any], dtype: Dtype | None) -> Any:
    pd = sys.modules["pandas"]
    name, categories, ordered = dtype or Dtype("object")
    if categories is not None:
        places = {label: place for place, label in enumerate(categories)}
        codes = [-1 if value is None else places[value] for value in values]
        labels = pd.Index(to_pandas(categories, Dtype(name)).array, dtype=_known(name))
        return pd.Series(pd.Categorical.from_codes(codes, labels, ordered))
    if name.startswith(("date", "period")):
        moments = pd.to_datetime(pd.Series(values, dtype=object), utc=True, format="ISO8601")
        moments = moments.dt.tz_convert(getattr(_known(name), "tz", None))
        return moments.dt.date if name == "date" else moments.astype(name)
    if name.startswith("timedelta"):
        return pd.to_timedelta(pd.Series(values, dtype=float), unit="s").astype(name)
    if name.startswith(("interval[int", "interval[float")):  # as `cut` makes them: "(0, 5]"
        ends = [value and tuple(map(float, value[1:-1].split(","))) for value in values]
        closed = pd.api.types.pandas_dtype(name).closed
        return pd.Series(pd.arrays.IntervalArray.from_tuples(ends, closed)).astype(name)
    if name in _POLARS and not name.startswith("float") and None in values:
        name = "boolean" if name == "bool" else _POLARS[name]
    return pd.Series(values, dtype=_known(name))


def _known(name: str) -> Any:
    """This pandas may lack the dtype that another had, such as one that needs pyarrow."""
    try:
        dtype = sys.modules["pandas"].api.types.pandas_dtype(name)
    except (TypeError, ImportError, NameError):
        return _known(name.removesuffix("[pyarrow]")) if name.endswith("[pyarrow]") else object
    # Before pandas 3 "str" is NumPy's, which would spell a gap as "None".
    return object if dtype.kind == "U" and name == "str" else dtype


def to_polars(values: list[Any], dtype: Dtype | None) -> Any:
    pl = sys.modules["polars"]
    name, categories, ordered = dtype or Dtype("object")
    if categories and all(isinstance(label, str) for label in categories):
        return pl.Series(values, dtype=pl.Enum(categories) if ordered else pl.Categorical)
    if name == "date":
        return pl.Series(values, dtype=pl.String).str.to_date()
    if name.startswith(("datetime64", "timedelta64")):
        unit, _, zone = name.partition("[")[2].removesuffix("]").partition(", ")
        unit = "ms" if unit == "s" else unit
        if name.startswith("timedelta"):
            micros = (pl.Series(values, dtype=pl.Float64) * 1e6).round().cast(pl.Int64)
            return micros.cast(pl.Duration("us")).cast(pl.Duration(unit))
        texts = pl.Series(values, dtype=pl.String)
        moments = texts.str.to_datetime(time_unit=unit, time_zone="UTC")
        return moments.dt.convert_time_zone(zone) if zone else moments.dt.replace_time_zone(None)
    known = _POLARS.get(name.lower().removesuffix("[pyarrow]").replace("boolean", "bool"))
    return pl.Series(values, dtype=known and getattr(pl, known), strict=False)
