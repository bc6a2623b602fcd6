"""Gives a worker's copies of the user's own modules the plain data that the caller's have.

A worker imports a module afresh, so it would miss what a script had changed in it. The module
itself does not travel, since `setup` and the mapper must see the one that `import` gives them.
"""

import io
import os
import pickle
import sys
from collections import deque
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any
lazy import dis

# Beside the types that pickle writes without asking: None, bool, int, float, str, bytes,
# bytearray, tuple, list, dict, set and frozenset.
PLAIN_TYPES = {
    "builtins.complex", "builtins.frozendict", "builtins.range",
    "decimal.Decimal", "fractions.Fraction",
    "collections.Counter", "collections.OrderedDict", "collections.defaultdict",
    "collections.deque",
}  # fmt: skip
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
INSTALLED_FOLDERS = {"site-packages", "dist-packages"}
_INTERPRETER = os.urandom(8)


class ModuleGlobals:
    """Holds the plain-data globals of the user's modules, as they are when it is made."""

    def __init__(self) -> None:
        self._origin = _INTERPRETER, os.getpid()
        self._waiting = {
            name: _pickled_globals(module)
            for name, module in sys.modules.copy().items()
            if _is_users(name, module)
        }
        self._refilled: dict[int, Any] = {}  # containers by their ids

    def install(self) -> None:
        """Set the globals of the modules that are imported, and of others when they are."""
        if self._origin != (_INTERPRETER, os.getpid()):  # a cluster's worker can be a thread
            self._set_imported()
            others = [finder for finder in sys.meta_path if not isinstance(finder, ModuleGlobals)]
            others.insert(others.index(PathFinder), self)
            sys.meta_path[:] = others

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Take part in the import of a module that a function imports only when it runs."""
        spec = PathFinder.find_spec(name, path, target) if name in self._waiting else None
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path, self)
        return spec

    def _set_imported(self) -> None:
        for name in [name for name in self._waiting if name in sys.modules]:
            self._set(sys.modules[name], self._waiting.pop(name, {}))

    def _set(self, module: ModuleType, pickled: dict[str, bytes | None]) -> None:
        """Set a module's globals, but for flags that would keep it from making what it lacks."""
        own = vars(module)
        lacks_some = any(
            data is None and _is_unset(own.get(name)) for name, data in pickled.items()
        )
        guards = _guards(module) if lacks_some else set()
        for name, data in pickled.items():
            if data is not None and name not in guards:
                old, new = own.get(name), pickle.loads(data)
                setattr(module, name, old if self._refill(old, new) else new)

    def _refill(self, old: Any, new: Any) -> bool:
        """Give a container new contents, as a default argument or a class may refer to it too."""
        if type(old) is not type(new) or not isinstance(old, (dict, set, list, bytearray, deque)):
            return False
        if id(old) in self._refilled:  # it has two names, which the caller may have parted
            return bool(old == new)
        self._refilled[id(old)] = old
        old.clear()
        (old.update if isinstance(old, (dict, set)) else old.extend)(new)
        return True


class _Loader(SourceFileLoader):
    """Loads a module, and then has its globals set."""

    n_running = 0  # a module's body must see the others as they were when the caller ran it

    def __init__(self, name: str, path: str, module_globals: ModuleGlobals) -> None:
        super().__init__(name, path)
        self._module_globals = module_globals

    def exec_module(self, module: ModuleType) -> None:
        _Loader.n_running += 1
        try:
            super().exec_module(module)
        finally:
            _Loader.n_running -= 1
        if not _Loader.n_running:
            self._module_globals._set_imported()


class _PlainPickler(pickle.Pickler):
    """Refuses anything but plain data."""

    def reducer_override(self, thing: Any) -> Any:
        its_type = thing if isinstance(thing, type) else type(thing)
        is_factory = its_type is thing and its_type.__module__ == "builtins"  # of a defaultdict
        if is_factory or f"{its_type.__module__}.{its_type.__name__}" in PLAIN_TYPES:
            return NotImplemented
        raise pickle.PicklingError


def _is_users(name: str, module: object) -> bool:
    """Say whether a module is the user's own, and neither installed nor the script itself."""
    path = vars(module).get("__file__") if type(module) is ModuleType else None
    return isinstance(path, str) and _is_users_file(name, path)


@cache
def _is_users_file(name: str, path: str) -> bool:
    return (
        not path.startswith(STANDARD_LIBRARY)
        and INSTALLED_FOLDERS.isdisjoint(path.split(os.sep))
        and name.partition(".")[0] not in (__package__, "__main__", "__mp_main__")
    )


def _pickled_globals(module: ModuleType) -> dict[str, bytes | None]:
    """Pickle each global, or give None if it is not plain data."""
    names = vars(module).copy()
    return {name: _pickled(value) for name, value in names.items() if not name.startswith("__")}


def _pickled(value: object) -> bytes | None:
    if not callable(value):
        with suppress(pickle.PicklingError, RecursionError):
            _PlainPickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
            return file.getvalue()
    return None


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, (dict, list, set)) and not value)


def _guards(module: ModuleType) -> set[str]:
    """Return the flags, such as `is_loaded`, that one function of a module both tests and sets."""
    own, guards = vars(module), set[str]()
    for function in [value for value in own.values() if type(value) is FunctionType]:
        if function.__globals__ is own:
            code = list(dis.get_instructions(function))
            tested = {each.argval for each in code if each.opname == "LOAD_GLOBAL"}
            guards |= tested & {each.argval for each in code if each.opname == "STORE_GLOBAL"}
    return {name for name in guards if isinstance(own.get(name), bool)}
