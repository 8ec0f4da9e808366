"""Lets a server ration memory among the calls that it makes, and abandon one that nobody awaits.

Code at any depth says what it is about to need with `reserve`, and its long loops call
`stop_if_gone`. Unless a `Caller` has been set, neither does anything.
"""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Protocol, TypeVar

from widemargin.errors import Abandoned

T = TypeVar("T")


class Caller(Protocol):
    gone: bool

    def wait_for_room(self, size: int) -> None: ...


current: ContextVar[Caller | None] = ContextVar("caller", default=None)


def reserve(size: int) -> None:
    """Blocks, so call it with no lock or connection in hand, and never in a prediction's lane."""
    if caller := current.get():
        caller.wait_for_room(size)


def stop_if_gone() -> None:
    if (caller := current.get()) and caller.gone:
        raise Abandoned


def while_wanted(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        stop_if_gone()
        yield item
