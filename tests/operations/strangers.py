"""Ways to name another workspace's things, found from the OpenAPI document alone."""

import re

from tests.contract.examples import resolved

ID = re.compile(r"\b(?:ds|job|model)_[0-9a-f]{20}\b")


def in_fields(document, example, reference):
    """The example's options, with the reference in each field in turn that takes any text."""
    for parameter in example.operation.get("parameters", []):
        if parameter["in"] == "query":
            for _, value in _filled(document, parameter["schema"], None, reference):
                params = example.options["params"] | {parameter["name"]: value}
                yield parameter["name"], {"params": params}
    if "json" in example.options:
        schema = example.operation["requestBody"]["content"]["application/json"]["schema"]
        for field, body in _filled(document, schema, example.options["json"], reference):
            yield field.removeprefix("."), {"json": body}


def _filled(document, schema, value, reference, depth=3):
    schema = resolved(document, schema)
    for choice in schema.get("anyOf", []):
        yield from _filled(document, choice, value, reference, depth)
    if schema.get("type") == "string" and not schema.keys() & {"enum", "const", "pattern"}:
        yield "", reference
    elif schema.get("type") == "array" and depth:
        for field, item in _filled(document, schema.get("items", {}), None, reference, depth - 1):
            yield field, [item] * schema.get("minItems", 1)
    elif depth:
        given = value if isinstance(value, dict) else {}
        for name, inner in schema.get("properties", {}).items():
            for field, part in _filled(document, inner, given.get(name), reference, depth - 1):
                yield f".{name}{field}", given | {name: part}
