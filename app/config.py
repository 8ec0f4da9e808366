"""Settings, read from WIDEMARGIN_* environment variables."""

import math
import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

Bytes = Annotated[ByteSize, Field(gt=0)]


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WIDEMARGIN_", env_ignore_empty=True)

    database_url: str = "sqlite:///widemargin.db"
    api_key: SecretStr | None = Field(default=None, min_length=16)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    threads: PositiveInt | None = None
    job_memory: Bytes = ByteSize(4 << 30)
    model_cache_bytes: Bytes = ByteSize(512 << 20)
    worker_timeout: float = Field(default=15, ge=2)
    job_history_days: PositiveFloat = 30

    race_rows: PositiveInt = 10_000
    checkpoint_seconds: PositiveFloat = 5

    max_upload_bytes: Bytes = ByteSize(1 << 30)
    max_body_bytes: Bytes = ByteSize(64 << 20)
    max_rows: PositiveInt = 10_000_000
    max_features: PositiveInt = 10_000_000
    max_classes: PositiveInt = 1000
    max_json_depth: PositiveInt = 32
    max_candidates: PositiveInt = 1000
    max_queued_jobs: PositiveInt = 10_000

    @cached_property
    def cpus(self) -> int:
        """The cores that this process may use, under its affinity and its container's quota."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max(1, int(min(cores or 1, cpu_quota(Path("/sys/fs/cgroup")))))


def cpu_quota(cgroup: Path) -> float:
    """In cores. Version 2 of control groups has one file for it, and version 1 has two."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        if all((cgroup / name).exists() for name in names):
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            return math.inf if quota in ("max", "-1") else int(quota) / int(period)
    return math.inf
