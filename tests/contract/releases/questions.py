"""Requests whose replies are recorded from a release, and asked again of today's code."""

import gzip
import json

KEY = "fixture-key-for-tests-only"


def save(path, content):
    path.write_bytes(gzip.compress(json.dumps(content).encode(), mtime=0))


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def ask(api, path, body=None, without=()):
    """The reply with each warning as its code, since the wording is free to change."""
    reply = api.ok("GET" if body is None else "POST", path, json=body)
    return _reduced(reply, without)


def _reduced(node, without):
    if isinstance(node, list):
        return [_reduced(each, without) for each in node]
    if not isinstance(node, dict):
        return node
    kept = {name: _reduced(value, without) for name, value in node.items() if name not in without}
    if notices := kept.get("warnings"):
        notices = json.loads(notices) if isinstance(notices, str) else notices  # as under /v2
        kept["warnings"] = [notice["code"] for notice in notices]
    return kept
