"""Hadoop's grep, which prints each match after its count: grep.py INPUT REGEX"""

import sys

import fastmr

for match, count in fastmr.word_count(sys.argv[1], pattern=sys.argv[2]).most_common():
    print(count, match, sep="\t")
