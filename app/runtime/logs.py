"""One JSON object a line on standard error, with the ids of the request and the job."""

import logging
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
job_id: ContextVar[str | None] = ContextVar("job_id", default=None)

_logger = logging.getLogger("widemargin")


def log(message: str, level: int = logging.INFO, **facts: object) -> None:
    if _logger.isEnabledFor(level):
        _logger.log(level, message, extra={"facts": facts})


def log_exception(message: str) -> None:
    _logger.exception(message)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "pid": record.process,
            "request_id": request_id.get(),
            "job_id": job_id.get(),
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
            **getattr(record, "facts", {}),
        }
        return orjson.dumps({k: v for k, v in line.items() if v is not None}, str).decode()


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("dbos").handlers = [handler]  # it adds its own only if it has none
    logging.getLogger("dbos").propagate = False
    _logger.setLevel(level.upper())
