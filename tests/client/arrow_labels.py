"""Run by test_life.py, in a folder that has pyarrow."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa

from widemargin_client import Client

client = Client("http://localhost:8000")
X = [0.0, 0.1, 5.0, 5.1]
HOURS = timedelta(hours=1), timedelta(days=2)


def check(kind, first, second, **job):
    labels = [first, first, second, second]
    frame = pd.DataFrame({"x": X, "y": pd.Series(labels, dtype=pd.ArrowDtype(kind))})
    model = client.train(frame, "y", validation=False, **job)
    pd.testing.assert_series_equal(model.predict(frame), frame.y)
    pd.testing.assert_series_equal(model.predict(frame[:0]), frame.y[:0])
    assert model.predict(pl.DataFrame({"x": X})).to_list() == labels, kind
    assert model.predict([{"x": x} for x in X]) == labels, kind
    return frame


for unit in ("s", "ms", "us", "ns"):
    hours = check(pa.duration(unit), *HOURS, model="arrow-hours")
check(pa.decimal128(9, 2), Decimal("0.10"), Decimal("2.00"), model="arrow-prices")
check(pa.date32(), date(2024, 1, 2), date(2024, 2, 1))
check(pa.date64(), date(2024, 1, 2), date(2024, 2, 1))
check(pa.time32("s"), time(0), time(9, 30))
check(pa.time64("ns"), time(0), time(9, 30))
check(pa.timestamp("s"), datetime(2024, 1, 2), datetime(2024, 1, 2, 3))
check(pa.timestamp("us", "Europe/Paris"), *(datetime(2024, k, 1, tzinfo=UTC) for k in (1, 7)))
check(pa.float64(), 0.5, 2.0)

found = client.train(hours, "y", task="regression", validation=False).predict(hours)
assert found.dtype == hours.y.dtype
assert (found - hours.y).abs().max() < timedelta(hours=12)
