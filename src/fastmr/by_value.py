"""Pickles what a worker cannot import: cloudpickle, and the cases that it misses."""

import io
import linecache
import marshal
import os
import sys
from annotationlib import Format, ForwardRef, get_annotations
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, BinaryIO, TypeAliasType

import cloudpickle

CACHED = type(lru_cache(len))
_sentinels: dict[bytes, Any] = {}  # by token, so that each comes home as itself
_sentinel_tokens: dict[Any, bytes] = {}


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.classes: list[type] = []  # that have been pickled by value

    def reducer_override(self, thing: Any) -> Any:
        match thing:
            case CodeType():  # cloudpickle would drop its file's name
                cached = linecache.cache.get(thing.co_filename, ())
                source = cached if len(cached) > 1 else None  # a notebook's is only there
                return _code, (marshal.dumps(thing), source)
            case FunctionType() if not _is_importable(thing):
                _finish_lazy_imports(thing)
                thing = _with_sound_annotations(thing)
            case type() if not _is_importable(thing):
                self.classes.append(thing)
                with suppress(NameError, ImportError):
                    get_annotations(thing)  # cloudpickle takes only those that have been read
            case TypeAliasType() if not _is_importable(thing):
                # The value is set afterwards, since it may refer to the alias.
                heading = f"{thing.__name__}{list(thing.__type_params__) or ''}"
                return _alias, (heading,), [thing.__value__], None, None, _set_alias
            case ForwardRef():  # it holds on to the whole scope in which it was written
                return ForwardRef, (thing.__forward_arg__,)
            case sentinel() if not _is_importable(thing):
                token = _sentinel_tokens.setdefault(thing, os.urandom(8))
                _sentinels[token] = thing
                return _sentinel, (token, thing.__name__)
            case _ if isinstance(thing, CACHED) and not _is_importable(thing):
                return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def dumps(value: Any) -> bytes:
    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _is_importable(thing: Any) -> bool:
    module, name = thing.__module__, getattr(thing, "__qualname__", "")
    return module != "__main__" and module in sys.modules and "<locals>" not in name


def _finish_lazy_imports(function: FunctionType) -> None:
    """Import what a function names and its module has put off, as running it would."""
    names, scope = _names_in(function.__code__), function.__globals__
    for name in names & scope.keys():
        if isinstance(scope[name], LazyImportType):
            scope[name] = scope[name].resolve()
        _import_submodules(scope[name], names)


def _import_submodules(package: object, names: set[str]) -> None:
    """After `lazy import a.b`, `a.b` is put off even when `a` is there."""
    if isinstance(package, ModuleType):
        prefix = f"{package.__name__}."
        below = [
            each.removeprefix(prefix) for each in [*sys.lazy_modules] if each.startswith(prefix)
        ]
        for name in names & {each.partition(".")[0] for each in below}:
            _import_submodules(getattr(package, name, None), names - {name})


def _names_in(code: CodeType) -> set[str]:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return set(code.co_names).union(*map(_names_in, inner))


def _with_sound_annotations(function: FunctionType) -> FunctionType:
    """Return the function or, if its annotations name what is not there, a copy with their text."""
    with suppress(NameError, ImportError):
        get_annotations(function)
        return function
    code, scope, closure = function.__code__, function.__globals__, function.__closure__
    copy = FunctionType(code, scope, closure=closure)
    for name in ("name", "qualname", "module", "doc", "dict", "defaults", "kwdefaults"):
        setattr(copy, f"__{name}__", getattr(function, f"__{name}__"))
    copy.__annotations__ = get_annotations(function, format=Format.STRING)
    return copy


def _code(marshalled: bytes, source: Any) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if source:
        linecache.cache[code.co_filename] = source
    return code


def _alias(heading: str) -> Any:
    scope: dict[str, Any] = {}
    exec(f"type {heading} = __value__", scope)
    return scope[heading.partition("[")[0]]


def _set_alias(alias: Any, state: list[Any]) -> None:
    alias.evaluate_value.__globals__["__value__"] = state[0]


def _sentinel(token: bytes, name: str) -> Any:
    made = _sentinels.setdefault(token, sentinel(name))
    if made not in _sentinel_tokens:
        made.__module__, _sentinel_tokens[made] = "__main__", token
    return made


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
