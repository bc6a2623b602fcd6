"""The N words that the most documents of each year have: top_words_by_year.py TABLE N"""

import sys

import fastmr

years = fastmr.word_count(
    sys.argv[1],
    column="text",
    by="meta.year",
    once_per_record=True,
    tokens="words",
    lower=True,
    stopwords=["all", "day", "the"],
)
for year, counts in years.items():
    print(f"{year}:", *(word for word, _ in counts.most_common(int(sys.argv[2]))))
