from .filters import KeyFilter
from .steps import Step

class Refiner(Step):
    def __init__(self, key_filter: KeyFilter) -> None: ...
