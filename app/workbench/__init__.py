"""The workbench: static pages that use the public API alone."""

from fastapi import FastAPI


def add_workbench(api: FastAPI) -> None:
    pass
