"""What a release had and today's code has not. Each function yields a line for each loss."""

import math

_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def _resolved(node, document):
    """With each `$ref` replaced by what it names."""
    if isinstance(node, list):
        return [_resolved(each, document) for each in node]
    if not isinstance(node, dict):
        return node
    target = {}
    if "$ref" in node:
        target = document
        for key in node["$ref"].split("/")[1:]:
            target = target[key]
    own = {key: _resolved(value, document) for key, value in node.items() if key != "$ref"}
    return (_resolved(target, document) if target else {}) | own


def _forms(schema):
    """The alternatives of a schema, with one for each value of an enum."""
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return [form for each in alternatives for form in _forms(each)]
    return [schema | {"const": value} for value in schema.get("enum", ())] or [schema]


def in_schema(then, now, where, sent):
    """What is `sent` must still be accepted, and a reply must still have all that it had."""
    then, now = ({} if each is True else each for each in (then, now))
    if sent and then.get("default") is not None:
        yield from in_answer(then["default"], now.get("default"), f"{where}'s default")
    for old in _forms(then):
        kinds = (old.get("type"), None, "number" if sent and old.get("type") == "integer" else None)
        matches = [
            new
            for new in _forms(now)
            if new.get("type") in kinds and ("const" not in new or new["const"] == old.get("const"))
        ]
        if not matches:
            yield f"{where}: {old.get('const', old.get('type', 'any value'))} is gone"
        else:
            yield from min(([*_in_form(old, new, where, sent)] for new in matches), key=len)


def _in_form(old, new, where, sent):
    for name, schema in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from in_schema(schema, new["properties"][name], f"{where}.{name}", sent)
        else:
            yield f"{where}.{name} is gone"
    for part in ("items", "additionalProperties", "propertyNames"):
        before, after = old.get(part, True), new.get(part, True)
        if after is False and before is not False and sent:
            yield f"{where}: {part} are refused"
        elif before is not False and after is not False and (part in old or part in new):
            yield from in_schema(before, after, f"{where}[]", sent)
    was, is_now = set(old.get("required", ())), set(new.get("required", ()))
    if not sent:
        still_there = new.get("properties", {}).keys()
        yield from (f"{where}.{name} may be absent" for name in (was - is_now) & still_there)
        return
    yield from (f"{where}.{name} is newly required" for name in is_now - was)
    for keys, sign in ((_LOWER, 1), (_UPPER, -1)):
        for key in keys:
            if key in new and (key not in old or sign * new[key] > sign * old[key]):
                yield f"{where}: {key} is narrower"
    for key in ("pattern", "format", "multipleOf"):
        if key in new and new[key] != old.get(key):
            yield f"{where}: {key} has changed"


def _in_content(then, now, where, sent):
    for kind, body in then.get("content", {}).items():
        if kind in now.get("content", {}):
            schemas = body.get("schema", {}), now["content"][kind].get("schema", {})
            yield from in_schema(*schemas, where, sent)
        else:
            yield f"{where}: {kind} is gone"


def _parameters(operation):
    given = {f"{each['in']} {each['name']}": each for each in operation.get("parameters", ())}
    required = [name for name, each in given.items() if each.get("required")]
    required += ["body"] * operation.get("requestBody", {}).get("required", False)
    return {"properties": {n: each["schema"] for n, each in given.items()}, "required": required}


def in_openapi(then, now):
    paths = _resolved(now["paths"], now)
    for path, methods in _resolved(then["paths"], then).items():
        for method, old in methods.items():
            where, new = f"{method.upper()} {path}", paths.get(path, {}).get(method)
            if new is None:
                yield f"{where} is gone"
                continue
            if old["operationId"] != new["operationId"]:
                yield f"{where}: the operationId, which names a generated client's method, changed"
            yield from in_schema(_parameters(old), _parameters(new), where, sent=True)
            bodies = old.get("requestBody", {}), new.get("requestBody", {})
            yield from _in_content(*bodies, f"{where} body", sent=True)
            for status, reply in old["responses"].items():
                if status in new["responses"]:
                    replies = reply, new["responses"][status]
                    yield from _in_content(*replies, f"{where} {status}", sent=False)
                else:
                    yield f"{where} {status} is gone"


def in_interface(then, now):
    yield from in_schema(then["settings"], now["settings"], "settings", sent=True)
    for name, options in then["commands"].items():
        if name in now["commands"]:
            yield from in_schema(options, now["commands"][name], name, sent=True)
        else:
            yield f"{name} is gone"


def in_answer(then, now, where, tolerance=1e-9):
    """An object may gain fields, and `warnings` may gain entries. All else is as it was."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            if name not in now:
                yield f"{where}.{name} is gone"
            elif name == "warnings":
                yield from (
                    f"{where}: no warning {code}" for code in value if code not in now[name]
                )
            else:
                yield from in_answer(value, now[name], f"{where}.{name}", tolerance)
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for at, pair in enumerate(zip(then, now, strict=True)):
            yield from in_answer(*pair, f"{where}[{at}]", tolerance)
    elif type(then) is float and type(now) is float:
        if not math.isclose(then, now, rel_tol=tolerance, abs_tol=tolerance):
            yield f"{where} was {then}, and is {now}"
    elif then != now or type(then) is not type(now):
        yield f"{where} was {then!r:.200}, and is {now!r:.200}"
