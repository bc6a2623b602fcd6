"""Reads what an mrjob script asks for: its job, its flags, its files and its stages."""

import os
import re
from argparse import Action
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from mrjob.job import MRJob
from mrjob.step import MRStep
from mrjob.util import expand_path

from ...errors import OptionError
from ..python.functions import blamed
from ..python.job_file import JobFile
from ..shipped_files import read_shipped
from .program import Program, as_variables
from .stages import Stage

ROLES = ("mapper", "combiner", "reducer")
COMMANDS = [f"{role}_{kind}" for kind in ("cmd", "pre_filter") for role in ROLES]
# Those of mrjob's own flags that mean something here, or that ask for what happens anyway.
COMMON_FLAGS = {"--cmdenv", "--dirs", "--files", "--jobconf", "--no-conf", "--quiet"}


class GivenFlag(NamedTuple):
    """One use of a flag of the job's on the command line."""

    dest: str
    name: str
    values: list[str]

    def words(self) -> list[str]:
        is_joined = len(self.values) == 1 and self.values[0].startswith("-")
        return [f"{self.name}={self.values[0]}"] if is_joined else [self.name, *self.values]


class Script:
    """A job file that defines an mrjob job."""

    def __init__(self, job_file: JobFile, class_name: str) -> None:
        self.job_file, self.name = job_file, class_name
        self._class = job_file.names[class_name]
        with job_file.importable(), blamed(f"{class_name} could not declare its flags"):
            self._declared = _up_to_its_arguments(self._class)

    @classmethod
    def of(cls, job_file: JobFile) -> Script | None:
        """Find the job that the file would run as a program, or else its only one."""
        jobs = {
            name: value
            for name, value in job_file.names.items()
            if isinstance(value, type) and issubclass(value, MRJob) and value is not MRJob
        }
        called = re.findall(rb"^[^#\n]*?\b(\w+)(?:\(\))?\.run\(", job_file.source, re.MULTILINE)
        bases = {base for job in jobs.values() for base in job.__mro__[1:]}
        names = [name for name in jobs if name.encode() in called]
        names = names or [name for name in jobs if jobs[name] not in bases]
        if len(names) > 1:
            listed = " and ".join(names)
            raise OptionError(f"{job_file.path} has the jobs {listed}: call run() of only one")
        return cls(job_file, *names) if names else None

    def flags(self) -> list[Action]:
        """Return the flags that the job declares, and the common ones."""
        standard = _up_to_its_arguments(MRJob).arg_parser._option_string_actions.keys()
        return [
            action
            for action in self._declared.arg_parser._actions
            if any(name in COMMON_FLAGS or name not in standard for name in action.option_strings)
        ]

    def stages(self, flags: list[GivenFlag]) -> list[Stage]:
        """Return all that the job runs, in order, once it has accepted its flags."""
        with self.job_file.importable(), blamed(f"{self.name} could not describe its steps"):
            try:
                job = self._class([word for flag in flags for word in flag.words()])
            except ValueError as error:  # as mrjob reports a wrong flag
                raise OptionError(f"{self.name}: {error}") from None
            steps, options = job.steps(), job.options
            self._refuse_unsupported(job, steps)
            jobconf = job.jobconf() | (options.jobconf or {})
            paths = [*job.files(), *job.dirs()]
            paths += (options.upload_files or []) + (options.upload_dirs or [])
            sorts = bool(job.sort_values())
        files = dict(pair for path in paths for pair in read_shipped(expand_path(path)))
        program = Program(
            self.job_file,
            self.name,
            flags=[word for flag in flags for word in self._shipping(flag, files).words()],
            files=files,
            variables=[
                as_variables(jobconf | (step["jobconf"] or {})) | (options.cmdenv or {})
                for step in steps
            ],
        )
        places = [
            (number, role, step)
            for number, step in enumerate(steps)
            for role in ROLES
            if role in step.description(number)
        ]
        return [
            Stage(
                program,
                number,
                role,
                has_hooks=bool(step[f"{role}_init"] or step[f"{role}_final"]),
                takes_files=role == "mapper" and bool(step["mapper_raw"]),
                sorts=sorts,
                is_last=(number, role) == places[-1][:2],
            )
            for number, role, step in places
        ]

    def _shipping(self, flag: GivenFlag, files: dict[str, bytes]) -> GivenFlag:
        """Add the file of a file option to `files`, and return the flag as a task should get it."""
        if flag.dest not in self._declared._file_arg_dests or not flag.values:
            return flag
        shipped = dict(read_shipped(expand_path(flag.values[0])))
        name = next(iter(shipped), "").partition(os.sep)[0]
        prefix = f"{len(files)}-" if name in files else ""
        files |= {prefix + path: contents for path, contents in shipped.items()}
        return flag._replace(values=[prefix + name])

    def _refuse_unsupported(self, job: Any, steps: list[Any]) -> None:
        if not steps:
            raise OptionError(f"{self.name} has no steps")
        for number, step in enumerate(steps, start=1):
            if not isinstance(step, MRStep):
                self._refuse(f"a {type(step).__name__} as step {number}")
            if commands := [name for name in COMMANDS if step[name]]:
                self._refuse(f"{commands[0]} in step {number}")
            if number > 1 and step["mapper_raw"]:
                self._refuse(f"mapper_raw in step {number}, and not the first")
        for method in ("archives", "hadoop_input_format", "hadoop_output_format"):
            if getattr(job, method)():
                self._refuse(method.upper())

    def _refuse(self, what: str) -> NoReturn:
        raise OptionError(f"{self.name} has {what}, which fastmr cannot run")


class _Declared(Exception):
    """Stops a job's `__init__` when its flags are declared, since it may need them to go on."""


def _up_to_its_arguments(job_class: Any) -> Any:
    def stop(_: list[str]) -> NoReturn:
        raise _Declared

    job = job_class.__new__(job_class)
    job.load_args = stop
    with suppress(_Declared):
        job.__init__([])
    return job
