"""Checks the machine before anything is imported that would crash on it, and makes room on it."""

import atexit
import contextlib
import importlib.util
import os
import platform
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from widemargin.errors import Failure

_SCRATCH = "widemargin-scratch-"


def check() -> None:
    if sys.platform not in ("linux", "darwin"):
        detail = f"widemargin runs on Linux and macOS, not on {sys.platform}. Use WSL 2 or Docker."
        raise Failure("unsupported-system", detail)
    if platform.machine() == "x86_64" and not importlib.util.find_spec("_polars_runtime_compat"):
        from llvmlite.binding import get_host_cpu_features

        if not get_host_cpu_features().get("avx2"):
            raise Failure(
                "unsupported-processor",
                "This processor lacks AVX2, which the usual build of polars needs. Add the other "
                f"build: uv pip install --python {sys.executable} 'polars[rtcompat]'",
            )


@cache
def use_scratch_folder() -> Path:
    """From now on, temporary files go to a folder that this process holds a lock on.

    It is removed at the end or, after a kill, by the next process that finds it unlocked.
    """
    import fcntl

    try:
        fresh = Path(tempfile.mkdtemp())
    except OSError:
        detail = "No temporary folder can be written to. Mount one at /tmp, or set TMPDIR."
        raise Failure("no-temporary-folder", detail) from None
    fcntl.flock(os.open(fresh, os.O_RDONLY), fcntl.LOCK_EX)
    own = fresh.rename(fresh.with_name(_SCRATCH + fresh.name))
    atexit.register(remove_scratch_folder)
    tempfile.tempdir = str(own)
    for other in own.parent.glob(f"{_SCRATCH}*"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, handle := os.open(other, os.O_RDONLY | os.O_DIRECTORY))
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(other)
    return own


def remove_scratch_folder() -> None:
    """For a process that ends without its exit handlers."""
    if use_scratch_folder.cache_info().currsize:
        shutil.rmtree(use_scratch_folder(), ignore_errors=True)


def make_caches_writable() -> None:
    """numba will not even read a cache that it cannot write to, so it then gets a copy."""
    usual = [Path(__file__).parents[2] / "solver" / "compiled", Path(os.path.expanduser("~"))]
    for name, places in (("NUMBA_CACHE_DIR", usual), ("MPLCONFIGDIR", usual[1:])):
        if given := os.environ.get(name):
            with contextlib.suppress(OSError):
                os.makedirs(given, exist_ok=True)
        if not any(os.access(place, os.W_OK) for place in ([given] if given else places)):
            os.environ[name] = copy = str(use_scratch_folder() / name.lower())
            if given and os.path.isdir(given):
                shutil.copytree(given, copy, copy_function=shutil.copyfile)
                for folder, *_ in os.walk(copy):
                    os.chmod(folder, 0o700)
