"""A cell as JSON. Unlike CSV, that keeps "007" and "NA" apart from 7 and a gap."""

import math
import sys
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID


def plain(value: Any) -> Any:
    """What JSON has no exact number for goes as text, which the service takes for no number."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or isinstance(value, str):
        return value if value is None else str(value)  # NumPy's are subclasses, like its floats
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else str(value)
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.Period):
            return value.start_time.isoformat()
        if isinstance(value, pandas.Interval):
            return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value / timedelta(seconds=1)  # `total_seconds` drops pandas's nanoseconds
    if isinstance(value, Decimal):
        return plain(int(value) if value.as_tuple().exponent == 0 else float(value))
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic | numpy.ndarray):
        if value.dtype.kind in "mM":  # in nanoseconds they would become bare integers
            value = value.astype(f"{value.dtype.kind}8[us]")
        return plain(value.astype(float).tolist() if value.dtype.kind == "f" else value.tolist())
    raise TypeError(f"a value of type {type(value).__name__} cannot be sent")


def spelled(label: Any) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)
