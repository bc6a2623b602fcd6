"""`term_matrix`: a row for each record, and a column for each term."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast
lazy from typing import Unpack

from ... import extras
from ..._kernels.matrix.band import Band
from ..._kernels.matrix.columns import Terms
from ..._kernels.matrix.rows import Rows
from ..._kernels.scan.scanners import LINE_CUTS
from ...engine import Engine, costs
from ...errors import OptionError, whole_number
from ...filters import FilterOptions, Filters
from ...inputs.findings import Findings
from ...inputs.iterables import Strings
from ...inputs.plan import SplitPolicy
from ..base import SLOW_READ_SIZE, Job, Options, Outcome, reader_in
from ..counting.labels import Labelling, Where
from ..counting.task import placing_faults
from ..counting.tokenizers import UserFunction, choose_tokenizer
from ..counting.words import WordKeys, ngram_range
from .limits import DocumentLimits
lazy from ..._kernels.records.cells import Cells
lazy from ...engine.workspace import Workspace
lazy from ...inputs.options import InputFormat
lazy from ...inputs.reader import Split
lazy from ...inputs.sources import Source
lazy from . import stacking

MAX_SPLIT_BYTES = 16 << 20


class MatrixOptions(Options, FilterOptions, total=False):
    where: Where | None
    once_per_record: bool


def term_matrix(
    source: Source,
    *,
    min_df: float = 1,
    max_df: float = 1.0,
    max_features: int | None = None,
    tokens: str | Callable[[str], Iterable[str]] = "whitespace",
    pattern: str | re.Pattern[str] | None = None,
    ngrams: int | tuple[int, int] = 1,
    user_dict: str | os.PathLike[str] | None = None,
    setup: Callable[[], object] | None = None,
    **options: Unpack[MatrixOptions],
) -> tuple[Any, list[str]]:
    """Count each record apart. Return a SciPy CSR matrix, and the term of each of its columns.

    There is a row for each record, in input order, even for one that is null, empty, bad or left
    out by `where`. The terms are in byte order. The matrix has to fit in memory.

    A term is kept if it is in `min_df` to `max_df` records: an int is their number, and a float a
    share of all. Of those, `max_features` keeps the commonest. Under `vocabulary` the terms are
    exactly those, whatever these three say. The other options are those of `word_count`, but for
    `weight`, `by` and `by_file`.

    >>> matrix, terms = fastmr.term_matrix(fastmr.texts(["to be or not to be", None, "not so"]))
    >>> terms
    ['be', 'not', 'or', 'so', 'to']
    >>> matrix.toarray().tolist()
    [[2, 1, 1, 0, 2], [0, 0, 0, 0, 0], [0, 1, 0, 1, 0]]
    """
    extras.check("scipy")
    limits = DocumentLimits.checked(min_df, max_df)
    if max_features is not None:
        max_features = whole_number("max_features", max_features)
    min_count = whole_number("min_count", options.pop("min_count", 1), least=0)
    tokenizer = choose_tokenizer(tokens, pattern=pattern, user_dict=user_dict, setup=setup)
    job = MatrixJob(source, WordKeys(tokenizer, *ngram_range(ngrams)), **options)
    with job.open_engine() as engine:
        bands, n_threads = job.bands(engine), engine.resources.workers

    # Only now, since NumPy starts threads, and a caller that has some cannot fork its workers.
    if job.terms is None:
        limits.check_range(sum(band.n_rows for band in bands))
        terms = stacking.share_columns(bands, limits, n_threads)
    else:
        terms, max_features = job.terms, None
    matrix = stacking.stacked(bands, len(terms), "int64", n_threads)
    if job.labelling.once_per_record:
        matrix.data.fill(1)
    if min_count > 1 or max_features:
        columns = stacking.commonest(matrix, min_count)[:max_features]
        if job.terms is None:
            matrix, terms = stacking.with_columns(matrix, terms, columns)
        else:
            stacking.empty_all_but(matrix, columns)
    return matrix, list(terms)


class MatrixJob(Job):
    """Makes bands of rows, in input order."""

    def __init__(
        self, source: Source, keys: WordKeys, *, where: Any = None, once_per_record: Any = False,
        **options: Any,
    ) -> None:  # fmt: skip
        filters = {
            name: options.pop(name) for name in FilterOptions.__annotations__ & options.keys()
        }
        self.keys, self.filters = keys, Filters.of(**filters)
        self.has_user_code = isinstance(keys.tokenizer, UserFunction)
        self.labelling = Labelling.taken_from({"where": where, "once_per_record": once_per_record})
        columns = self.labelling.columns(has_column=options.get("column") is not None)
        super().__init__(source, **options)
        self.input_format = self.input_format._replace(further_columns=columns)
        self._refuse_cutting("records" if options.get("records") else "record_start")
        vocabulary = keys.spelled(self.filters).vocabulary
        self.terms = None if vocabulary is None else Terms(sorted(vocabulary))

    def _refuse_cutting(self, option: str) -> None:
        has_texts = any(isinstance(split, Strings) for split in self.splits)
        if self.input_format.divides_cells and (has_texts or self.input_format.columns):
            whole = "string of `texts`" if has_texts else "cell of `column`"
            raise OptionError(f"a matrix has one row for each {whole}, so `{option}` cannot cut it")

    def bands(self, engine: Engine) -> list[Band]:
        cost = self.keys.cost * costs.MATRIX
        policy = SplitPolicy(
            min_task_bytes=int(engine.min_task_bytes / cost),
            max_task_bytes=engine.max_task_bytes,
            max_split_bytes=MAX_SPLIT_BYTES,
            tasks_per_worker=2,
            is_ordered=True,
        )
        step = SLOW_READ_SIZE if self.has_user_code else None
        task = MatrixTask(
            self.keys, self.filters, self.labelling, self.terms, self.input_format, step
        )
        runs = self.map(engine, task.run, policy, LINE_CUTS, cost)
        return [Band.read(run.holder.open()) for run in runs]


class MatrixTask(NamedTuple):
    """Makes a run of each band."""

    keys: WordKeys
    filters: Filters
    labelling: Labelling
    terms: Terms | None  # if they are known ahead
    input_format: InputFormat
    step: int | None  # as for `reader_in`

    def run(self, workspace: Workspace, splits: Iterable[Split]) -> Outcome:
        rows, runs, findings = Rows(*self.keys.kernels(self.filters)), [], Findings()
        reader = reader_in(workspace, self.input_format, LINE_CUTS, step=self.step)
        with self.keys.running():
            for split in splits:
                for records in findings.read(split, reader, self.labelling.chosen):
                    if records.rows:
                        with placing_faults(records, reader):
                            rows.feed(cast("Cells", records.values))
                    if rows.is_full(workspace.budget // 3):
                        runs.append(workspace.write_run(rows.take_band(self.terms).write))
            runs.append(workspace.write_run(rows.take_band(self.terms).write))
        return Outcome(runs, {}, findings)
