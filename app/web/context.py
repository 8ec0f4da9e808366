"""How a route reaches the parts that the app factory was handed."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, Query, Request

from app.config import Config
from widemargin.schemas import Paging


def part(name: str) -> Any:
    """A dependency on `app.state.<name>`."""

    async def get(request: Request) -> Any:
        return getattr(request.app.state, name)

    return Depends(get)


Database = Annotated[sa.Engine, part("database")]
Configuration = Annotated[Config, part("config")]
Paged = Annotated[Paging, Query()]
