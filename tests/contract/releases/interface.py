"""Prints the commands, settings and Python names of the checkout on the path, as JSON.

Commands and settings are written as JSON Schema, so that they compare as a request does.
"""

import inspect
import json

import typer
from pydantic import TypeAdapter

import solver
from app.cli import cli
from app.config import Config
from app.main import create_app
from solver.train import train


def _option(parameter, annotation):
    facts = {"minimum": parameter.min, "maximum": parameter.max, "default": parameter.default}
    known = {key: value for key, value in facts.items() if value is not None}
    return TypeAdapter(annotation).json_schema() | known


def commands(command, name):
    """An option goes by each of its flags, and an argument by its place."""
    schema = {"type": "object", "properties": {}, "required": []}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        flags = [*parameter.opts, *parameter.secondary_opts]
        if parameter in arguments:
            flags = [f"argument {arguments.index(parameter) + 1}"]
        schema["properties"] |= dict.fromkeys(
            flags, _option(parameter, parameter.type_descriptor.annotation)
        )
        schema["required"] += flags[:1] * parameter.required
    found = {name: schema}
    for word, each in getattr(command, "commands", {}).items():
        found |= commands(each, f"{name} {word}")
    return found


def _parameters(function):
    def described(parameter):
        own = {"name": parameter.name, "kind": parameter.kind.name}
        if (default := parameter.default) is not parameter.empty:
            plain = isinstance(default, str | int | float | None)
            own["default"] = repr(default) if plain else "an object"
        return own

    return [*map(described, inspect.signature(function).parameters.values())]


def names():
    """The parameters of each function, class and method. An attribute has None."""
    roots = {f"solver.{name}": getattr(solver, name) for name in solver.__all__}
    roots |= {"solver.train.train": train, "app.main.create_app": create_app}
    found = {}
    for name, root in roots.items():
        found[name] = _parameters(root)
        own = [*dir(root), *getattr(root, "__dataclass_fields__", ())]
        for member in own if inspect.isclass(root) else ():
            if not member.startswith("_") and not hasattr(Exception, member):
                value = getattr(root, member, None)
                is_method = inspect.isfunction(value) or inspect.ismethod(value)
                found[f"{name}.{member}"] = _parameters(value) if is_method else None
    return found


def interface():
    prefix, schema = Config.model_config["env_prefix"], Config.model_json_schema()
    variables = {name: f"{prefix}{name}".upper() for name in schema["properties"]}
    schema["properties"] = {variables[name]: each for name, each in schema["properties"].items()}
    schema["required"] = [variables[name] for name in schema.get("required", ())]
    flags = commands(typer.main.get_command(cli), "widemargin")
    return {"commands": flags, "settings": schema, "names": names()}


if __name__ == "__main__":
    print(json.dumps(interface()))
