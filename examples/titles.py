"""How many of Wikipedia's titles end in a word: titles.py INDEX WORD"""

import sys

import fastmr

print(fastmr.field_count(sys.argv[1], "3-", sep=":", suffix=sys.argv[2]).total())
