"""The means and limits of training and reading, from WIDEMARGIN_* environment variables."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from widemargin.cgroups import cpu_quota
from widemargin.errors import Failure

if TYPE_CHECKING:  # a command checks the machine before it loads these
    from solver import Resources
    from widemargin.tables import Limits

Bytes = Annotated[ByteSize, Field(gt=0)]


class LibraryConfig(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WIDEMARGIN_", env_ignore_empty=True)

    threads: PositiveInt | None = None
    job_memory: Bytes = ByteSize(4 << 30)
    race_rows: PositiveInt = 10_000
    checkpoint_seconds: PositiveFloat = 5

    text_models: Annotated[list[str], NoDecode] = []
    takes_any_text_model: ClassVar[bool] = True

    max_upload_bytes: Bytes = ByteSize(1 << 30)
    max_rows: PositiveInt = 10_000_000
    max_features: PositiveInt = 10_000_000
    max_classes: PositiveInt = 1000
    max_json_depth: PositiveInt = 32
    max_candidates: PositiveInt = 1000

    @field_validator("text_models", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        return [name.strip() for name in given.split(",") if name.strip()]

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            faults = (f"WIDEMARGIN_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
            raise Failure("invalid-setting", " ".join(faults)) from None

    @cached_property
    def cpus(self) -> int:
        """The cores that this process may use, under its affinity and its container's quota."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max(1, int(min(cores or 1, cpu_quota())))

    @property
    def resources(self) -> "Resources":
        from solver import Resources

        return Resources(threads=self.threads or self.cpus, memory=self.job_memory)

    @property
    def limits(self) -> "Limits":
        from widemargin.tables import Limits

        return Limits(self.max_upload_bytes, self.max_rows, self.max_features, self.max_json_depth)
