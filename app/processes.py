"""Child processes that start clean and never outlive their parent."""

import multiprocessing
import os
import pkgutil
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess

SPAWN = multiprocessing.get_context("spawn")  # a fork would inherit threads' locks and connections


def start(function: str, *args: object) -> BaseProcess:
    """`function` is named as "module:name", so that only the child has to import it."""
    process = SPAWN.Process(target=_call, args=(function, *args), name=function)
    process.start()
    return process


def _call(function: str, *args: object) -> None:
    pkgutil.resolve_name(function)(*args)


def exit_with_parent(leave: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `leave` when the parent ends, however it ends."""
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def wait() -> None:
        parent.join()
        leave()

    threading.Thread(target=wait, daemon=True).start()
