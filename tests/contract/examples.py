"""The requests that the OpenAPI document gives as examples."""

from typing import Any, NamedTuple


class Example(NamedTuple):
    """`places` fill the path, and `options` are those of the client's request."""

    method: str
    path: str
    operation: dict[str, Any]
    places: dict[str, Any]
    options: dict[str, Any]

    def send(self, client, places=None, **changed):
        url = self.path.format(**self.places | (places or {}))
        return client.request(self.method, url, **self.options | changed)


def in_console_order(document):
    """Each builds on those before it, and those that delete come last."""
    operations = [
        (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    sections = [tag["name"] for tag in document["tags"]]
    operations.sort(key=lambda each: sections.index(each[2]["tags"][0]))
    for method, path, operation in operations:
        given = {"path": {}, "query": {}, "header": {}}
        for parameter in operation.get("parameters", []):
            if "example" in parameter:
                given[parameter["in"]][parameter["name"]] = parameter["example"]
        sent = _bodies(document, operation) if "requestBody" in operation else [("text/plain", {})]
        for kind, body in sent:
            options = {
                "params": given["query"],
                "headers": given["header"] | {"Content-Type": kind},
            }
            yield Example(method, path, operation, given["path"], options | body)


def resolved(document, schema):
    return document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], schema)


def _bodies(document, operation):
    """The console starts with the first type, so that has an example."""
    for place, (kind, body) in enumerate(operation["requestBody"]["content"].items()):
        schema = resolved(document, body["schema"])
        example = body.get("example") or schema.get("examples", [None])[0]
        assert example or place
        if example:
            yield kind, {"json" if kind == "application/json" else "content": example}
