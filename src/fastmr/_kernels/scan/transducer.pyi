NOTHING: int
START: int
