from ..core.table import Entries
from .run import RunWriter

def write_counts(entries: Entries, out: RunWriter) -> None: ...
