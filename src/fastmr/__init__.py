"""MapReduce for Python with a native core, and Hadoop's exact output.

>>> import fastmr
>>> fastmr.word_count(fastmr.texts(["to be or not to be"])).most_common(2)
[('be', 2), ('to', 2)]
"""

from .version import VERSION as __version__
lazy from .contexts import context
lazy from .engine.pool import pool
lazy from .errors import Error, JobError
lazy from .inputs.iterables import items, texts
lazy from .jobs.counting.fields import field_count
lazy from .jobs.counting.words import word_count
lazy from .jobs.loading.job import load
lazy from .jobs.matrix.job import term_matrix
lazy from .jobs.python.job import map_reduce
lazy from .results.counts import Counts
lazy from .results.groups import Groups
lazy from .results.result import Result

__all__ = [
    "Counts", "Error", "Groups", "JobError", "Result", "__version__", "context", "field_count",
    "items", "load", "map_reduce", "pool", "term_matrix", "texts", "word_count",
]  # fmt: skip
