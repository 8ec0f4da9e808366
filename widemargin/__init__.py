"""Support vector machines, from a raw table to a certified model.

model = widemargin.train("customers.csv", target="left")
model.predict(frame)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from widemargin.common.notices import WidemarginWarning
from widemargin.errors import InvalidInput, Refusal

if TYPE_CHECKING:
    from widemargin.local import Dataset, Model, load, read, train

__all__ = [
    "Dataset",
    "InvalidInput",
    "Model",
    "Refusal",
    "WidemarginWarning",
    "load",
    "read",
    "train",
]


def __getattr__(name: str) -> Any:
    """Late, so that a process that needs only a part of the package starts sooner."""
    if name not in __all__:
        raise AttributeError(f"module 'widemargin' has no attribute {name!r}")
    return getattr(import_module("widemargin.local"), name)


def __dir__() -> list[str]:
    return __all__
