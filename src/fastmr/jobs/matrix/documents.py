"""Makes bands of documents that are in the caller, with the features that scikit-learn finds."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice
from operator import length_hint
from typing import Any, NamedTuple

from ..._kernels.matrix.band import Band
from ..._kernels.matrix.columns import Columns
from ..._kernels.matrix.documents import cells_of
from ..._kernels.matrix.rows import Rows
from ...engine import Resources, open_engine
from ...engine.workspace import Workspace
from ...filters import Filters
from ...patterns.syntax import Group, can_be_empty, tree_of
from ..base import READ_SIZE
from ..counting.pattern_tokenizer import PatternTokenizer
from ..counting.tokenizers import UserFunction
from ..counting.words import WordKeys
from .threads import in_threads

type Analyzer = Callable[[Any], Iterable[str]]

FEW_TEXTS = 1 << 10
# Characters in a task. A large one has fewer new terms for each.
FIRST_SIZE = 1 << 19
MAX_SIZE = 12 << 20
MAX_KEPT_SIZE = 1 << 14  # up to which its kernels are kept for later calls
# Seconds of an analyzer's work.
TRIAL = 0.1  # from which the rest is estimated
TASK = 0.5
WORTH_WORKERS = 4  # each of which has to import scikit-learn first


class Documents(NamedTuple):
    """One task's work."""

    documents: list[Any]
    size: int

    def __str__(self) -> str:
        return f"{len(self.documents):,} documents"


class Words(NamedTuple):
    """The parameters of scikit-learn's analyzer of words, where the kernels can follow them."""

    pattern: str
    lower: bool  # the whole text, before the pattern sees it
    stopwords: frozenset[str]
    ngrams: tuple[int, int]

    def bands(
        self, texts: Iterable[Any], columns: Columns | None, analyze: Analyzer, n_threads: int
    ) -> list[Band]:
        """Count in threads. `analyze` does the same in Python, for what the kernels refuse."""
        idle: list[Rows] = []

        def bands_of(work: Documents) -> list[Band]:
            spare = _kept_kernels(self) if work.size <= MAX_KEPT_SIZE else idle
            rest, bands = iter(work.documents), []
            try:
                rows = self._rows(spare)
                while cells := cells_of(rest, READ_SIZE, lower=self.lower):
                    if rows.is_full():
                        bands.append(rows.take_band(columns))
                    rows.feed(cells)
            except OverflowError, TypeError, UnicodeEncodeError:
                pass
            else:
                bands.append(rows.take_band(columns))
                spare.append(rows)
                return bands
            return [_analyzed(analyze, work.documents, columns)]

        return list(chain(*in_threads(bands_of, _in_tasks(texts, n_threads), n_threads)))

    def _rows(self, spare: list[Rows]) -> Rows:
        with suppress(IndexError):
            return spare.pop()
        keys = WordKeys(PatternTokenizer(re.compile(self.pattern)), *self.ngrams)
        return Rows(*keys.kernels(Filters.of()._replace(stopwords=self.stopwords)))


@lru_cache(maxsize=8)
def _kept_kernels(words: Words) -> list[Rows]:
    """Hold idle kernels, which take longer to make than a short document takes to count."""
    return []


@lru_cache(maxsize=32)
def finds_no_empty_token(pattern: str) -> bool:
    """Say whether that is certain. The kernels drop such a token, and `findall` keeps it."""
    regex = re.compile(pattern)
    tree = tree_of(regex)
    if not regex.groups:
        return not can_be_empty(tree)
    return any(isinstance(node, Group) and not can_be_empty(node.body) for node in tree)


def is_small(texts: object) -> bool:
    """Say whether texts are sure to make a single task, if that is quick to tell."""
    if not isinstance(texts, (list, tuple)) or len(texts) > FEW_TEXTS:
        return False
    return sum(map(length_hint, texts)) < FIRST_SIZE


def _in_tasks(texts: Iterable[Any], n_threads: int) -> Iterator[Documents]:
    """Take texts in ever larger steps, since a Python loop over short ones would be slow."""
    rest, n, wanted = iter(texts), 16, FIRST_SIZE
    documents, size, n_before = [], 0, 0
    while step := list(islice(rest, n)):
        documents += step
        size += (step_size := len(step) + sum(map(length_hint, step)))
        n = max(1, min(2 * n, n * READ_SIZE // step_size, 4096))
        if size >= wanted:
            yield Documents(documents, size)
            documents, size, n_before = [], 0, n_before + size
            wanted = min(max(FIRST_SIZE, n_before // n_threads), MAX_SIZE)
    if documents:
        yield Documents(documents, size)


def analyzed_bands(
    analyze: Analyzer, documents: list[Any], columns: Columns | None, n_workers: int
) -> list[Band]:
    """Call any analyzer: in the caller, and then in workers if the rest would take long."""
    rows, started, n_done = Rows(None, None), time.thread_time(), 0
    while n_done < len(documents) and (seconds := time.thread_time() - started) < TRIAL:
        rows.add_row(analyze(documents[n_done]))
        n_done += 1
    bands = [rows.take_band(columns)]
    if n_done == len(documents):
        return bands
    n = max(1, int(n_done * TASK / seconds))
    works = [Documents(documents[at : at + n], n) for at in range(n_done, len(documents), n)]
    if n_workers < 2 or len(works) * TASK < WORTH_WORKERS:
        return bands + [_analyzed(analyze, work.documents, columns) for work in works]
    resources = Resources(workers=n_workers, progress=False)
    with open_engine(resources, needs_workers=True, has_user_code=True) as engine:
        task = partial(_analyze_in_worker, UserFunction(analyze, None), columns)
        return bands + list(engine.run(task, works))


def _analyze_in_worker(
    analyzer: UserFunction, columns: Columns | None, _: Workspace, work: Documents
) -> Band:
    with analyzer.running():
        return _analyzed(analyzer.tokenize(), work.documents, columns)


def _analyzed(analyze: Analyzer, documents: list[Any], columns: Columns | None) -> Band:
    rows = Rows(None, None)
    for document in documents:
        rows.add_row(analyze(document))
    return rows.take_band(columns)
