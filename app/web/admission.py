"""Heavy requests take turns within a budget of memory, and stop when their client has gone.

The gateway gives each request a `Ticket`, and makes it the library's `Caller`.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from anyio.to_thread import current_default_thread_limiter

from widemargin import caller
from widemargin.errors import Abandoned

_LIGHT = 16 << 20  # a request that needs less never waits


class MemoryBudget:
    """Tickets are served in the order of their first need. It is used on the event loop alone."""

    def __init__(self, size: int) -> None:
        self.size, self.tickets = size, list["Ticket"]()

    def serve(self) -> None:
        for ticket in (each for each in self.tickets if each.wanted):
            fits = sum(each.held for each in self.tickets) + ticket.wanted <= self.size
            # If nothing runs, no room will come free, so the first goes on alone.
            if not fits and any(not each.wanted for each in self.tickets):
                return
            ticket.held, ticket.wanted = ticket.held + ticket.wanted, 0
            ticket.woken.set()


class Ticket:
    """One request's share. `until_gone` is started only once the body has been read."""

    gone, held, wanted = False, 0, 0
    woken: asyncio.Event
    _watch: asyncio.Task[None] | None = None

    def __init__(
        self, budget: MemoryBudget, until_gone: Callable[[], Coroutine[Any, Any, None]]
    ) -> None:
        self._budget, self._until_gone, self.loop = budget, until_gone, asyncio.get_running_loop()

    async def reserve(self, size: int) -> None:
        """Waits for room for so many more bytes."""
        if self._watch is None and not self.gone:
            self.woken, self._watch = asyncio.Event(), asyncio.create_task(self._until_gone())
            self._watch.add_done_callback(lambda _: self._leave())
        if size >= _LIGHT and not self.gone:
            if self not in self._budget.tickets:
                self._budget.tickets.append(self)
            self.wanted = size
            self.woken.clear()
            self._budget.serve()
            await self.woken.wait()
        if self.gone:
            raise Abandoned

    def wait_for_room(self, size: int) -> None:
        asyncio.run_coroutine_threadsafe(self._reserve_for_thread(size), self.loop).result()

    async def _reserve_for_thread(self, size: int) -> None:
        """Threads that wait must not use up the pool, which those that they wait for need."""
        pool = current_default_thread_limiter()
        pool.total_tokens += 1
        try:
            await self.reserve(size)
        finally:
            pool.total_tokens -= 1

    def _leave(self) -> None:
        """What it holds stays counted until its work has noticed."""
        self.gone, self.wanted = True, 0
        self.woken.set()

    def release(self) -> None:
        if self in self._budget.tickets:
            self._budget.tickets.remove(self)
            self._budget.serve()

    def close(self) -> None:
        self.gone = True
        if self._watch:
            self._watch.cancel()
            self.release()


async def watch() -> None:
    """For long work that reserves nothing."""
    if isinstance(own := caller.current.get(), Ticket):
        await own.reserve(0)


def release() -> None:
    """For a request that is done with its work, but not yet answered."""
    if isinstance(own := caller.current.get(), Ticket):
        own.release()
