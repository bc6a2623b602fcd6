"""One task, as a Dask worker runs it."""

import io
import pickle
import time
from typing import NamedTuple

from ... import extras
from ...errors import WorkerError
from ...shipping import Failure
from ...version import VERSION
from ..runs import Holder
from ..workspace import MAX_INLINE_BYTES, Workspace
from .run_files import Limits, RunFile
from .transfer import Outcome, ResultPickler, WorkUnpickler

REPORT_INTERVAL = 0.3  # seconds


class Settings(NamedTuple):
    """What all the tasks of one call of `run` have in common."""

    function: bytes  # pickled
    limits: Limits
    topic: str  # under which progress is reported
    version: str  # of the client's fastmr


class TaskFailed(Exception):
    """Carries a Failure, in a form that Dask can pickle whatever the user's exception holds."""


def perform(pickled_settings: bytes, work: bytes, *parts: Holder) -> Outcome:
    """Run one task on a worker."""
    function, limits, topic, version = pickle.loads(pickled_settings)
    scratch = limits.scratch()
    reporter = _Reporter(topic)
    kept: set[str] = set()
    try:
        if version != VERSION:  # it joined after the workers were checked
            raise WorkerError(f"a worker has fastmr {VERSION}, and needs fastmr {version}")
        workspace = Workspace(
            limits.budget, scratch.folder, MAX_INLINE_BYTES, may_map=False, advance=reporter.advance
        )
        unpickler = WorkUnpickler(io.BytesIO(work), parts, limits)
        pickler = ResultPickler(file := io.BytesIO())
        pickler.dump(pickle.loads(function)(workspace, unpickler.load()))
        reporter.report()
        kept = {run.temp_file for run in pickler.runs if run.temp_file}
        return file.getvalue(), [
            RunFile.whole(run.temp_file, scratch, limits.temp_dir) if run.temp_file else run
            for run in pickler.runs
        ]
    except Exception as error:
        failure = Failure(error)
    finally:
        scratch.keep_only(kept)
    raise TaskFailed(failure)


def summary_of(outcome: Outcome) -> bytes:
    return outcome[0]


class _Reporter:
    """Tells the client of progress, and stops a task that it has cancelled."""

    def __init__(self, topic: str) -> None:
        self.worker = extras.need("distributed").get_worker()
        self.task = self.worker.state.tasks[self.worker.get_current_task()]
        self.topic = topic
        self.n_unreported = 0
        self.report_at = time.monotonic() + REPORT_INTERVAL

    def advance(self, n_bytes: int) -> None:
        self.n_unreported += n_bytes
        if time.monotonic() >= self.report_at:
            self.report_at = time.monotonic() + REPORT_INTERVAL
            self.report()
            if self.task.state == "cancelled":
                raise WorkerError("the job was cancelled")

    def report(self) -> None:
        if self.n_unreported:
            self.worker.log_event(self.topic, self.n_unreported)
            self.n_unreported = 0
