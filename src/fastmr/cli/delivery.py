"""Where a command's result goes, and in what format."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TextIO

from ..engine import Engine
from ..errors import OptionError, whole_number
from ..jobs.base import Job
from ..results.formats import files
from ..results.output import Output
from ..storage import File, store_for
from ..storage.compression import compress
lazy from ..results.formats.layout import Layout, save_parts
lazy from ..results.formats.parts import output_folder
lazy from ..results.formats.plot import check_plot, plot
lazy from ..results.ranking import commonest, group_totals, total
lazy from .terminal import bars, grouped_bars

CLASHES = (
    ("total", "top"), ("total", "sort"), ("total", "output_dir"), ("total", "plot"),
    ("output", "output_dir"), ("top", "output_dir"), ("sort", "output_dir"),
    ("plot", "by"), ("plot", "by_file"),
)  # fmt: skip
LAYOUT_FLAGS = {"reducers": "reducers", "partitioner": "partitioner", "part_suffix": "suffix"}
PLOT_TOP = 20
STDOUT_NAMES = ("-", "/dev/stdout", "/dev/fd/1")


class Delivery:
    """Takes its own flags out of `options`, and checks them before any work is done."""

    def __init__(self, options: dict[str, Any], stdout: TextIO, *, wants_stats: bool) -> None:
        if options.get("sort") == "key" and "top" in options:
            raise OptionError("--top is in order of count, so it cannot go with --sort key")
        if options.get("sort") == "key":
            del options["sort"]
        for one, other in CLASHES:
            if one in options and other in options:
                raise OptionError(f"--{one} cannot go with --{other}".replace("_", "-"))
        layout = {LAYOUT_FLAGS[flag]: options[flag] for flag in LAYOUT_FLAGS if flag in options}
        for flag in LAYOUT_FLAGS:
            if options.pop(flag, None) is not None and "output_dir" not in options:
                raise OptionError(f"--{flag.replace('_', '-')} needs --output-dir")
        self.top = whole_number("top", options.pop("top"), least=0) if "top" in options else None
        self.by_count = options.pop("sort", None) is not None or self.top is not None
        self.wants_total = options.pop("total", False)
        self.plot, self.folder = options.pop("plot", None), options.pop("output_dir", None)
        self.path = None if (path := options.pop("output", "-")) in STDOUT_NAMES else path
        self.output_format = (
            files.OutputFormat() if self.path is None else files.OutputFormat.of(self.path)
        )
        self.stdout, self.wants_stats = stdout, wants_stats
        if self.folder is not None:
            self.layout = Layout(**layout)
        is_grouped = "by" in options or "by_file" in options
        self.n_keys_needed = 0 if is_grouped else self.top or 0  # of the commonest; 0 for all
        if self.wants_total and not is_grouped and self.output_format.style == "parquet":
            raise OptionError("--total is one number, which needs no Parquet file")
        if self.plot is not None:
            check_plot(self.plot, self.top or PLOT_TOP)

    def deliver(self, job: Job, run: Callable[[Engine], Output], also_read: list[File]) -> None:
        """Run the job, once it is clear that its output can be written."""
        for path in (self.path, self.plot):
            if path is not None:
                files.check_target(path, job.inputs + also_read)
        with (
            job.open_engine() as engine,
            nullcontext() if self.folder is None else output_folder(engine, self.folder) as folder,
        ):
            output = run(engine)
            if self.plot is not None:
                self._draw(output)
            if folder is not None:
                save_parts(output, folder, self.layout)
            elif self.wants_total:
                self._put_total(output)
            else:
                self._put_lines(output)

    def _draw(self, output: Output) -> None:
        plot(_items(commonest(output, self.top or PLOT_TOP)), self.plot)

    def _put_total(self, output: Output) -> None:
        if output.record_type.is_grouped:
            self._put_lines(group_totals(output))
            return
        line = b"%d\n" % total(output, counts_keys=self.wants_stats)
        output.engine.progress.close()
        if self.path is None:
            self.stdout.buffer.write(line)
        else:
            with store_for(self.path).writing(self.path) as file:
                file.write(compress(line, self.output_format.compression))

    def _put_lines(self, output: Output) -> None:
        if self.by_count:
            output = commonest(output, self.top)
        if self.path is not None:
            files.save(output, self.path)
        elif not self.stdout.isatty():
            self.stdout.buffer.writelines(files.rendered(output, self.output_format))
        elif self.top is None or not output.record_type.is_counts:
            files.show(output, self.stdout.buffer)
        else:
            output.engine.progress.close()
            draw = grouped_bars if output.record_type.is_grouped else bars
            self.stdout.writelines(draw(_items(output)))


def _items(output: Output) -> list[tuple[Any, int]]:
    return [item for run in output.store() for item in output.record_type.items(run.holder.open())]
