"""Where a command's result goes, and in what form."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, TextIO, cast

from ..engine import Engine
from ..engine.runs import Segment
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
        self.form = files.Format() if self.path is None else files.Format.of(self.path)
        self.n_parts = options.pop("reducers", 1)
        self.stdout = stdout
        if self.wants_total and self.form.style == "parquet":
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
                segments = [piece.segment() for piece in job.pieces(engine)]
            else:
                job.top = self.top or 0
                segments = job.segments(engine)
            if self.plot is not None:
                self._draw(engine, segments)
            if self.folder is not None:
                parts.save_parts(engine, segments, job.kind, folder, n_parts)
            elif self.wants_total:
                self._put_total(engine, segments)
            else:
                self._put_lines(engine, job, segments)

    def _draw(self, engine: Engine, segments: list[Segment]) -> None:
        from ..results.formats.plot import plot
        from ..results.ranking import commonest

        plot(_items(commonest(engine, segments, self.top or PLOT_TOP)), self.plot)

    def _put_total(self, engine: Engine, segments: list[Segment]) -> None:
        from ..results.ranking import total

        line = b"%d\n" % total(engine, segments)
        engine.progress.close()
        if self.path is None:
            self.stdout.buffer.write(line)
        else:
            with store_for(self.path).writing(self.path) as file:
                file.write(compress(line, self.form.compression))

    def _put_lines(self, engine: Engine, job: Job, segments: list[Segment]) -> None:
        if self.by_count:
            from ..results.ranking import commonest

            segments = commonest(engine, segments, self.top)
        if self.path is not None:
            files.save(engine, segments, job.kind, self.path)
        elif not self.stdout.isatty():
            files.write(
                engine, segments, job.kind, self.stdout.buffer, self.form, self._shared_stdout()
            )
        else:
            from . import terminal

            engine.progress.close()
            if self.top is None:
                screen = cast(BinaryIO, terminal.Screen(self.stdout))
                files.write(engine, segments, job.kind, screen, self.form, None)
            else:
                self.stdout.writelines(terminal.bars(_items(segments)))

    def _shared_stdout(self) -> str | None:
        """A name by which workers can open the file that the output is redirected to."""
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                if not fcntl.fcntl(self.stdout, fcntl.F_GETFL) & os.O_APPEND:
                    path = f"/proc/{os.getpid()}/fd/{self.stdout.fileno()}"
                    return path if os.access(path, os.R_OK | os.W_OK) else None
        return None


def _items(segments: list[Segment]) -> list[tuple[str, int]]:
    return [item for segment in segments for item in COUNTS.items(segment.read())]
