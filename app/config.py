"""The service's settings, read from WIDEMARGIN_* environment variables."""

import re
from typing import ClassVar, Literal, Self

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator

from widemargin.cgroups import memory_limit
from widemargin.config import Bytes, LibraryConfig

_API_BYTES, _WORKER_BYTES = 300 << 20, 400 << 20  # at rest
_OWN_PATH = re.compile(r"/(v1|v2|docs|health|metrics|static|invocations|ping|version)(/|$)")


class Config(LibraryConfig):
    database_url: str = "sqlite:///widemargin.db"
    api_key: SecretStr | None = Field(default=None, min_length=16)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    root_path: str = Field(default="", pattern=r"^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$")
    trusted_proxies: str = "127.0.0.1,::1"
    keep_alive: PositiveInt = 620
    default_model: str | None = None
    takes_any_text_model: ClassVar[bool] = False

    model_cache_bytes: Bytes = ByteSize(512 << 20)
    request_memory: Bytes = ByteSize(1 << 30)
    worker_timeout: float = Field(default=15, ge=2)
    job_history_days: PositiveFloat = 30

    max_body_bytes: Bytes = ByteSize(64 << 20)
    max_queued_jobs: PositiveInt = 10_000

    @field_validator("root_path")
    @classmethod
    def _is_a_prefix(cls, path: str) -> str:
        if _OWN_PATH.match(path):
            raise ValueError("it must not start as one of the service's own paths does")
        return path.rstrip("/")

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
