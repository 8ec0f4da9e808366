"""Prometheus metrics: requests from this server's processes, and jobs from the database."""

import itertools
import os
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from app.config import Config
from app.db import workspaces
from app.db.tables import counters
from app.jobs import service as jobs
from app.jobs import workers
from app.jobs.statistics import FIT_BUCKETS
from app.models.cache import ModelCache
from app.prediction.tally import Tally

_LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 5, 30)


class Telemetry(Collector):
    def __init__(self, database: sa.Engine, models: ModelCache, config: Config) -> None:
        self._database, self._models, self._config = database, models, config
        self._registry = CollectorRegistry()
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        own = None if shared else self._registry
        labels = ["method", "route"]
        self._requests = Counter(
            "widemargin_requests", "Replies sent.", [*labels, "status"], registry=own
        )
        self._latency = Histogram(
            "widemargin_request_seconds",
            "Time to reply.",
            labels,
            buckets=_LATENCY_BUCKETS,
            registry=own,
        )
        self.tally = Tally(own)
        self._series: dict[tuple[str, str, int], tuple[Counter, Histogram]] = {}
        if shared:
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        key = method, route, status
        if key not in self._series:  # `labels` costs more than the rest together
            self._series[key] = self._requests.labels(*key), self._latency.labels(method, route)
        requests, latency = self._series[key]
        requests.inc()
        latency.observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """Of the series that belong to a workspace, only the reader's own, without that label."""
        own = workspaces.current.get()
        for family in self._registry.collect():
            family.samples = [
                each._replace(labels={k: v for k, v in each.labels.items() if k != "workspace"})
                for each in family.samples
                if each.labels.get("workspace", own) == own
            ]
            yield family
        yield from self._of_the_deployment()

    def _of_the_deployment(self) -> Iterator[Metric]:
        with workspaces.inside(workspaces.ALL), self._database.connect() as connection:
            totals = {row.name: row.value for row in connection.execute(counters.select())}
            gauges = {
                "queue_depth": ("Jobs waiting for a worker.", jobs.count(connection, "queued")),
                "running_jobs": ("Jobs under way.", jobs.count(connection, "running")),
                "live_workers": (
                    "Workers with a heartbeat.",
                    len(workers.alive(connection, self._config.worker_timeout)),
                ),
                "model_cache_bytes": ("Models in this process's memory.", self._models.bytes),
            }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"widemargin_{name}", meaning, value)

        ended = CounterMetricFamily("widemargin_jobs", "Jobs that have ended.", labels=["status"])
        for status in ("succeeded", "failed", "cancelled"):
            ended.add_metric([status], totals.get(f"jobs.{status}", 0))
        yield ended

        counts = itertools.accumulate(totals.get(f"fit.bucket.{edge}", 0) for edge in FIT_BUCKETS)
        buckets = list(zip(map(floatToGoString, FIT_BUCKETS), counts, strict=True))
        yield HistogramMetricFamily(
            "widemargin_fit_seconds", "Models' fit_seconds.", buckets, totals.get("fit.seconds", 0)
        )
