from ..core.memory import Data
from ..runs.run import Run, RunWriter
from .columns import Columns

class Band:
    ends: Data
    columns: Data
    counts: Data
    terms: Data
    def write(self, out: RunWriter) -> None: ...
    @staticmethod
    def read(run: Run) -> Band: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_cells(self) -> int: ...
    def renumber(self, final: Columns) -> None: ...
