"""scikit-learn's `CountVectorizer` and `TfidfVectorizer`, on fastmr's kernels and all cores.

They are subclasses that replace only the counting, so the parameters, checks, warnings and weights
are scikit-learn's own.

>>> from fastmr.sklearn import CountVectorizer
>>> CountVectorizer().fit_transform(["To be or not to be", "Not at all"]).toarray().tolist()
[[0, 0, 2, 1, 1, 2], [1, 1, 0, 1, 0, 0]]
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from . import extras

extras.need("sklearn")

from sklearn.feature_extraction import text  # noqa: E402
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads  # noqa: E402

from ._kernels.matrix.band import Band  # noqa: E402
from ._kernels.matrix.columns import Columns, Mapped, Terms  # noqa: E402
from .jobs.matrix import documents, stacking  # noqa: E402
from .jobs.matrix.limits import DocumentLimits  # noqa: E402

__all__ = ["CountVectorizer", "TfidfVectorizer"]

# The methods whose work the kernels do, unless a subclass has replaced one.
ANALYSIS = ("build_analyzer", "build_preprocessor", "build_tokenizer", "_word_ngrams")


class CountVectorizer(text.CountVectorizer):  # type: ignore[misc]
    """Turns documents into a matrix of counts, as scikit-learn's class of this name does."""

    @property
    def vocabulary_(self) -> Any:
        """The column of each term. The dict is made on request, since it is slow and large."""
        if "vocabulary_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute 'vocabulary_'")
        self.vocabulary_ = _as_dict(vars(self)["vocabulary_"])
        return vars(self)["vocabulary_"]

    @vocabulary_.setter
    def vocabulary_(self, vocabulary: Any) -> None:
        self.__dict__["vocabulary_"] = vocabulary

    @vocabulary_.deleter
    def vocabulary_(self) -> None:
        del self.__dict__["vocabulary_"]

    def __getstate__(self) -> dict[str, Any]:
        """Keep the kernels out of a pickle, which may outlive them."""
        return {name: _as_dict(value) for name, value in super().__getstate__().items()}

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the term of each column."""
        if isinstance(terms := vars(self).get("vocabulary_"), Terms):
            return np.fromiter(terms, object, len(terms))
        return super().get_feature_names_out(input_features)

    def _check_vocabulary(self) -> None:
        if not isinstance(vars(self).get("vocabulary_"), Terms):
            super()._check_vocabulary()

    def _count_vocab(self, raw_documents: Iterable[Any], fixed_vocab: bool) -> tuple[Any, Any]:
        """Return the vocabulary and the matrix. A new vocabulary is sorted and limited already."""
        vocabulary = vars(self)["vocabulary_"] if fixed_vocab else None
        columns = (
            vocabulary if vocabulary is None or type(vocabulary) is Terms else Mapped(vocabulary)
        )
        analyze = self.build_analyzer()  # which also checks the parameters
        bands: list[Band] | None
        words = self._words()
        is_small = words and self.input == "content" and documents.is_small(raw_documents)
        n_threads = 1 if is_small else _n_threads()  # to ask takes as long as a short document
        if words:
            texts = self._decoded(raw_documents)
            bands = words.bands(texts, columns, self._analyze_text, n_threads)
        else:
            raw_documents = raw_documents if self.input == "file" else list(raw_documents)
            bands = self._analyzed_bands(analyze, raw_documents, columns, n_threads)
        if bands is None:
            return super()._count_vocab(raw_documents, fixed_vocab)  # type: ignore[no-any-return]
        if columns is not None:
            return vocabulary, self._stacked(bands, columns, n_threads)
        return self._fit_columns(bands, n_threads)

    def _words(self) -> documents.Words | None:
        """Describe the analyzer, if the kernels can do exactly what it does."""
        if (
            self.analyzer != "word"
            or self.strip_accents
            or self.preprocessor is not None
            or self.tokenizer is not None
            or any(map(self._has_replaced, ANALYSIS))
            or not documents.finds_no_empty_token(self.token_pattern)
        ):
            return None
        least, most = self.ngram_range
        if not (type(least) is type(most) is int and 1 <= least <= most):
            return None
        stopwords = frozenset(self.get_stop_words() or ())
        return documents.Words(self.token_pattern, bool(self.lowercase), stopwords, (least, most))

    def _has_replaced(self, method: str) -> bool:
        own = getattr(getattr(self, method), "__func__", None)
        return own is not getattr(text.CountVectorizer, method)

    def _decoded(self, raw_documents: Iterable[Any]) -> Iterable[Any]:
        if self.input == "content" and not self._has_replaced("decode"):
            return (each if type(each) is str else self.decode(each) for each in raw_documents)
        return map(self.decode, raw_documents)

    def _analyze_text(self, decoded: Any) -> Any:
        tokens = self.build_tokenizer()(self.build_preprocessor()(decoded))
        return self._word_ngrams(tokens, self.get_stop_words())

    def _analyzed_bands(
        self, analyze: Any, raw_documents: Any, columns: Columns | None, n_workers: int
    ) -> list[Band] | None:
        """Return None for scikit-learn's own loop, which copes with more and has the right errors.

        A feature may be no `str`, say, or the analyzer may not pickle. The loop starts again, so
        documents that can be read only once go to it at once.
        """
        if self.input == "file" or any(
            issubclass(kind, Iterator) for kind in set(map(type, raw_documents))
        ):
            return None
        try:
            return documents.analyzed_bands(analyze, raw_documents, columns, n_workers)
        except Exception:
            return None

    def _fit_columns(self, bands: list[Band], n_threads: int) -> tuple[Terms, Any]:
        if not any(band.n_cells for band in bands):
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        limits = DocumentLimits(self.min_df, self.max_df)
        terms = stacking.share_columns(bands, limits, n_threads)
        matrix = self._stacked(bands, terms, n_threads)
        if self.max_features is not None and len(terms) > self.max_features:
            if self.binary:
                matrix.data.fill(1)
            commonest = (-stacking.totals_of(matrix)).argsort()  # scikit-learn's sort, for its ties
            matrix, terms = stacking.with_columns(matrix, terms, commonest[: self.max_features])
        return terms, matrix

    def _stacked(self, bands: list[Band], columns: Columns, n_threads: int) -> Any:
        dtype = "intc" if self.dtype is None else self.dtype
        return stacking.stacked(bands, len(columns), dtype, n_threads)

    def _sort_features(self, X: Any, vocabulary: Any) -> Any:
        return X if isinstance(vocabulary, Terms) else super()._sort_features(X, vocabulary)

    def _limit_features(self, X: Any, vocabulary: Any, *limits: Any, **named: Any) -> Any:
        if not isinstance(vocabulary, Terms):
            return super()._limit_features(X, vocabulary, *limits, **named)
        if not vocabulary:
            raise ValueError(
                "After pruning, no terms remain. Try a lower min_df or a higher max_df."
            )
        return X


class TfidfVectorizer(text.TfidfVectorizer, CountVectorizer):  # type: ignore[misc]
    """Turns documents into TF-IDF weights, as scikit-learn's class of this name does."""


def _n_threads() -> int:
    """Use as many as scikit-learn does, so that joblib and threadpoolctl can lower the number."""
    return int(_openmp_effective_n_threads())


def _as_dict(value: Any) -> Any:
    return dict(zip(value, range(len(value)), strict=True)) if isinstance(value, Terms) else value
