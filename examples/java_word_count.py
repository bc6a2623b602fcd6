r"""The Java streams word count by `split("\\W+")`: java_word_count.py BOOK"""

import sys

import fastmr

for word, count in fastmr.word_count(sys.argv[1], tokens="ascii").most_common(10):
    print(word, count)
