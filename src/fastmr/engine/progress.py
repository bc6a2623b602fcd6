"""A progress bar that costs nothing until a job has run long enough to need one."""

import sys
import time
from typing import Any
lazy import threading

lazy from tqdm import tqdm

DELAY = 1.0


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        self._phase_started = time.monotonic()
        self._show_at: float | None = self._phase_started
        self._is_forced = bool(wanted)
        if wanted is None and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
            self._show_at += DELAY
        elif not wanted:
            self._show_at = None
        self._step = self._phase = ""
        self._total: int | None = None
        self.n_done = 0  # bytes, in this phase
        self._bar: Any = None

    def enter_step(self, number: int, n_steps: int) -> None:
        self._step = f"step {number}/{n_steps}, " if n_steps > 1 else ""

    def begin(self, phase: str, n_bytes: int | None) -> None:
        """Start the bar again from nothing. Work on a finished result begins none, so has none."""
        self._phase, self._total, self.n_done = self._step + phase, n_bytes, 0
        self._phase_started = time.monotonic()
        if self._bar is not None:
            self._bar.set_description_str(self._phase, refresh=False)
            self._bar.total = n_bytes
            self._bar.reset()

    def advance(self, n_bytes: int) -> None:
        self.n_done += n_bytes
        if self._phase and self._show_at is not None and time.monotonic() >= self._show_at:
            if self._bar is None:
                self._bar = self._new_bar()
            self._bar.update(min(self.n_done, self._total or self.n_done) - self._bar.n)

    def finish(self) -> None:
        """Fill the bar, since a reduce's size is rough and a cluster's reports can be late."""
        self.advance(max((self._total or 0) - self.n_done, 0))
        if self._bar is not None:
            self._bar.refresh()

    def close(self) -> None:
        self._show_at = None
        if self._bar is not None:
            self._bar.close()

    def _new_bar(self) -> Any:
        class Bar(tqdm):  # type: ignore[misc]
            monitor_interval = 0  # no thread of its own

        Bar.set_lock(threading.RLock())  # the default is a semaphore in shared memory
        bar = Bar(
            desc=self._phase, total=self._total, unit="B", unit_scale=True, miniters=0,
            smoothing=0, dynamic_ncols=True, leave=self._is_forced,
        )  # fmt: skip
        if not bar.disable:  # as it is by TQDM_DISABLE
            bar.start_t -= time.monotonic() - self._phase_started
        return bar
