"""Which files hold which phrases, whatever their case and punctuation: find_phrases.py LIST INPUT

LIST has a phrase on each line. A phrase is found even where it runs over the end of a line.
"""

import re
import sys
from pathlib import Path

import fastmr

WORD = r"\w+"
lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
phrases = [words for line in lines if (words := re.findall(WORD, line))]
files = fastmr.word_count(
    sys.argv[2],
    by_file=True,
    records="paragraph",
    pattern=WORD,
    lower=True,
    ngrams=(min(map(len, phrases)), max(map(len, phrases))),
    vocabulary=map(" ".join, phrases),
)
for path, counts in files.items():
    for phrase, n in counts.items():
        print(path, phrase, n, sep="\t")
