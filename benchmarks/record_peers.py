"""The jobs of rows_records.py, in each tool: record_peers.py TOOL JOB OUTPUT INPUT"""

import sys

N_ITEMS = 10**7
REPLACING = "SETTINGS engine_file_truncate_on_insert = 1"


def clickhouse(job, output, path):
    import chdb

    if job == "nested":
        query = (
            f"SELECT req.path AS k, count() FROM file('{path}', 'JSONEachRow', "
            f"'req Tuple(path String)') GROUP BY k ORDER BY k"
        )
    else:
        query = (
            "WITH splitByWhitespace(text) AS t SELECT "
            "arrayJoin(arrayMap(s -> arrayStringConcat(s, ' '), arrayShingles(t, 10))) AS k, "
            f"count() AS n FROM file('{path}', 'JSONEachRow', 'text String') WHERE length(t) >= 10 "
            "GROUP BY k ORDER BY n DESC, k LIMIT 10"
        )
    chdb.query(f"INSERT INTO FUNCTION file('{output}', 'TSVRaw') {query} {REPLACING}")


def duckdb(_, output, path):
    import duckdb

    source = f"read_ndjson('{path}', columns = {{'req': 'STRUCT(path VARCHAR)'}})"
    duckdb.sql("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    duckdb.sql(
        f"COPY (SELECT req.path AS k, count(*) FROM {source} GROUP BY k ORDER BY k) "
        f"TO '{output}' (FORMAT csv, DELIMITER '\t', HEADER false)"
    )


def polars(_, output, path):
    import polars as pl

    rows = pl.scan_ndjson(path, schema={"req": pl.Struct({"path": pl.String})})
    counts = rows.group_by(k=pl.col("req").struct.field("path")).len().sort("k")
    counts.sink_csv(output, separator="\t", include_header=False)


def bytes_by_status(row):
    yield row["status"], int(row["bytes"])


def by_remainder(n):
    yield n % 1000, n


def fastmr(job, output, path):
    import fastmr

    if job == "items":
        result = fastmr.map_reduce(fastmr.items(range(N_ITEMS)), by_remainder, "sum")
    else:
        result = fastmr.map_reduce(path, bytes_by_status, "sum", records="row")
    result.save(output)


def loop(job, output, path):
    import csv
    import json

    totals = {}
    if job == "items":
        for n in range(N_ITEMS):
            totals[n % 1000] = totals.get(n % 1000, 0) + n
    else:
        with open(path, encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file) if path.endswith(".csv") else map(json.loads, file):
                totals[row["status"]] = totals.get(row["status"], 0) + int(row["bytes"])
    with open(output, "w", encoding="utf-8") as file:
        file.writelines(f"{key}\t{total}\n" for key, total in sorted(totals.items()))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
