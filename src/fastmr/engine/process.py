"""Starts and ends one worker process."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from . import worker
from .channel import send

# Nothing of the caller's script is imported, so it needs no `__main__` guard.
BOOT = "import sys; sys.path[:] = sys.argv[1:]; from fastmr.engine.worker import main; main()"


class Process:
    """It leads a process group, which keeps Ctrl-C from it and lets its children die with it."""

    def __init__(self, fork: bool, siblings: list[Process]) -> None:
        fill_standard_streams()
        their_orders, self.orders = os.pipe()
        self.replies, their_replies = os.pipe()
        self.status: int | None = None
        self._popen: Any = None
        try:
            if fork and sys.platform == "linux":
                self.pid = os.fork()
                if not self.pid:
                    _serve_forked(their_orders, their_replies, [*siblings, self])
            else:
                import subprocess

                self._popen = subprocess.Popen(
                    [sys.executable, "-c", BOOT, *map(os.path.abspath, sys.path)],
                    stdin=their_orders,
                    stdout=their_replies,
                    start_new_session=True,
                )
                self.pid = self._popen.pid
        except OSError:
            self.close_pipes()
            raise
        finally:
            os.close(their_orders)
            os.close(their_replies)

    def tell(self, order: Any) -> None:
        with suppress(OSError):  # if it has died, that is noticed when its reply is awaited
            send(self.orders, order)

    def has_ended(self, wait: bool = False) -> bool:
        if self._popen:
            self.status = self._popen.wait() if wait else self._popen.poll()
        elif self.status is None and sys.platform != "win32":
            try:
                pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
                self.status = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:  # the caller ignores SIGCHLD
                self.status = 0
        return self.status is not None

    def kill(self) -> None:
        with suppress(OSError):
            if self.status is None:
                os.kill(self.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            if sys.platform != "win32":
                os.killpg(self.pid, signal.SIGKILL)

    def end(self, grace: float = 0) -> None:
        deadline = time.monotonic() + grace
        while time.monotonic() < deadline and not self.has_ended():
            time.sleep(0.001)
        self.kill()
        self.has_ended(wait=True)
        self.close_pipes()

    def close_pipes(self) -> None:
        os.close(self.orders)
        os.close(self.replies)


def fill_standard_streams() -> None:
    """If one is closed, the next file to be opened would be taken for it."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def how_it_ended(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"


if sys.platform == "linux":

    def _serve_forked(orders: int, replies: int, family: list[Process]) -> None:
        try:
            os.setsid()
            gc.freeze()  # the caller's objects are not ours to finalize
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # they would spin, if Arrow loads it
            for process in family:
                process.close_pipes()
            worker.serve(orders, replies)
        finally:
            os._exit(0)
