"""The public data and reference cases, which are kept beside the repository."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(name):
    """The path of a shared file. Where it is absent the test is skipped, or fails in CI."""
    path = SHARED / name
    if not path.exists():
        if os.environ.get("CI") == "true":
            pytest.fail(f"{path} is missing, and CI must run this test")
        pytest.skip(f"{path} is missing", allow_module_level=True)
    return path
