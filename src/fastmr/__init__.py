"""MapReduce for Python with a native core, and Hadoop's exact output.

>>> import fastmr
>>> fastmr.word_count(fastmr.texts(["to be or not to be"])).most_common(2)
[('be', 2), ('to', 2)]
"""

from .version import VERSION as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .contexts import context as context
    from .engine.pool import pool as pool
    from .errors import Error as Error
    from .errors import JobError as JobError
    from .inputs.iterables import items as items
    from .inputs.iterables import texts as texts
    from .jobs.counting.fields import field_count as field_count
    from .jobs.counting.words import word_count as word_count
    from .jobs.loading.job import load as load
    from .jobs.matrix.job import term_matrix as term_matrix
    from .jobs.python.job import map_reduce as map_reduce
    from .results.counts import Counts as Counts
    from .results.groups import Groups as Groups
    from .results.result import Result as Result

# Each name is imported when it is first used, so that a small job starts at once.
_MODULES = {
    "Counts": "results.counts",
    "Error": "errors",
    "Groups": "results.groups",
    "JobError": "errors",
    "Result": "results.result",
    "context": "contexts",
    "field_count": "jobs.counting.fields",
    "items": "inputs.iterables",
    "load": "jobs.loading.job",
    "map_reduce": "jobs.python.job",
    "pool": "engine.pool",
    "term_matrix": "jobs.matrix.job",
    "texts": "inputs.iterables",
    "word_count": "jobs.counting.words",
}
__all__ = [
    "Counts", "Error", "Groups", "JobError", "Result", "__version__", "context", "field_count",
    "items", "load", "map_reduce", "pool", "term_matrix", "texts", "word_count",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'fastmr' has no attribute {name!r}")
        module = __import__(f"fastmr.{_MODULES[name]}", fromlist=[name])
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return __all__
