"""Pickles works for the workers of this machine."""

import copyreg
import io
import pickle
from typing import Any

from .runs import Holder, InFile, InMemory
from .workspace import Workspace

MAX_SENT_BYTES = 1 << 18  # of a run


class Sender:
    """Sends a large run that is in memory as a file, since many works may each have all of it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace._replace(max_inline_bytes=0)
        self._files: dict[InMemory, Holder] = {}

    def dumps(self, work: Any) -> bytes:
        pickler = pickle.Pickler(pickled := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = {**copyreg.dispatch_table, InMemory: self._reduce}
        pickler.dump(work)
        return pickled.getvalue()

    def _reduce(self, run: InMemory) -> tuple[Any, ...]:
        if len(run.data) <= MAX_SENT_BYTES:
            return InMemory, (run.data,)
        if run not in self._files:
            self._files[run] = self._workspace.keep_run(run.data).holder
        return InFile, (self._files[run].temp_file,)
