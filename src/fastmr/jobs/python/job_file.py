"""Loads a job file: a Python file that defines a mapper, and perhaps the other parts of a job."""

from __future__ import annotations

import os
import sys
from types import FunctionType, ModuleType
from typing import Any

from ...errors import JobError, OptionError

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
}
# Hooks of mrjob and Hadoop that have no counterpart, and what to do instead.
NO_COUNTERPART = {
    "mapper_final": "emit pairs from mapper for each record, and add them up in a reducer",
    "combiner_final": "emit pairs from combiner for each key",
    "reducer_final": "emit pairs from reducer for each key, and give them to a second job",
    "cleanup": "emit pairs for each record or key, and add them up in a reducer or a second job",
    "steps": "write a job file for each step, or chain calls of fastmr.map_reduce",
    "mapper_raw": "write a mapper, which is called for each line",
    "mapper_pre_filter": "have mapper return nothing for the lines to leave out",
    "reducer_pre_filter": "have reducer return nothing for the keys to leave out",
}


def load_job_file(path: str) -> dict[str, Any]:
    """Run a job file, and return the parts that it defines, as arguments for `map_reduce`."""
    with open(path, "rb") as file:
        source = file.read()
    names = _execute(path, source)
    _refuse_ignored(path, names, source)
    if "mapper" not in names:
        raise OptionError(f"{path} must define a function named mapper")
    return {part: names[part] for part in PARTS if part in names}


def _execute(path: str, source: bytes) -> dict[str, Any]:
    # After the standard library, so that a job or its neighbour may be called random.py.
    standard = [i for i, name in enumerate(sys.path) if os.path.basename(name) in STANDARD_FOLDERS]
    sys.path.insert(max(standard, default=-1) + 1, os.path.dirname(os.path.abspath(path)))
    # Under the name of no module, its functions travel by value, and its body runs only here.
    sys.modules[MODULE_NAME] = module = ModuleType(MODULE_NAME)
    module.__file__ = path
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise JobError.caused_by(error, f"{path} could not be loaded") from error
    finally:
        del sys.modules[MODULE_NAME]
    return vars(module)


def _refuse_ignored(path: str, names: dict[str, Any], source: bytes) -> None:
    """Raise if the file defines something that looks like a part of the job, and would not run."""
    advice = NO_COUNTERPART | {
        name: f"move it into {part}" if part in names else f"name it {part}"
        for part, others in OTHER_NAMES.items()
        for name in others
        if part not in names or name.endswith("_init")
    }
    for name, instead in advice.items():
        if _is_own(names.get(name)) and not _is_used(name, source):
            raise OptionError(f"{path} defines {name}, which fastmr would not use: {instead}")


def _is_own(value: object) -> bool:
    """Say whether the file made a value itself, and did not import it, as `functools.reduce`."""
    if isinstance(value, (FunctionType, type)) or hasattr(value, "__wrapped__"):
        return value.__module__ == MODULE_NAME
    return value is True or isinstance(value, str)


def _is_used(name: str, source: bytes) -> bool:
    """Say whether the file refers to a name outside its definition, as it would to a helper."""
    import ast

    return any(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
        for statement in ast.parse(source).body
        if getattr(statement, "name", None) != name
        for node in ast.walk(statement)
    )
