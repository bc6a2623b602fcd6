from ..aliases import Column
from ..runs.run import Run

def plain_columns(run: Run) -> tuple[Column, Column] | None: ...
