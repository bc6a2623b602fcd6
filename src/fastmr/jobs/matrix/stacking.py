"""Joins bands into one matrix: it merges their terms, applies the limits, and copies the rows."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ..._kernels.matrix.band import Band
from ..._kernels.matrix.columns import Terms
from ..._kernels.runs.merge import Merger
from ..._kernels.runs.run import Run
from .limits import DocumentLimits
from .threads import in_threads

MIN_CELLS_FOR_THREADS = 1 << 18


def share_columns(bands: list[Band], limits: DocumentLimits, n_threads: int) -> Terms:
    """Give bands that have their own columns the same ones, and return the terms of those."""
    least, most = limits.in_rows(sum(band.n_rows for band in bands))
    merger = Merger([Run(band.terms) for band in bands if band.terms])
    terms = Terms.merged(merger, least=least, most=most)
    del merger  # so that each band's own terms are freed as soon as it has done with them
    list(in_threads(lambda band: band.renumber(terms), bands, _useful(n_threads, bands)))
    return terms


def stacked(bands: list[Band], n_columns: int, dtype: Any, n_threads: int) -> Any:
    """Return the CSR matrix of bands that share their columns. It empties the list as it goes."""
    rows = list(accumulate((band.n_rows for band in bands), initial=0))
    cells = list(accumulate((band.n_cells for band in bands), initial=0))
    index_type: Any = np.int32 if max(rows[-1], cells[-1], n_columns) < 2**31 else np.int64
    data, indices = np.empty(cells[-1], dtype), np.empty(cells[-1], index_type)
    indptr = np.zeros(rows[-1] + 1, index_type)

    def copy(numbered: tuple[int, Band]) -> None:
        i, band = numbered
        data[cells[i] : cells[i + 1]] = np.frombuffer(band.counts, np.uint32)
        indices[cells[i] : cells[i + 1]] = np.frombuffer(band.columns, np.uint32)
        ends = indptr[rows[i] + 1 : rows[i + 1] + 1]
        ends[:] = np.frombuffer(band.ends, np.uint32)
        ends += cells[i]

    taken = ((i, bands.pop(0)) for i in range(len(bands)))
    list(in_threads(copy, taken, _useful(n_threads, bands)))
    matrix = csr_matrix((data, indices, indptr), shape=(rows[-1], n_columns))
    matrix.has_canonical_format = True
    return matrix


def totals_of(matrix: Any) -> Any:
    """Return the sum of each column."""
    return np.asarray(matrix.sum(axis=0)).ravel()


def commonest(matrix: Any, min_count: int) -> Any:
    """Return the columns that add up to `min_count` or more: the largest first, ties in order."""
    totals = totals_of(matrix)
    return np.argsort(-totals, kind="stable")[: np.count_nonzero(totals >= min_count)]


def empty_all_but(matrix: Any, columns: Any) -> None:
    matrix.data *= np.isin(matrix.indices, columns)
    matrix.eliminate_zeros()


def with_columns(matrix: Any, terms: Terms, columns: Any) -> tuple[Any, Terms]:
    """Keep only some columns, given in any order."""
    is_kept = np.zeros(len(terms), np.uint8)
    is_kept[columns] = True
    return matrix[:, np.flatnonzero(is_kept)], terms.chosen(is_kept)


def _useful(n_threads: int, bands: list[Band]) -> int:
    return n_threads if sum(band.n_cells for band in bands) >= MIN_CELLS_FOR_THREADS else 1
