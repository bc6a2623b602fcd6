from ..aliases import Data, Spill
from .keyfields import KeyFields

class Protocol:
    n_lines: int
    def __init__(self, *, separator: bytes, n_key_fields: int, joiner: bytes) -> None: ...
    def rewrite(self, block: Data) -> Data: ...

class Shuffle:
    def __init__(
        self,
        budget: int,
        spill: Spill,
        *,
        protocol: Protocol,
        n_parts: int,
        partitioner: KeyFields | None,
        comparator: KeyFields,
    ) -> None: ...
    def feed(self, block: Data, *, partition: int | None = None) -> None: ...
    def flush(self) -> None: ...
