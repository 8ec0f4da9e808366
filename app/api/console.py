"""The OpenAPI document and its console, served with no CDN."""

from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from app.access.guard import scope_needed
from app.web.problems import Problem
from widemargin.insight.schemas import ExplainRequest
from widemargin.prediction.schemas import Rows

_ASSETS = "static/swagger"


def add_console(api: FastAPI) -> None:
    api.mount(f"/{_ASSETS}", StaticFiles(directory=str(files("fastapi_swagger") / "resources")))
    generate = api.openapi

    def document() -> dict[str, Any]:
        if api.openapi_schema is None:
            _complete(generate())
        return api.openapi_schema or {}

    api.openapi = document  # type: ignore[method-assign]

    @api.get("/docs", include_in_schema=False)
    async def console() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",  # relative, so that it holds under a proxy's prefix
            title="widemargin API",
            swagger_js_url=f"{_ASSETS}/swagger-ui-bundle.js",
            swagger_css_url=f"{_ASSETS}/swagger-ui.css",
            swagger_favicon_url=f"{_ASSETS}/favicon-32x32.png",
            swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        )


def _complete(document: dict[str, Any]) -> None:
    """Add what FastAPI cannot see: the gateway's keys, and bodies that routes read themselves."""
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for model in (Problem, Rows, ExplainRequest):
        components["schemas"].setdefault(model.__name__, model.model_json_schema())
    sections: dict[str, None] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            sections |= dict.fromkeys(operation["tags"])
            operation["summary"], _, rest = operation.pop("description").partition("\n\n")
            if scope := scope_needed(method.upper(), path):
                operation["security"] = [{"key": []}, {}]
                rest += f"\n\nOnce keys exist, this needs the scope `{scope}`."
            operation["description"] = rest.strip()
            for parameter in operation.get("parameters", []):
                if "example" in parameter["schema"]:  # the console fills its fields from here
                    parameter["example"] = parameter["schema"].pop("example")
    # The examples build on what the jobs make, and those that delete come last.
    order = sorted(sections, key=lambda name: {"Jobs": -1, "Removal": 1}.get(name, 0))
    document["tags"] = [{"name": name} for name in order]
