from .steps import Step

class Vocabulary(Step):
    def __init__(self, keys: frozenset[str]) -> None: ...
