"""Labels that a request names, perhaps as text: the keys of a JSON object, or a query's values."""

from collections.abc import Sequence

from app.errors import InvalidInput
from app.preparation.matching import Vocabulary
from app.tables import Value
from app.tables.names import listing, show


def class_number(classes: Sequence[Value], text: Value, field: str) -> int:
    number = Vocabulary(classes).find(text)
    if number < 0:
        known = f"The classes are {listing(classes, most=20)}." if classes else "There are none."
        raise InvalidInput("unknown-label", f"{field}: {show(text)} is not a class. {known}")
    return number
