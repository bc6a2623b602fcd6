"""Hadoop's word count by `split(" ")`, with its part files: hadoop_word_count.py INPUT OUTPUT"""

import sys

import fastmr

fastmr.word_count(sys.argv[1], tokens="single-space").save_parts(sys.argv[2])
