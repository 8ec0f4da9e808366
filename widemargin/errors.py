"""What a user is told: refusals, warnings and choices. None knows about HTTP."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Notice(BaseModel):
    """Something that was guessed, filled in or left out."""

    model_config = ConfigDict(frozen=True)

    code: str = Field(description="A stable slug for programs.")
    detail: str = Field(description="What happened, where, and what to do about it.")


class Choice(BaseModel):
    """Something that the request left open, and how it was settled."""

    model_config = ConfigDict(frozen=True)

    subject: str = Field(description="A column's name, or a field of the job such as `task`.")
    choice: str
    reason: str
    override: str = Field(description="What to send to have it otherwise.")


class Refusal(Exception):
    """A request that cannot be met.

    `slug` is stable and ends the problem's `type`. `detail` says what is wrong, where, and what
    to do. `facts` become further members of the problem, such as `rows`.
    """

    def __init__(self, slug: str, detail: str, **facts: Any) -> None:
        super().__init__(slug, detail)
        self.slug = slug
        self.detail = detail
        self.facts = facts

    def __str__(self) -> str:
        return self.detail


class InvalidInput(Refusal):
    """The content of the request is wrong, or has more rows, classes or the like than allowed."""


class TooLarge(Refusal):
    """The body has more bytes than allowed."""


class NotFound(Refusal):
    """The request names something that does not exist."""


class Conflict(Refusal):
    """The request contradicts what is stored."""


class Busy(Refusal):
    """The service has no room for this now."""


class Unauthenticated(Refusal):
    """The request has no valid key."""


class Forbidden(Refusal):
    """The request's key, host or origin is not allowed to do this."""


class Failure(Refusal):
    """The fault lies with the service or its machine, not with the request."""


class Unavailable(Failure):
    """A failure that should pass, such as a database that is restarting."""


class Abandoned(Exception):
    """The request's client has gone, so nobody is left to tell."""


class Fault(BaseModel):
    """A refusal as plain data, to pass between processes."""

    kind: str
    slug: str
    detail: str
    facts: dict[str, Any] = {}

    @classmethod
    def of(cls, error: Refusal) -> "Fault":
        return cls(kind=type(error).__name__, **vars(error))

    @property
    def refusal(self) -> Refusal:
        kind: type[Refusal] = globals()[self.kind]
        return kind(self.slug, self.detail, **self.facts)


def notices(pairs: list[tuple[str, str]]) -> list[Notice]:
    return [Notice(code=code, detail=detail) for code, detail in pairs]


class Notes:
    """Notices as they come up: each once, and only so many with one code."""

    _MOST = 20

    def __init__(self) -> None:
        self._details: dict[str, dict[str, None]] = {}

    def add(self, code: str, detail: str) -> None:
        self._details.setdefault(code, {})[detail] = None

    def update(self, other: "Notes", without: str = "") -> None:
        for code, details in other._details.items():
            if code != without:
                self._details.setdefault(code, {}).update(details)

    def notices(self) -> list[Notice]:
        found = []
        for code, details in self._details.items():
            shown = list(details)[: self._MOST]
            if more := len(details) - len(shown):
                shown.append(f"The same holds for {more:,} more.")
            found += [Notice(code=code, detail=detail) for detail in shown]
        return found
