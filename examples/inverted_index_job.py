"""The files that each word is in: fastmr run inverted_index_job.py FOLDER"""

import fastmr


def mapper(line):
    path = fastmr.context().path
    for word in line.split():
        yield word, path


def reducer(word, paths):
    yield word, sorted(set(paths))
