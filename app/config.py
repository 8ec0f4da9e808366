"""Settings, read from WIDEMARGIN_* environment variables."""

import os
import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.cgroups import cpu_quota, memory_limit

Bytes = Annotated[ByteSize, Field(gt=0)]

_API_BYTES, _WORKER_BYTES = 300 << 20, 400 << 20  # at rest
_OWN_PATH = re.compile(r"/(v1|v2|docs|health|metrics|static|invocations|ping|version)(/|$)")


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WIDEMARGIN_", env_ignore_empty=True)

    database_url: str = "sqlite:///widemargin.db"
    api_key: SecretStr | None = Field(default=None, min_length=16)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    root_path: str = Field(default="", pattern=r"^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$")
    trusted_proxies: str = "127.0.0.1,::1"
    keep_alive: PositiveInt = 620
    default_model: str | None = None

    threads: PositiveInt | None = None
    job_memory: Bytes = ByteSize(4 << 30)
    model_cache_bytes: Bytes = ByteSize(512 << 20)
    request_memory: Bytes = ByteSize(1 << 30)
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

    @field_validator("root_path")
    @classmethod
    def _is_a_prefix(cls, path: str) -> str:
        if _OWN_PATH.match(path):
            raise ValueError("it must not start as one of the service's own paths does")
        return path.rstrip("/")

    @cached_property
    def cpus(self) -> int:
        """The cores that this process may use, under its affinity and its container's quota."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max(1, int(min(cores or 1, cpu_quota())))

    @property
    def request_budget(self) -> int:
        """A container's memory also holds the model cache, and perhaps workers."""
        return int(min(self.request_memory, memory_limit() / 4))

    def for_worker(self, workers: int = 1, api_processes: int = 0) -> Self:
        """With its share of the cores, and of the memory that its container has left."""
        share = (memory_limit() - api_processes * _API_BYTES) / workers - _WORKER_BYTES
        own = {
            "threads": self.threads or max(1, self.cpus // workers),
            "job_memory": ByteSize(min(self.job_memory, max(share, 64 << 20))),
        }
        return self.model_copy(update=own)
