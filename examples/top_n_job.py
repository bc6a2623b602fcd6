"""The N commonest words, by a reducer class: fastmr run top_n_job.py INPUT -D n=3"""

import heapq

import fastmr


def mapper(line):
    for word in line.split():
        yield word, 1


class Commonest:
    """One instance sees every word in order, and keeps only the best so far."""

    def __init__(self):
        self.n = int(fastmr.context().params.get("n", 10))
        self.best = []
        self.n_seen = 0

    def __call__(self, word, counts):
        self.n_seen += 1
        heapq.heappush(self.best, (sum(counts), -self.n_seen, word))  # an earlier word wins a tie
        if len(self.best) > self.n:
            heapq.heappop(self.best)

    def finish(self):
        for count, _, word in sorted(self.best, reverse=True):
            yield word, count


reducer, combiner = Commonest, "sum"
