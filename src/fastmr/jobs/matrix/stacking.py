"""Joins bands into one matrix: it merges their terms, applies the limits, and copies the rows."""

from copy import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ..._kernels.matrix.band import Band
from ..._kernels.matrix.columns import Terms
from ..._kernels.runs.merge import Merger
from ..._kernels.runs.run import Run, RunWriter
from .limits import DocumentLimits
from .threads import in_threads

MIN_CELLS_FOR_THREADS = 1 << 18
MAX_KEPT_ROWS = 100
N_SAMPLES = 32  # of each band's terms


def share_columns(bands: list[Band], limits: DocumentLimits, n_threads: int) -> Terms:
    """Give bands that have their own columns the same ones, and return the terms of those."""
    least, most = limits.in_rows(sum(band.n_rows for band in bands))
    n_threads = _useful(n_threads, sum(band.n_cells for band in bands))
    terms = Terms.taken_from(_merged_terms(bands, least, n_threads), most=most)
    in_threads(lambda band: band.renumber(terms), bands, n_threads)
    return terms


def _merged_terms(bands: list[Band], least: int, n_threads: int) -> list[Any]:
    """Return a run for each of some key ranges, of the terms that `least` rows or more have."""
    runs = [Run(band.terms) for band in bands]
    samples = sorted({key for run in runs for key in run.samples(min(run.n_records, N_SAMPLES))})
    cuts = samples[:: len(samples) // (4 * n_threads or 1) + 1][1:]

    def merged(bounds: tuple[bytes, bytes | None]) -> Any:
        Merger(runs, *bounds).write_to(out := RunWriter(), least)
        return out.finish()

    return in_threads(merged, zip([b"", *cuts], [*cuts, None], strict=True), n_threads)


def stacked(bands: list[Band], n_columns: int, dtype: Any, n_threads: int) -> Any:
    """Return the CSR matrix of bands that share their columns. It empties the list as it goes."""
    starts, n_rows, n_cells = [], 0, 0
    for band in bands:
        starts.append((n_rows, n_cells))
        n_rows, n_cells = n_rows + band.n_rows, n_cells + band.n_cells
    matrix = _empty(n_rows, n_columns, dtype)
    index_type: Any = np.int32 if max(n_rows, n_cells, n_columns) < 2**31 else np.int64
    matrix.data = np.empty(n_cells, matrix.data.dtype)
    matrix.indices, matrix.indptr = np.empty(n_cells, index_type), np.zeros(n_rows + 1, index_type)

    def put(placed: tuple[Band, tuple[int, int]]) -> None:
        band, (row, cell) = placed
        ends, columns, counts = map(_numbers, band.arrays())
        matrix.data[cell : cell + len(counts)] = counts
        matrix.indices[cell : cell + len(columns)] = columns
        matrix.indptr[row + 1 : row + 1 + len(ends)] = ends + np.int64(cell) if cell else ends

    in_threads(put, ((bands.pop(0), start) for start in starts), _useful(n_threads, n_cells))
    return matrix


def _empty(n_rows: int, n_columns: int, dtype: Any) -> Any:
    """Copy a small matrix, since SciPy's checks take longer than counting a short document."""
    make = _kept_matrix if n_rows <= MAX_KEPT_ROWS else _new_matrix
    return copy(make(n_rows, n_columns, dtype))


def _new_matrix(n_rows: int, n_columns: int, dtype: Any) -> Any:
    return csr_matrix((n_rows, n_columns), dtype=dtype)


_kept_matrix = lru_cache(maxsize=32)(_new_matrix)
_numbers = partial(np.frombuffer, dtype=np.uint32)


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


def _useful(n_threads: int, n_cells: int) -> int:
    return n_threads if n_cells >= MIN_CELLS_FOR_THREADS else 1
