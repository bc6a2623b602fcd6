"""The N commonest words in two steps, the second reading the first: top_words.py INPUT N"""

import sys
from itertools import islice

import fastmr

path, n = sys.argv[1], int(sys.argv[2])

counts = fastmr.map_reduce(path, lambda line: ((word, 1) for word in line.split()), "sum")
top = fastmr.map_reduce(
    counts,
    lambda pair: [(None, (-pair[1], pair[0]))],
    lambda _, ranked: ((word, -minus_count) for minus_count, word in islice(ranked, n)),
    sort_values=True,
)
for word, count in top:
    print(word, count)
