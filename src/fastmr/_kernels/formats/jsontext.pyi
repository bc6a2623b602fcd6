from collections.abc import Iterable

from ..core.memory import Data

def from_json(values: Iterable[Data]) -> Data | None: ...
