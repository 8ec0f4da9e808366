"""The decorators for compiled functions."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# numba's disk cache notices edits only in a function's own file, and these call across files.
# It files entries under the function's name, so the name carries a digest of the whole package.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]

# Without its runtime numba counts no references, which would be atomic operations in inner loops.
# The price is that a compiled function cannot allocate: callers pass in the arrays to fill.
OPTIONS = {"error_model": "numpy", "_nrt": False}


def compiled(function: F, nogil: bool = True) -> F:
    """A function that Python calls."""
    function.__qualname__ += f"_{_DIGEST}"
    dispatcher = numba.njit(nogil=nogil, **OPTIONS)(function)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
        dispatcher.enable_caching()
    return cast(F, dispatcher)


def brief(function: F) -> F:
    """One that keeps the GIL, because getting it back in a busy server would take longer."""
    return compiled(function, nogil=False)


def inlined(function: F) -> F:
    """A part of compiled functions, merged into them so that its vectors stay in registers."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function))
