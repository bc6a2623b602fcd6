"""How many words occur once, twice and so on, in two steps: fastmr run frequencies_job.py INPUT"""


def words(line):
    for word in line.split():
        yield word, 1


def by_count(pair):
    word, count = pair
    yield count, word


steps = [{"mapper": words, "reducer": "sum"}, {"mapper": by_count, "reducer": "count"}]
