"""Sorts lines into part files that follow one another: total_sort.py INPUT OUTPUT PARTS"""

import sys

import fastmr

path, folder, n_parts = sys.argv[1], sys.argv[2], int(sys.argv[3])

# The shuffle does the sorting. A pair whose value is None is written as its key alone.
lines = fastmr.map_reduce(
    path, lambda line: [(line, None)], lambda line, copies: ((line, None) for _ in copies)
)
lines.save_parts(folder, reducers=n_parts, partitioner="range")
