"""The life of a worker process."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
import threading
import time
from queue import SimpleQueue
from typing import Any, NoReturn

from ..storage import LOCAL
from .channel import receive, send
from .workspace import Workspace

REPORT_EVERY = 0.1  # seconds
RARE_COLLECTION = 50_000  # new objects between runs of the cycle collector
MAX_INLINE_BYTES = 1 << 16


def main() -> None:
    """The start of a fresh interpreter, whose pipes are its standard input and output."""
    _distrust_stale_bytecode()
    serve(os.dup(0), os.dup(1))


def serve(orders: int, replies: int) -> None:
    """Run tasks until told to stop. Each reply is progress, a result or a failure."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what user code prints must not mix with a result
    sys.stdout = sys.stderr
    gc.set_threshold(RARE_COLLECTION)
    budget, folder, sys.argv = receive(orders)
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders, inbox, folder), daemon=True).start()
    n_read, report_at = 0, 0.0

    def advance(n_bytes: int) -> None:
        nonlocal n_read, report_at
        n_read += n_bytes
        if time.monotonic() >= report_at:
            report_at = time.monotonic() + REPORT_EVERY
            reply("progress", None)

    def reply(kind: str, content: Any) -> None:
        try:
            send(replies, (kind, n_read, content))
        except BrokenPipeError:
            _abandon(folder)

    workspace = Workspace(budget, lambda: folder, MAX_INLINE_BYTES, True, advance)
    known, function = b"", None
    while order := inbox.get():
        n_read = 0
        try:
            if order[0] != known:
                known, function = order[0], pickle.loads(order[0])
            assert function
            reply("result", function(workspace, pickle.loads(order[1])))
        except BaseException as error:
            from ..shipping import Failure

            reply("failure", Failure(error))


def _listen(orders: int, inbox: SimpleQueue[Any], folder: str) -> None:
    """A thread of its own, so that the parent's death is noticed in the middle of a task."""
    try:
        while order := receive(orders):
            inbox.put(order)
        inbox.put(None)
    except EOFError:
        _abandon(folder)


def _abandon(folder: str) -> NoReturn:
    """The parent was killed: clear up for it, and take any programs of ours along."""
    for _ in range(3):  # tasks may still be adding files
        LOCAL.remove_folder(folder)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _distrust_stale_bytecode() -> None:
    """Python misses an edit that keeps a module's size and comes in the second it was cached."""
    from importlib.machinery import SourceFileLoader
    from importlib.util import cache_from_source

    path_stats = SourceFileLoader.path_stats

    def checked(self: SourceFileLoader, path: str) -> Any:
        stats = path_stats(self, path)
        try:
            is_stale = os.stat(cache_from_source(path)).st_mtime < stats["mtime"]
        except OSError:
            is_stale = False
        return {**stats, "size": -1} if is_stale else stats

    SourceFileLoader.path_stats = checked  # type: ignore[method-assign]
