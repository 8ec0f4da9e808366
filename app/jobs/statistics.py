"""Totals that workers keep in the database, since only the API is asked for metrics."""

import bisect
import math

import sqlalchemy as sa

from app.db.engine import count_up

FIT_BUCKETS = (0.01, 0.1, 1.0, 10.0, 60.0, 600.0, 3600.0, math.inf)


def observe_fit(connection: sa.Connection, seconds: float) -> None:
    count_up(connection, f"fit.bucket.{FIT_BUCKETS[bisect.bisect_left(FIT_BUCKETS, seconds)]}")
    count_up(connection, "fit.seconds", seconds)
