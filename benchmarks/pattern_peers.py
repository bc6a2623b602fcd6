"""Counts a pattern's matches in other tools: pattern_peers.py PEER PATTERN OUTPUT INPUT"""

import json
import sys
from collections import Counter
from importlib import import_module

from peers import quoted

JSON_ESCAPES = {code: f"\\u{code:04x}" for code in range(32)} | {34: '\\"', 92: "\\\\"}


def clickhouse(pattern, output, path):
    import chdb

    regex = quoted(pattern.replace("\\", "\\\\"))
    chdb.query(
        f"INSERT INTO FUNCTION file('{output}', 'TSVRaw') "
        f"SELECT arrayJoin(extractAll(line, {regex})) AS k, count() "
        f"FROM file('{path}', 'LineAsString') GROUP BY k ORDER BY k "
        "SETTINGS engine_file_truncate_on_insert = 1"
    )


def counter(module, pattern, output, path):
    """Count with `re` or `regex`, a line or a document at a time."""
    findall, counts = import_module(module).compile(pattern).findall, Counter()
    with open(path, encoding="utf-8") as file:
        for line in file:
            is_json = path.endswith(".jsonl")
            counts.update(findall(json.loads(line)["text"] if is_json else line.rstrip("\n")))
    with open(output, "w", encoding="utf-8") as file:
        for key, n in sorted(counts.items()):
            if path.endswith(".jsonl"):
                file.write(f'{{"key": "{key.translate(JSON_ESCAPES)}", "count": {n}}}\n')
            else:
                file.write(f"{key}\t{n}\n")


if __name__ == "__main__":
    peer, *arguments = sys.argv[1:]
    clickhouse(*arguments) if peer == "clickhouse" else counter(peer, *arguments)
