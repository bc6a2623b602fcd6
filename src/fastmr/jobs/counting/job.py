"""The counting job, whatever its keys are."""

from typing import Any

from ...engine import Engine, costs
from ...engine.runs import StoredRun
from ...engine.shuffle import shuffle
from ...errors import MAX_TOTAL, OptionError, too_heavy, whole_number
from ...filters import FilterOptions, Filters
from ...inputs.plan import SplitPolicy
from ...results.formats.text import COUNTS, GROUPS
from ...results.output import Output
from ..base import SLOW_READ_SIZE, Options, ResultJob
from .labels import Labelling, Name, Where
from .task import CountingTask, Keys
lazy from ...inputs.sources import Source
lazy from ...results.counts import Counts
lazy from ...results.groups import Groups

MAX_SPLIT_BYTES = 16 << 20  # a task takes such splits from all over, which evens out the work
NOT_FILES = ("<stdin>", "<file>", "<texts>", "<result>")  # the names of other sources


class CountOptions(Options, FilterOptions, total=False):
    """The keywords that both counting jobs take, but for those that make groups."""

    where: Where | None
    weight: Name | None
    once_per_record: bool


class CountingJob(ResultJob):
    def __init__(
        self, source: Source, keys: Keys, labelling: Labelling, *, min_count: int = 1,
        **options: Any,
    ) -> None:  # fmt: skip
        filters = {
            name: options.pop(name) for name in FilterOptions.__annotations__ & options.keys()
        }
        self.keys, self.labelling, self.filters = keys, labelling, Filters.of(**filters)
        self.min_count = whole_number("min_count", min_count, least=0)
        columns = keys.columns(labelling, has_column=options.get("column") is not None)
        super().__init__(source, **options)
        self.input_format = self.input_format._replace(further_columns=columns)
        for split in self.splits if labelling.by_file else ():
            if split.name in NOT_FILES:
                raise OptionError(f"`by_file` needs files with names, and {split.name} is none")

    def result(self) -> Counts | Groups:
        if not self.labelling.is_grouped:
            return Counts(self.finish())
        return Groups(self.finish())

    def run(self, engine: Engine, top: int = 0) -> Output:
        """Count. Unless `top` is 0, the output may lack all but that many of the commonest keys."""
        runs = self.count(engine)
        if self.counters.pop("total weight", 0) > MAX_TOTAL:
            raise too_heavy()
        self.counters["map_output_records"] = sum(run.total for run in runs)
        key_ranges = [
            key_range._replace(min_count=self.min_count, top=top)
            for key_range in shuffle(engine, runs)
        ]
        record_type = GROUPS if self.labelling.is_grouped else COUNTS
        return Output(engine, key_ranges, record_type, self.counters)

    def count(self, engine: Engine) -> list[StoredRun]:
        """Run the map phase. Each task pays for a table, so there are as few as keep all busy."""
        is_plain = not self.input_format.reads_tables and self.input_format.decoding.is_utf8
        cost = self.keys.cost * (1 if is_plain else costs.DECODING)
        policy = SplitPolicy(
            min_task_bytes=int(engine.min_task_bytes / cost),
            max_task_bytes=engine.max_task_bytes,
            max_split_bytes=MAX_SPLIT_BYTES,
            tasks_per_worker=1 if cost < 10 else 4,  # beside slow work, a table costs little
            is_ordered=False,
        )
        step = SLOW_READ_SIZE if self.has_user_code else None
        task = CountingTask(self.keys, self.filters, self.labelling, self.input_format, step)
        return self.map(engine, task.run, policy, task.cuts, cost)
