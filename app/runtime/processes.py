"""Child processes that start clean and never outlive their parent."""

import gc
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from app.runtime.host import remove_scratch_folder

_USUAL_THRESHOLD = gc.get_threshold()
SPAWN = multiprocessing.get_context("spawn")  # a fork would inherit threads' locks and connections


def start(function: str, *args: object) -> BaseProcess:
    """`function` is named as "module:name", so that only the child has to import it."""
    process = SPAWN.Process(target=_call, args=(function, *args), name=function)
    process.start()
    return process


def starting() -> None:
    """Imports leave little garbage, and looking for it would take a quarter of their time."""
    gc.set_threshold(200_000)


def started() -> None:
    """Full collections then skip the imported modules, and take far less time."""
    gc.freeze()
    gc.set_threshold(*_USUAL_THRESHOLD)


def _call(function: str, *args: object) -> None:
    starting()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all; the parent passes it on
    try:
        pkgutil.resolve_name(function)(*args)
    finally:
        remove_scratch_folder()


def die_with_parent() -> None:
    """On Linux the kernel does it, and so also to a process that is frozen."""
    exit_with_parent()
    if sys.platform == "linux" and (parent := multiprocessing.parent_process()):
        import fcntl

        # The pipe closes with the parent. PR_SET_PDEATHSIG would fire with the starting thread.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)


def exit_with_parent(leave: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `leave` when the parent ends, however it ends."""
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def wait() -> None:
        parent.join()
        leave()

    threading.Thread(target=wait, daemon=True).start()
