"""Carries the user's functions, classes, values and exceptions between processes.

A class that cannot be imported, such as one from a script or a notebook, travels by value once,
in a Shipment. Its instances then name it by a token, so they stay small, and come back to the
caller as instances of the caller's own class.
"""

import io
import os
import pickle
from collections.abc import Iterable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary
lazy import traceback

from .errors import DEBUGGER_ADVICE, Error, JobError
lazy from . import by_value

_tokens: WeakKeyDictionary[type, bytes] = WeakKeyDictionary()
_classes: WeakValueDictionary[bytes, type] = WeakValueDictionary()
_arrived: dict[bytes, Shipment[Any]] = {}
MAX_ARRIVED = 8  # a cluster's workers outlive their jobs


class Shipment[T]:
    """Pickles objects together, so that they share globals, and unpickles them only once.

    It takes along any further `classes`, whose instances the contents will meet.
    """

    def __init__(self, contents: T, classes: Iterable[type] = ()) -> None:
        self.contents = contents
        self.classes = {_tokens[each]: each for each in classes}
        self._pickled: tuple[bytes, bytes] | None = None

    def classes_alone(self) -> Classes | None:
        """Return the classes that have travelled by value, for a result that may hold them."""
        return Classes(list(self.classes.values())) if self.classes else None

    def __reduce__(self) -> tuple[Any, ...]:
        if self._pickled is None:
            self._pickled = os.urandom(16), self._pickle()
        return _arrive, self._pickled

    def _pickle(self) -> bytes:
        pickler = by_value.Pickler(file := io.BytesIO())
        try:
            pickler.dump(self.contents)
            for shipped in pickler.classes:
                token = _tokens.setdefault(shipped, os.urandom(8))
                self.classes[token] = _classes[token] = shipped
            pickler.dump(self.classes.copy())
        except Exception as error:
            raise JobError(
                f"the job's functions, or something that they use, cannot be sent to the workers: "
                f"{error}. Make it in `setup` instead"
            ) from error
        return file.getvalue()


class Classes(Shipment[list[type]]):
    """Ships classes to a worker, unless it has them all.

    To unpickle a class again would replace its methods, and part them from their job's globals.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive_if_new, ([_tokens[each] for each in self.contents], *super().__reduce__()[1])


def _arrive_if_new(class_tokens: list[bytes], token: bytes, pickled: bytes) -> Shipment[Any]:
    known = [each for each in map(_classes.get, class_tokens) if each]
    return Classes(known) if len(known) == len(class_tokens) else _arrive(token, pickled)


def _arrive(token: bytes, pickled: bytes) -> Shipment[Any]:
    if token not in _arrived:
        unpickler = pickle.Unpickler(io.BytesIO(pickled))
        try:
            shipment = Shipment(unpickler.load())
        except Exception as error:
            raise JobError.caused_by(error, "a worker could not load the job's code") from error
        shipment.classes = unpickler.load()
        for class_token, shipped in shipment.classes.items():
            _tokens[shipped], _classes[class_token] = class_token, shipped
        for old in list(_arrived)[:-MAX_ARRIVED]:
            _arrived.pop(old, None)
        _arrived.setdefault(token, shipment)
    return _arrived[token]


def forget_arrivals() -> None:
    _arrived.clear()


def _class_for(token: bytes) -> type:
    return _classes[token]


class _TokenPickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type) and thing in _tokens:
            return _class_for, (_tokens[thing],)
        return NotImplemented


def dumps(value: Any) -> bytes:
    """Pickle a value that user code made."""
    try:
        if not _classes:
            return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        _TokenPickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
        return file.getvalue()
    except pickle.PicklingError, AttributeError:  # it holds a lambda, say
        return by_value.dumps(value)


class Failure:
    """Carries an exception out of a worker, with the cause that pickle would leave behind."""

    def __init__(self, error: BaseException) -> None:
        cause = error.__cause__
        if cause and _is_debugger_quitting(cause):
            error = JobError(f"{error}\n{DEBUGGER_ADVICE}")
        if not isinstance(error, (Error, OSError, MemoryError)):
            cause = RuntimeError("in a worker:\n" + "".join(traceback.format_exception(error)))
        self._error = _pickled_exception(error)
        self._cause = cause and _pickled_exception(cause)

    def exception(self) -> BaseException:
        error: BaseException = pickle.loads(self._error)
        error.__cause__ = pickle.loads(self._cause) if self._cause else None
        return error


def _is_debugger_quitting(error: BaseException) -> bool:
    """Say whether a debugger raised the error, as one does when it finds no input."""
    modules = [
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    return type(error).__name__ == "BdbQuit" or modules[-1:] == ["pdb"]


class _Uninitialized(NamedTuple):
    """Pickles an exception whose `__init__` does not take its `args`."""

    error_type: type[BaseException]
    args: tuple[Any, ...]
    attributes: dict[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _new_exception, (self.error_type, self.args), self.attributes


def _new_exception(error_type: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    return error_type.__new__(error_type, *args)


def _pickled_exception(error: BaseException) -> bytes:
    whole = _Uninitialized(type(error), error.args, vars(error))
    for candidate in (error, whole, _Uninitialized(type(error), (str(error),), {})):
        try:
            if str(pickle.loads(pickled := dumps(candidate))) == str(error):
                return pickled
        except Exception:
            continue
    return dumps(RuntimeError(f"{type(error).__name__}: {error}"))
