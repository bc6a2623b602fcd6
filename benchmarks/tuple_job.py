from itertools import pairwise


def mapper(line):
    for neighbours in pairwise(line.split()):
        yield neighbours, 1


reducer = "sum"
