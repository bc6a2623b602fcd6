"""Where a command's result goes, and in what format."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, TextIO, cast

from ..engine import Engine
from ..engine.runs import KeyRange
from ..errors import OptionError, whole_number
from ..jobs.base import Job
from ..results.formats import files
from ..results.formats.text import COUNTS
from ..storage import store_for
from ..storage.compression import compress

CLASHES = (
    ("total", "top"), ("total", "sort"), ("total", "output_dir"), ("total", "plot"),
    ("output", "output_dir"), ("top", "output_dir"), ("sort", "output_dir"),
)  # fmt: skip
PLOT_TOP = 20
STDOUT_NAMES = ("-", "/dev/stdout", "/dev/fd/1")


class Delivery:
    """Takes its own flags out of `options`, and checks them before any work is done."""

    def __init__(self, options: dict[str, Any], stdout: TextIO) -> None:
        if options.get("sort") == "key" and "top" in options:
            raise OptionError("--top is in order of count, so it cannot go with --sort key")
        if options.get("sort") == "key":
            del options["sort"]
        for one, other in CLASHES:
            if one in options and other in options:
                raise OptionError(f"--{one} cannot go with --{other}".replace("_", "-"))
        if "reducers" in options and "output_dir" not in options:
            raise OptionError("--reducers needs --output-dir")
        self.top = whole_number("top", options.pop("top"), least=0) if "top" in options else None
        self.by_count = options.pop("sort", None) is not None or self.top is not None
        self.wants_total = options.pop("total", False)
        self.plot, self.folder = options.pop("plot", None), options.pop("output_dir", None)
        self.path = None if (path := options.pop("output", "-")) in STDOUT_NAMES else path
        self.output_format = (
            files.OutputFormat() if self.path is None else files.OutputFormat.of(self.path)
        )
        self.n_parts = options.pop("reducers", 1)
        self.stdout = stdout
        if self.wants_total and self.output_format.style == "parquet":
            raise OptionError("--total is one number, which needs no Parquet file")
        if self.plot is not None:
            from ..results.formats.plot import check_plot

            check_plot(self.plot, self.top or PLOT_TOP)

    def run(self, job: Job, needs_counters: bool) -> None:
        for path in (self.path, self.plot):
            if path is not None:
                files.check_target(path, job.sources.files)
        with ExitStack() as stack:
            engine = stack.enter_context(job.engine())
            if self.folder is not None:
                from ..results.formats import parts

                n_parts = parts.n_parts_from("reducers", self.n_parts)
                folder = stack.enter_context(parts.output_folder(engine, self.folder))
            if needs_counters:
                key_ranges = [piece.key_range() for piece in job.pieces(engine)]
            else:
                job.top = self.top or 0
                key_ranges = job.key_ranges(engine)
            if self.plot is not None:
                self._draw(engine, key_ranges)
            if self.folder is not None:
                parts.save_parts(engine, key_ranges, job.record_type, folder, n_parts)
            elif self.wants_total:
                self._put_total(engine, key_ranges)
            else:
                self._put_lines(engine, job, key_ranges)

    def _draw(self, engine: Engine, key_ranges: list[KeyRange]) -> None:
        from ..results.formats.plot import plot
        from ..results.ranking import commonest

        plot(_items(commonest(engine, key_ranges, self.top or PLOT_TOP)), self.plot)

    def _put_total(self, engine: Engine, key_ranges: list[KeyRange]) -> None:
        from ..results.ranking import total

        line = b"%d\n" % total(engine, key_ranges)
        engine.progress.close()
        if self.path is None:
            self.stdout.buffer.write(line)
        else:
            with store_for(self.path).writing(self.path) as file:
                file.write(compress(line, self.output_format.compression))

    def _put_lines(self, engine: Engine, job: Job, key_ranges: list[KeyRange]) -> None:
        if self.by_count:
            from ..results.ranking import commonest

            key_ranges = commonest(engine, key_ranges, self.top)
        if self.path is not None:
            files.save(engine, key_ranges, job.record_type, self.path)
        elif not self.stdout.isatty():
            files.write(
                engine,
                key_ranges,
                job.record_type,
                self.stdout.buffer,
                self.output_format,
                self._shared_stdout(),
            )
        else:
            from . import terminal

            engine.progress.close()
            if self.top is None:
                screen = cast(BinaryIO, terminal.Screen(self.stdout))
                files.write(engine, key_ranges, job.record_type, screen, self.output_format, None)
            else:
                self.stdout.writelines(terminal.bars(_items(key_ranges)))

    def _shared_stdout(self) -> str | None:
        """A name by which workers can open the file that the output is redirected to."""
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                if not fcntl.fcntl(self.stdout, fcntl.F_GETFL) & os.O_APPEND:
                    path = f"/proc/{os.getpid()}/fd/{self.stdout.fileno()}"
                    return path if os.access(path, os.R_OK | os.W_OK) else None
        return None


def _items(key_ranges: list[KeyRange]) -> list[tuple[str, int]]:
    return [item for key_range in key_ranges for item in COUNTS.items(key_range.read())]
