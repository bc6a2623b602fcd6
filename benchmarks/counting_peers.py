"""The jobs of rows_counting.py in ClickHouse: counting_peers.py JOB OUTPUT INPUT [PHRASES]"""

import sys

import chdb

COLUMNS = "id String, text String, meta Tuple(source String, year UInt16)"


def ngrams(least, most):
    lengths = (
        f"arrayMap(s -> arrayStringConcat(s, ' '), if(length(t) < {n}, [], "
        f"arrayShingles(arrayResize(t, greatest(length(t), {n})), {n})))"
        for n in range(max(least, 2), most + 1)
    )
    return f"arrayConcat({', '.join(['t'] * (least == 1) + list(lengths))})"


def query(job, path, phrases=None):
    if job == "weight":
        return (
            "WITH splitByChar(' ', line, 10) AS f "
            "SELECT f[1] AS k, sum(toUInt64OrZero(f[10])) AS n "
            f"FROM file('{path}', 'LineAsString') WHERE f[9] = '200' "
            "GROUP BY k HAVING n > 0 ORDER BY k"
        )
    group = {"by-year": "toString(meta.year) AS g,", "by-document": "id AS g,"}.get(job, "")
    keys = {"once": "arrayDistinct(t)", "phrases": ngrams(2, 5), "1-3": ngrams(1, 3)}.get(job, "t")
    wanted = f"WHERE k IN (SELECT line FROM file('{phrases}', 'LineAsString'))" if phrases else ""
    order = "g, k" if group else "k"
    return (
        f"WITH splitByWhitespace(text) AS t SELECT {group} arrayJoin({keys}) AS k, count() "
        f"FROM file('{path}', 'JSONEachRow', '{COLUMNS}') {wanted} "
        f"GROUP BY {order} ORDER BY {order}"
    )


if __name__ == "__main__":
    job, output, *inputs = sys.argv[1:]
    chdb.query(
        f"INSERT INTO FUNCTION file('{output}', 'TSVRaw') {query(job, *inputs)} "
        "SETTINGS engine_file_truncate_on_insert = 1"
    )
