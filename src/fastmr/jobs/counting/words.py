"""`word_count`: tokens, and n-grams of them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._kernels.scan.scanners import LINE_CUTS
from ...errors import whole_number
from ...filters import Filters, all_of, key_filter_of, not_among
from ...results.counts import Counts
from .job import CountingJob, CountOptions
from .tokenizers import Tokenizer, UserFunction, choose_tokenizer

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..._kernels.scan.cuts import Cuts
    from ..._kernels.scan.filters import KeyFilter
    from ..._kernels.scan.scanners import Scanner
    from ...inputs.sources import Source


def word_count(
    source: Source,
    *,
    tokens: str | Callable[[str], Iterable[str]] = "whitespace",
    pattern: str | re.Pattern[str] | None = None,
    ngrams: int = 1,
    user_dict: str | os.PathLike[str] | None = None,
    setup: Callable[[], object] | None = None,
    **options: Unpack[CountOptions],
) -> Counts:
    """Count the words in files, folders, globs, URLs or `texts`. By default, as Hadoop does.

    `tokens` is "whitespace", "single-space", "ascii", "words", "chars", "jieba" (which takes a
    `user_dict`) or a function from a record to its tokens. `pattern`, a regular expression, takes
    its place. `ngrams=N` counts each N neighbours in a record. `setup()` runs once in each worker,
    before the function does.

    Then come `lower`, `stopwords`, `prefix`, `suffix`, `contains`, `matching` and `min_count`.
    Every job also takes `encoding`, `errors`, `records`, `record_start`, `column`, `format`,
    `max_bad_records`, `limit`, `workers`, `memory`, `chunk_size`, `temp_dir`, `cluster` and
    `progress`. By default a record is a line.

    >>> dict(fastmr.word_count(fastmr.texts(["To be, to be!"]), tokens="words", lower=True))
    {'be': 2, 'to': 2}
    """
    job = WordJob(
        source, tokens=tokens, pattern=pattern, ngrams=ngrams, user_dict=user_dict, setup=setup,
        **options,
    )  # fmt: skip
    return Counts(job.finish())


class WordJob(CountingJob):
    def __init__(
        self, source: Source, *, tokens: Any = "whitespace", pattern: Any = None, ngrams: int = 1,
        user_dict: Any = None, setup: Any = None, **options: Any,
    ) -> None:  # fmt: skip
        n = whole_number("ngrams", ngrams)
        tokenizer = choose_tokenizer(tokens, pattern=pattern, user_dict=user_dict, setup=setup)
        self.has_user_code = isinstance(tokenizer, UserFunction)
        super().__init__(source, WordKeys(tokenizer, n), **options)


class WordKeys(NamedTuple):
    """Makes keys of each `n` neighbouring tokens."""

    tokenizer: Tokenizer
    n: int

    @property
    def cost(self) -> float:
        return self.tokenizer.cost * min(self.n, 4)

    @property
    def cuts(self) -> Cuts:
        return self.tokenizer.cuts if self.n == 1 else LINE_CUTS

    def kernels(self, filters: Filters) -> tuple[Scanner, KeyFilter | None]:
        tokenizer = self.tokenizer
        if tokenizer.normalizes:
            filters = _normalized(filters)
        folding = {"lower": filters.lower, "normalize": tokenizer.normalizes}
        is_token = all_of(tokenizer.keep, not_among(filters.stopwords))
        if self.n == 1:
            keep = filters.test(is_token)
            return tokenizer.scanner(), key_filter_of(keep=keep, **folding, **filters.literals)
        from ..._kernels.scan.ngrams import Ngrams

        token_filter = key_filter_of(keep=is_token, **folding) if is_token else None
        scanner = Ngrams(tokenizer.scanner(), n=self.n, key_filter=token_filter)
        return scanner, key_filter_of(keep=filters.test(), **folding, **filters.literals)

    def running(self) -> AbstractContextManager[dict[str, int]]:
        return self.tokenizer.running()

    def counters(self, scanner: Any) -> dict[str, int]:
        return {}


def _normalized(filters: Filters) -> Filters:
    """Return the filters in the spelling that the keys of `tokens="words"` have."""
    from ..._kernels.scan.unicode import normalize_word

    matching = filters.matching
    if matching:
        from ...spelling import with_ascii_apostrophes

        matching = with_ascii_apostrophes(matching)
    return filters._replace(
        stopwords=frozenset(map(normalize_word, filters.stopwords)),
        literals={name: normalize_word(text) for name, text in filters.literals.items()},
        matching=matching,
    )
