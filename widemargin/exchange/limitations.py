"""What the formats for export cannot hold."""

from widemargin.errors import InvalidInput


def cannot_hold(format: str, reason: str, cure: str = "Export it as `native`.") -> InvalidInput:
    return InvalidInput("not-exportable", f"{format} cannot hold this model: {reason}. {cure}")
