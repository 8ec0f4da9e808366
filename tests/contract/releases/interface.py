"""Prints the commands and settings of the checkout on the path, as JSON.

They are written as JSON Schema, so that they compare as a request does.
"""

import json

import typer
from pydantic import TypeAdapter

from app.cli import cli
from app.config import Config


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


def interface():
    prefix, schema = Config.model_config["env_prefix"], Config.model_json_schema()
    variables = {name: f"{prefix}{name}".upper() for name in schema["properties"]}
    schema["properties"] = {variables[name]: each for name, each in schema["properties"].items()}
    schema["required"] = [variables[name] for name in schema.get("required", ())]
    flags = commands(typer.main.get_command(cli), "widemargin")
    return {"commands": flags, "settings": schema}


if __name__ == "__main__":
    print(json.dumps(interface()))
