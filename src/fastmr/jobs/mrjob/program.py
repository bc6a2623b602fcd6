"""The user's mrjob script, with its flags and files, as it travels to the workers."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

lazy from mrjob.compat import translate_jobconf_for_all_versions
lazy from mrjob.conf import combine_jobconfs

from ...contexts import context
from ...engine.surroundings import Surroundings
from ...engine.workspace import Workspace
from ...storage import File, is_url, store_for
from ..python.job_file import JobFile
from ..shipped_files import unpacked

# A task changes its process's folder and environment, which the threads of a Dask worker share.
_ONE_TASK_AT_A_TIME = Lock()


class Program:
    """Makes job objects, in the surroundings that mrjob would give them."""

    def __init__(
        self,
        job_file: JobFile,
        class_name: str,
        *,
        flags: list[str],
        files: dict[str, bytes],
        variables: list[dict[str, str]],  # of the environment, for each of mrjob's steps
    ) -> None:
        self._job_file, self._class_name = job_file, class_name
        self._flags, self._files, self._variables = flags, files, variables
        self._job_id = f"{class_name}.{os.urandom(4).hex()}"
        self._task_number, self._folder = 0, ""

    @contextmanager
    def in_task(self, workspace: Workspace, number: int) -> Iterator[None]:
        """Work in a folder that has the job's files, if it has any, and then put all back."""
        with _ONE_TASK_AT_A_TIME, unpacked(self._files, workspace) as folder:
            self._task_number, self._folder = number, folder
            before = Surroundings.as_they_are()
            try:
                if self._files:
                    os.chdir(folder)
                    sys.path.insert(0, folder)
                with self._job_file.importable():
                    yield
            finally:
                before.enter()

    def job_for_task(self, step_number: int, role: str, jobconf: dict[str, Any]) -> Any:
        """Make the user's object, once the environment has the job's settings and the task's."""
        task_id = f"{self._job_id}_{role}_{step_number:04}{self._task_number}"
        simulated = jobconf | {
            "mapreduce.job.id": self._job_id,
            "mapreduce.job.local.dir": self._folder,
            "mapreduce.task.attempt.id": f"attempt_{task_id}_0",
            "mapreduce.task.id": f"task_{task_id}",
            "mapreduce.task.ismap": role == "mapper",
            "mapreduce.task.partition": self._task_number,
        }
        os.environ.update(self._variables[step_number] | as_variables(simulated))
        job_class = self._job_file.names[self._class_name]
        job = job_class([*self._flags, f"--step-num={step_number}", f"--{role}"])
        job.increment_counter, job.set_status = _increment_counter, lambda msg: None
        return job

    @contextmanager
    def on_this_disk(self, file: File) -> Iterator[str]:
        """Give the path of an input, or of a copy if it is remote."""
        if not is_url(file.path):
            yield file.path
            return
        path = os.path.join(self._folder, f"input-{os.path.basename(file.path)[-200:]}")
        with store_for(file.path).open(file) as remote, open(path, "wb") as copy:
            shutil.copyfileobj(remote, copy)
        yield path
        os.remove(path)


def as_variables(jobconf: dict[str, Any]) -> dict[str, str]:
    """Spell properties as Hadoop does in the environment, under their old names and their new."""
    return {
        alias.replace(".", "_"): value
        for name, value in combine_jobconfs(jobconf).items()
        for alias in translate_jobconf_for_all_versions(name)
    }


def _increment_counter(group: object, counter: object, amount: int = 1) -> None:
    context().count(f"{group}.{counter}", amount)
