"""Notices that a request's client has gone."""

from fastapi import Request


async def until_gone(request: Request) -> None:
    """It discards what is left of the body, so read that first."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
