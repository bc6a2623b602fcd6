from typing import TypeAlias

from ..core.memory import Data
from ..runs.run import Run

Column: TypeAlias = tuple[str, int, list[Data], list[Column]]

def plain_columns(run: Run) -> tuple[Column, Column] | None: ...
