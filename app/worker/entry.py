"""Where a worker process starts and ends."""

import logging
import os
import signal
import threading

from app.config import Config
from app.runtime import logs
from app.runtime.host import remove_scratch_folder
from app.runtime.processes import exit_with_parent
from app.worker.child import Child
from widemargin.errors import Refusal


def run(config: Config, worker_id: str) -> None:
    logs.configure(config.log_level)
    stopping = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())
    exit_with_parent(stopping.set)
    child, code = Child(config), 1
    try:
        # Imported only now, so that the fitting process warms up meanwhile.
        from app.worker.main import work

        work(config, worker_id, child, stopping)
        code = 0
    except Refusal as refusal:
        logs.log(refusal.detail, logging.ERROR)
    except Exception:
        logs.log_exception("worker failed")
    child.kill()
    remove_scratch_folder()
    os._exit(code)  # the thread that holds a handed-back task never ends
