"""Imports the packages that only some features need."""

from importlib import import_module
from typing import Any
lazy from importlib.util import find_spec

from .errors import MissingExtraError

EXTRA_OF = {
    "distributed": "cluster",
    "fsspec": "remote",
    "icu4py": "icu",
    "matplotlib": "plot",
    "pandas": "arrow",
    "pyarrow": "arrow",
    "rjieba": "chinese",
    "scipy": "sklearn",
    "sklearn": "sklearn",
}


def need(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise missing(module.partition(".")[0]) from error


def check(package: str) -> None:
    """Fail before any work is done, without the cost of an import."""
    if not find_spec(package):
        raise missing(package)


def missing(package: str, extra: str | None = None) -> MissingExtraError:
    extra = extra or EXTRA_OF[package]
    return MissingExtraError(
        f"this needs {package}, from the extra '{extra}' (fastmr[{extra}]): "
        f"run pip install '.[{extra}]' in fastmr's source folder"
    )
