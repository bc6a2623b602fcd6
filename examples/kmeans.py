"""k-means, with a job for each round: kmeans.py POINTS K

Each line of POINTS is a point's coordinates, separated by commas.
"""

import math
import sys
from itertools import islice

import fastmr


def parse(line):
    yield None, tuple(map(float, line.split(",")))


def assign(pair):
    """Give each coordinate of a point to the centre that is nearest."""
    _, point = pair
    centres = fastmr.context().params["centres"]
    nearest = min(range(len(centres)), key=lambda number: math.dist(point, centres[number]))
    for axis, coordinate in enumerate(point):
        yield (nearest, axis), coordinate


def kmeans(path, k, max_rounds=100):
    with fastmr.pool():
        points = fastmr.map_reduce(path, parse)
        centres = [list(point) for _, point in islice(points, k)]
        for _ in range(max_rounds):
            means = fastmr.map_reduce(points, assign, "mean", params={"centres": centres})
            if all(centres[number][axis] == mean for (number, axis), mean in means):
                break
            for (number, axis), mean in means:
                centres[number][axis] = mean
    return centres


if __name__ == "__main__":
    for centre in sorted(kmeans(sys.argv[1], int(sys.argv[2]))):
        print(*(f"{coordinate:g}" for coordinate in centre), sep=",")
