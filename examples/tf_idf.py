"""The N words that best set each document apart: tf_idf.py TABLE COLUMN N"""

import sys

from sklearn.feature_extraction.text import TfidfTransformer

import fastmr

path, column, n = sys.argv[1], sys.argv[2], int(sys.argv[3])

counts, terms = fastmr.term_matrix(path, column=column, tokens="words", lower=True)
for number, row in enumerate(TfidfTransformer().fit_transform(counts)):
    best = row.indices[(-row.data).argsort(kind="stable")[:n]]
    print(number, *(terms[index] for index in best))
