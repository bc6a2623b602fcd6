"""Makes the job that a command asks for, and runs it."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TextIO

from ..jobs.base import Job, ResultJob
from ..storage import LOCAL
from .delivery import Delivery
from .input_flags import conditions
from .parser import assignments
lazy from ..contexts import BUILT_IN_COUNTERS
lazy from ..engine import Engine
lazy from ..inputs.lists import read_lines
lazy from ..jobs.counting.fields import FieldJob
lazy from ..jobs.counting.job import CountingJob
lazy from ..jobs.counting.words import WordJob
lazy from ..jobs.streaming.job import StreamJob
lazy from ..jobs.streaming.properties import is_class, unsupported
lazy from ..results.display import visible
lazy from ..results.output import Output
lazy from .job_files import job_of

WORD_LISTS = ("stopwords", "vocabulary")  # flags that name a file with one a line


def execute(options: dict[str, Any]) -> None:
    started = time.perf_counter()
    command, wants_stats = options.pop("command"), options.pop("stats", False)
    job = _stream(options) if command == "stream" else _deliver(command, options, wants_stats)
    if wants_stats:
        _print_stats(job, time.perf_counter() - started)
    elif command == "stream":
        _print_counters({name: n for name, n in job.counters.items() if "." in name})
    elif command == "run":
        _print_counters({name: n for name, n in sorted(job.counters.items()) if _is_users(name)})


def _stream(options: dict[str, Any]) -> Job:
    _tell_of_hidden(job := _stream_job(options))
    with job.open_engine() as engine:
        job.run(engine)
    return job


def _deliver(command: str, options: dict[str, Any], wants_stats: bool) -> Job:
    """Run a job that has a result, and put that where the flags say."""
    also_read = [options[name] for name in ("job", "user_dict", *WORD_LISTS) if name in options]
    with _private_stdout() as stdout:
        delivery = Delivery(options, stdout, wants_stats=wants_stats)
        job: ResultJob
        run: Callable[[Engine], Output]
        if command == "run":
            job = job_of(options, has_top=delivery.top is not None)
            run = job.run
        else:
            job = _counting_job(command, options)
            run = partial(job.run, top=delivery.n_keys_needed)
        _tell_of_hidden(job)
        delivery.deliver(
            job, run, [file for path in also_read for file in LOCAL.files_at(path, [])]
        )
    return job


@contextmanager
def _private_stdout() -> Iterator[TextIO]:
    """Keep stdout for the result. What user code or its children print goes to stderr."""
    with open(os.dup(1), "w", encoding="utf-8") as stdout:
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        yield stdout


def _counting_job(command: str, options: dict[str, Any]) -> CountingJob:
    for name in options.keys() & WORD_LISTS:
        options[name] = read_lines(options[name])
    if "where" in options:
        options["where"] = conditions(options["where"])
    if command == "words":
        return WordJob(**options)
    return FieldJob(**options)


def _stream_job(options: dict[str, Any]) -> StreamJob:
    for flag, supported in (
        ("inputformat", "TextInputFormat"),
        ("outputformat", "TextOutputFormat"),
    ):
        if not is_class(name := options.pop(flag, supported), supported):
            raise unsupported(f"-{flag} {name}")
    properties = assignments("-D", options.pop("D", []))
    for flag, name in (("numReduceTasks", "reduces"), ("partitioner", "partitioner.class")):
        if flag in options:
            properties.append((f"mapreduce.job.{name}", options.pop(flag)))
    listed = [name for names in options.pop("files", []) for name in names.split(",")]
    return StreamJob(
        options.pop("input"),
        options.pop("output"),
        combiner=options.pop("combiner", None),
        reducer=options.pop("reducer", None),
        files=options.pop("file", []) + listed,
        variables=dict(assignments("-cmdenv", options.pop("cmdenv", []))),
        properties=properties,
        lazy_output=options.pop("lazyOutput", False),
        **options,
    )


def _tell_of_hidden(job: Job) -> None:
    if n := job.sources.n_hidden:
        names = "1 name that starts" if n == 1 else f"{n:,} names that start"
        print(f"fastmr: skipped {names} with . or _", file=sys.stderr)


def _is_users(counter: str) -> bool:
    return counter not in BUILT_IN_COUNTERS


def _print_counters(counters: dict[str, int]) -> None:
    for name, n in counters.items():
        print(f"{visible(name):<28} {n:>16}", file=sys.stderr)


def _print_stats(job: Job, seconds: float) -> None:
    _print_counters(job.counters)
    megabytes = job.n_bytes_read / 1e6
    print(
        f"{megabytes:,.1f} MB in {seconds:.2f} s: {megabytes / seconds:,.1f} MB/s", file=sys.stderr
    )
