"""Loads a job file: a Python file that defines the parts of a job, or its steps."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any
lazy import ast

from ...errors import OptionError, brief
from .functions import blamed
from .step import Step, unchanged

PARTS = ("mapper", "reducer", "combiner", "setup", "sort_values")
MODULE_NAME = "__job__"
STANDARD_FOLDERS = ("lib-dynload", "DLLs", "Lib")  # the last of the standard library on sys.path

# What other frameworks, or a slip of the pen, call each part.
OTHER_NAMES = {
    "mapper": ("map", "mapfn", "map_fn", "map_func", "Mapper"),
    "reducer": ("reduce", "reducefn", "reduce_fn", "reduce_func", "Reducer", "REDUCER"),
    "combiner": ("combine", "combinefn", "combine_fn", "combine_func", "Combiner", "COMBINER"),
    "setup": ("set_up", "setUp", "mapper_init", "combiner_init", "reducer_init"),
    "sort_values": ("SORT_VALUES",),
    "steps": ("STEPS",),
}
# Hooks of mrjob and Hadoop that have no counterpart, and what to do instead.
NO_COUNTERPART = {
    "mapper_final": "make mapper a class, with a finish method",
    "combiner_final": "emit pairs from combiner for each key",
    "reducer_final": "make reducer a class, with a finish method",
    "cleanup": "make mapper or reducer a class, with a finish method",
    "finish": "make it a method of a mapper or a reducer that is a class",
    "mapper_raw": "write a mapper, and run it with --records file",
    "mapper_pre_filter": "have mapper return nothing for the lines to leave out",
    "reducer_pre_filter": "have reducer return nothing for the keys to leave out",
}


class JobFile:
    """Runs a job file, and holds what it has defined."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.path, self.source = path, file.read()
        self._location = os.path.abspath(path)
        self._module: ModuleType | None = None
        with self.importable():
            pass

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the module, so that a worker runs the file again."""
        return vars(self) | {"_module": None}

    @property
    def names(self) -> dict[str, Any]:
        return vars(self._module)

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Run the file if this process has not, and let `import` find it in this block only.

        Outside the block its functions belong to no module, and so travel by value.
        """
        _let_neighbours_be_imported(self._location)
        sys.modules[MODULE_NAME] = module = self._module or ModuleType(MODULE_NAME)
        try:
            if self._module is None:
                module.__file__ = self._location
                with blamed(f"{self.path} could not be loaded"):
                    code = compile(self.source, self._location, "exec", dont_inherit=True)
                    exec(code, vars(module))
                    for name in (*PARTS, "steps"):
                        getattr(module, name, None)  # which imports it, if it was imported lazily
                self._module = module
            yield
        finally:
            del sys.modules[MODULE_NAME]

    def steps(self, *, params: dict[str, str], sort_values: bool) -> list[Step]:
        """Return the file's steps. One that has a `mapper` in their place is a single step."""
        self._refuse_ignored()
        if self._has_steps():
            if sort_values:
                raise OptionError(f"`sort_values` cannot go with the steps of {self.path}")
            return self._listed_steps(params)
        if "mapper" not in self.names:
            raise OptionError(f"{self.path} must define a function named mapper, or steps")
        parts = {part: self.names[part] for part in PARTS if part in self.names}
        return [Step(**parts | ({"sort_values": True} if sort_values else {}), params=params)]

    def _has_steps(self) -> bool:
        """Say whether `steps` is the job's, since a file with a mapper may use the name freely."""
        steps = self.names.get("steps")
        if "mapper" not in self.names or steps is None:
            return steps is not None
        listed = steps if isinstance(steps, (list, tuple)) else ()
        has_parts = any(isinstance(each, Mapping) and each.keys() & PARTS for each in listed)
        return has_parts or not _is_used("steps", self.source)

    def _listed_steps(self, params: dict[str, str]) -> list[Step]:
        listed, steps = self.names["steps"], list[Step]()
        if not isinstance(listed, (list, tuple)) or not listed:
            raise OptionError(f"{self.path}: steps must be a list of dicts, not {brief(listed)}")
        for number, parts in enumerate(listed, start=1):
            try:
                if not isinstance(parts, Mapping) or not parts or parts.keys() - PARTS:
                    raise OptionError(f"it must be a dict of {', '.join(PARTS)}: {brief(parts)}")
                parts = {"mapper": unchanged if steps else None, **parts}
                steps.append(Step(**parts, params=params))
            except OptionError as error:
                raise OptionError(f"{self.path}, step {number}: {error}") from None
        return steps

    def _refuse_ignored(self) -> None:
        """Raise if the file defines what looks like a part of a job, and would not run."""
        advice = NO_COUNTERPART | {
            name: f"move it into {part}" if part in self.names else f"name it {part}"
            for part, others in OTHER_NAMES.items()
            for name in others
            if part not in self.names or name.endswith("_init")
        }
        if self._has_steps():
            advice |= dict.fromkeys(PARTS, "put it in one of the steps")
        for name, instead in advice.items():
            if _is_own(self.names.get(name)) and not _is_used(name, self.source):
                raise OptionError(
                    f"{self.path} defines {name}, which fastmr would not use: {instead}"
                )


def _let_neighbours_be_imported(path: str) -> None:
    """Put a file's folder after the standard library, so that it may hold a random.py."""
    standard = [i for i, name in enumerate(sys.path) if os.path.basename(name) in STANDARD_FOLDERS]
    if (folder := os.path.dirname(path)) not in sys.path:
        sys.path.insert(max(standard, default=-1) + 1, folder)


def _is_own(value: object) -> bool:
    """Say whether the file made a value itself, and did not import it, as `functools.reduce`."""
    if isinstance(value, (FunctionType, type)) or hasattr(value, "__wrapped__"):
        return value.__module__ == MODULE_NAME
    return value is True or isinstance(value, str)


def _is_used(name: str, source: bytes) -> bool:
    """Say whether the file refers to a name outside its definition, as it would to a helper."""
    return any(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
        for statement in ast.parse(source).body
        if getattr(statement, "name", None) != name
        for node in ast.walk(statement)
    )
