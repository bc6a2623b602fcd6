"""PageRank, with a job for each round: pagerank.py LINKS ROUNDS

Each line of LINKS names a page, and then a page that it links to.
"""

import sys

import fastmr

DAMPING = 0.85


def first_round(page, links):
    yield page, (1.0, list(links))


def share(pair):
    page, (rank, links) = pair
    yield page, links  # so that the next round has them too
    for link in links:
        yield link, rank / len(links)


def collect(page, values):
    total, links = 0.0, []
    for value in values:
        if type(value) is list:
            links = value
        else:
            total += value
    yield page, (1 - DAMPING + DAMPING * total, links)


def pagerank(path, n_rounds):
    with fastmr.pool():
        pages = fastmr.map_reduce(path, lambda line: [line.split()], first_round)
        for _ in range(n_rounds):
            pages = fastmr.map_reduce(pages, share, collect)
    return [(page, rank) for page, (rank, _) in pages]


if __name__ == "__main__":
    for page, rank in pagerank(sys.argv[1], int(sys.argv[2])):
        print(f"{page}\t{rank:.4f}")
