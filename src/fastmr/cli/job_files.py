"""The part of `fastmr run` that depends on its job file, which may add flags of its own."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import OptionError
from ..jobs.python.job import ChainJob
from ..jobs.python.job_file import JobFile
from .parser import Parser, assignments
lazy from ..jobs.mrjob.job import MrJob
lazy from ..jobs.mrjob.script import GivenFlag, Script

# It imports mrjob, or starts a job whose base class comes from another file, as in `MRCount.run()`.
MRJOB_SIGNS = rb"^[ \t]*(from|import) +mrjob\b|^[^#\n]*\b[A-Z]\w*(\(\))?\.run\(\)"


def add_mrjob_flags(parser: Parser, path: str) -> None:
    """Give the parser the flags of an mrjob job, which only running its file can tell.

    Any other file is left alone until the command line has been accepted.
    """
    if not _looks_like_mrjob(path):
        return
    with _printing_to_stderr():
        parser.set_defaults(loaded=(script := _load(path)))
    if not isinstance(script, JobFile):
        add = parser.group(f"{script.name}'s flags, which replace any of fastmr's with their names")
        for action in script.flags():
            add(*action.option_strings, action=_Recorded, original=action, dest="job_flags")


def job_of(options: dict[str, Any], *, has_top: bool) -> ChainJob:
    path = options.pop("job")
    loaded: JobFile | Script = options.pop("loaded", None) or _load(path)
    if isinstance(loaded, JobFile):
        params = dict(assignments("-D", options.pop("params", [])))
        steps = loaded.steps(params=params, sort_values=options.pop("sort_values", False))
        return ChainJob(steps=steps, **options)
    if refused := ["top"] * has_top + sorted(options.keys() & {"params", "sort_values"}):
        raise OptionError(f"`{refused[0]}` cannot go with an mrjob job")
    return MrJob(stages=loaded.stages(options.pop("job_flags", [])), **options)


def _looks_like_mrjob(path: str) -> bool:
    if not os.path.isfile(path):  # a pipe cannot be read twice
        return False
    with open(path, "rb") as file:
        return bool(re.search(MRJOB_SIGNS, file.read(), re.MULTILINE))


def _load(path: str) -> JobFile | Script:
    job_file = JobFile(path)
    if "mrjob.job" not in sys.modules:
        return job_file
    return Script.of(job_file) or job_file


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    stdout, descriptor = sys.stdout, os.dup(1)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        yield
    finally:
        os.dup2(descriptor, 1)
        os.close(descriptor)
        sys.stdout = stdout


class _Recorded(argparse.Action):
    """Takes the words that a flag of the job's would, and keeps them for the job's own parser."""

    def __init__(self, option_strings: list[str], original: argparse.Action, **rest: Any) -> None:
        super().__init__(option_strings, nargs=original.nargs, **rest)
        self.metavar = original.metavar or original.dest.upper()
        self.help = original.help and original.help.replace("%(default)", "%(its_default)")
        self.original, self.its_default = original, original.default

    def __call__(
        self, _: object, namespace: argparse.Namespace, values: Any, name: str | None = None
    ) -> None:
        listed = [values] if isinstance(values, str) else values or []
        flag = GivenFlag(self.original.dest, name or "", listed)
        vars(namespace).setdefault(self.dest, []).append(flag)
