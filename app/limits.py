"""The operator's limits, in the forms that the readers and the solver take."""

from app.config import Config
from app.tables import Limits
from solver import Resources


def reading_limits(config: Config, *, bodies: bool = False) -> Limits:
    """For uploads or, with `bodies`, for the rows of a prediction."""
    return Limits(
        upload_bytes=config.max_body_bytes if bodies else config.max_upload_bytes,
        bytes_setting="WIDEMARGIN_MAX_BODY_BYTES" if bodies else "WIDEMARGIN_MAX_UPLOAD_BYTES",
        rows=config.max_rows,
        features=config.max_features,
        json_depth=config.max_json_depth,
    )


def resources(config: Config) -> Resources:
    return Resources(threads=config.threads or config.cpus, memory=config.job_memory)
