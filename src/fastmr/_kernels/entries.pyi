class Entries:
    footprint: int
