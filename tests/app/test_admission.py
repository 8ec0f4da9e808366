"""The order in which requests get their share of the memory budget."""

import asyncio

import pytest

from app.web.admission import MemoryBudget, Ticket
from widemargin.errors import Abandoned

MB = 1 << 20


class Request:
    def __init__(self, budget):
        self.left = asyncio.Event()
        self.ticket = Ticket(budget, self.left.wait)

    async def needs(self, megabytes):
        self.turn = asyncio.create_task(self.ticket.reserve(megabytes * MB))
        return await self.runs()

    async def runs(self):
        for _ in range(10):
            await asyncio.sleep(0)
        return self.turn.done()


def play(scene):
    async def staged():
        budget = MemoryBudget(100 * MB)
        await scene(*(Request(budget) for _ in range(4)))

    asyncio.run(staged())


def test_one_larger_than_the_budget_runs_alone_and_only_light_ones_pass_it():
    async def scene(first, huge, later, light):
        assert await first.needs(40)
        assert not await huge.needs(500)
        assert not await later.needs(40)
        assert await light.needs(1)
        first.ticket.close()
        assert await huge.runs()
        assert not await later.runs()
        huge.ticket.close()
        assert await later.runs()

    play(scene)


def test_two_that_each_need_more_go_on_one_at_a_time():
    async def scene(first, second, *_):
        assert await first.needs(50)
        assert await second.needs(50)
        assert not await second.needs(50)
        assert await first.needs(50)
        assert not await second.runs()
        first.ticket.close()
        assert await second.runs()

    play(scene)


def test_one_whose_client_leaves_gives_up_its_place():
    async def scene(first, leaving, last, _):
        assert await first.needs(60)
        assert not await leaving.needs(60)
        assert not await last.needs(30)
        leaving.left.set()
        with pytest.raises(Abandoned):
            await leaving.turn
        leaving.ticket.close()
        assert await last.runs()

    play(scene)
