"""`word_count`: tokens, and n-grams of them."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, overload
lazy from typing import Unpack

from ..._kernels.scan.scanners import LINE_CUTS
from ...errors import OptionError, brief, whole_number
from ...filters import Filters, key_filter_of
from .job import CountingJob, CountOptions
from .labels import Labelling
from .tokenizers import Tokenizer, UserFunction, choose_tokenizer
lazy from ..._kernels.scan.cuts import Cuts
lazy from ..._kernels.scan.fields import Fields
lazy from ..._kernels.scan.filters import KeyFilter
lazy from ..._kernels.scan.ngrams import Ngrams
lazy from ..._kernels.scan.refiner import Refiner
lazy from ..._kernels.scan.scanners import Scanner
lazy from ..._kernels.scan.steps import Stepped
lazy from ..._kernels.scan.unicode import normalize_word
lazy from ...inputs.sources import Source
lazy from ...patterns.spelling import with_ascii_apostrophes
lazy from ...results.counts import Counts
lazy from ...results.groups import Groups


@overload
def word_count(
    source: Source, *, tokens: str | Callable[[str], Iterable[str]] = ...,
    pattern: str | re.Pattern[str] | None = ..., ngrams: int | tuple[int, int] = ...,
    user_dict: str | os.PathLike[str] | None = ..., setup: Callable[[], object] | None = ...,
    by: None = ..., by_file: Literal[False] = ..., **options: Unpack[CountOptions],
) -> Counts: ...  # fmt: skip
@overload
def word_count(source: Source, *, by: str, **options: Any) -> Groups: ...
@overload
def word_count(source: Source, *, by_file: Literal[True], **options: Any) -> Groups: ...
def word_count(
    source: Source,
    *,
    tokens: str | Callable[[str], Iterable[str]] = "whitespace",
    pattern: str | re.Pattern[str] | None = None,
    ngrams: int | tuple[int, int] = 1,
    user_dict: str | os.PathLike[str] | None = None,
    setup: Callable[[], object] | None = None,
    by: str | None = None,
    by_file: bool = False,
    **options: Any,
) -> Counts | Groups:
    """Count the words in files, folders, globs, URLs or `texts`. By default, as Hadoop does.

    `tokens` is "whitespace", "single-space", "ascii", "words", "chars", "jieba" (which takes a
    `user_dict`), "icu" or a function from a record to its tokens. `pattern`, a regular expression,
    takes its place. `ngrams=N` counts each N neighbours in a record, and `ngrams=(1, 3)` all those
    lengths. `setup()` runs once in each worker, before the function does.

    `by` names a column whose values are counted apart, and `by_file` counts each file apart. Both
    return `Groups`. `where={column: value}` chooses records, `weight` names a column with the
    amount that each occurrence adds, and under `once_per_record` a key counts once in a record.

    The filters are `lower`, `stopwords`, `prefix`, `suffix`, `contains`, `matching`, `vocabulary`
    and `min_count`.

    Every job also takes `encoding`, `errors`, `records`, `record_start`, `column`, `format`,
    `max_bad_records`, `limit`, `workers`, `memory`, `chunk_size`, `temp_dir`, `cluster` and
    `progress`. By default a record is a line.

    >>> dict(fastmr.word_count(fastmr.texts(["To be, to be!"]), tokens="words", lower=True))
    {'be': 2, 'to': 2}
    """
    job = WordJob(
        source, tokens=tokens, pattern=pattern, ngrams=ngrams, user_dict=user_dict, setup=setup,
        by=by, by_file=by_file, **options,
    )  # fmt: skip
    return job.result()


class WordJob(CountingJob):
    def __init__(
        self, source: Source, *, tokens: Any = "whitespace", pattern: Any = None, ngrams: Any = 1,
        user_dict: Any = None, setup: Any = None, **options: Any,
    ) -> None:  # fmt: skip
        least, most = ngram_range(ngrams)
        tokenizer = choose_tokenizer(tokens, pattern=pattern, user_dict=user_dict, setup=setup)
        self.has_user_code = isinstance(tokenizer, UserFunction)
        labelling = Labelling.taken_from(options)
        super().__init__(source, WordKeys(tokenizer, least, most), labelling, **options)


def ngram_range(ngrams: Any) -> tuple[int, int]:
    """Return the least and the most tokens in a key."""
    lengths = ngrams if isinstance(ngrams, (tuple, list)) else (ngrams, ngrams)
    if len(lengths) == 2:
        least, most = (whole_number("ngrams", length) for length in lengths)
        if least <= most:
            return least, most
    raise OptionError(f"`ngrams` takes the least and then the most tokens, not {brief(ngrams)}")


class WordKeys(NamedTuple):
    """Makes keys of each `least` to `most` neighbouring tokens."""

    tokenizer: Tokenizer
    least: int
    most: int

    @property
    def cost(self) -> float:
        return self.tokenizer.cost * min(self.most, 4) * min(self.most - self.least + 1, 2)

    @property
    def cuts(self) -> Cuts:
        return self.tokenizer.cuts if self.most == 1 else LINE_CUTS

    def spelled(self, filters: Filters) -> Filters:
        return _normalized(filters) if self.tokenizer.normalizes else filters

    def kernels(
        self, filters: Filters, *, folds_first: bool = False
    ) -> tuple[Scanner, KeyFilter | None]:
        tokenizer, scanner = self.tokenizer, self.tokenizer.scanner()
        filters = self.spelled(filters)
        folding = {"lower": filters.lower, "normalize": tokenizer.normalizes}
        stopwords, is_token = filters.stopwords, tokenizer.keep
        if self.most > 1:
            refiner = _refiner(stopwords=stopwords, keep=is_token, **folding)
            scanner = Ngrams(scanner, refiner, least=self.least, most=self.most)
            stopwords, is_token = frozenset(), None
        elif not folds_first and filters.vocabulary is None:
            tests = {"stopwords": stopwords, "keep": filters.test(is_token)}
            return scanner, key_filter_of(**folding, **tests, **filters.required)
        elif refiner := _refiner(**folding):
            scanner = Stepped(scanner, refiner)
        key_filter = key_filter_of(
            stopwords=stopwords, keep=filters.test(is_token), **filters.required
        )
        return filters.within_vocabulary(scanner), key_filter

    def columns(self, labelling: Labelling, *, has_column: bool) -> tuple[str, ...]:
        return labelling.columns(has_column=has_column)

    def label_scanners(self, labelling: Labelling) -> list[Fields]:
        return []

    def running(self) -> AbstractContextManager[dict[str, int]]:
        return self.tokenizer.running()

    def counters(self, scanner: Any, label_scanners: list[Fields]) -> dict[str, int]:
        return {}


def _refiner(**steps: Any) -> Refiner | None:
    if not (key_filter := key_filter_of(**steps)):
        return None
    return Refiner(key_filter)


def _normalized(filters: Filters) -> Filters:
    """Return the filters in the spelling that the keys of `tokens="words"` have."""
    matching = filters.matching
    if matching:
        matching = with_ascii_apostrophes(matching)
    return filters._replace(
        stopwords=frozenset(map(normalize_word, filters.stopwords)),
        literals={name: normalize_word(text) for name, text in filters.literals.items()},
        matching=matching,
        vocabulary=filters.vocabulary and frozenset(map(normalize_word, filters.vocabulary)),
    )
