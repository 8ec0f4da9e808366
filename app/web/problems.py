"""Refusals as RFC 9457 problems: the body of every error reply, and a failed job's `error`."""

from pydantic import BaseModel, ConfigDict, Field

from widemargin import errors

_STATUSES = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Busy: 429,
    errors.Failure: 500,
    errors.Unavailable: 503,
}


class Problem(BaseModel):
    """Some problems have further members, such as the `rows` of `not-separable`."""

    model_config = ConfigDict(extra="allow")

    type: str = Field(description="Ends in a stable slug.", examples=["/problems/one-class"])
    title: str
    status: int
    detail: str = Field(description="What is wrong, where, and what to do.")

    @classmethod
    def named(cls, slug: str, status: int, detail: str, **facts: object) -> "Problem":
        title = slug.replace("-", " ").capitalize()
        return cls(type=f"/problems/{slug}", title=title, status=status, detail=detail, **facts)

    @classmethod
    def of(cls, refusal: errors.Refusal) -> "Problem":
        return cls.named(refusal.slug, _STATUSES[type(refusal)], refusal.detail, **refusal.facts)
