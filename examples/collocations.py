"""Word pairs that are commoner than chance would have it: collocations.py INPUT N"""

import math
import sys

import fastmr

counts = fastmr.word_count(sys.argv[1], tokens="words", lower=True, ngrams=(1, 2))
pairs = counts.filter(contains=" ")
n_words = counts.total() - pairs.total()

scores = {}  # pointwise mutual information, which means little for a pair that is seen once
for pair, n in pairs.filter(min_count=2).items():
    first, second = pair.split(" ")
    scores[pair] = math.log(n * n_words / (counts[first] * counts[second]))
for pair in sorted(scores, key=scores.get, reverse=True)[: int(sys.argv[2])]:
    print(f"{pair}\t{scores[pair]:.1f}")
