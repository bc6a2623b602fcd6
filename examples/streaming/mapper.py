#!/usr/bin/env python3
"""fastmr stream -input INPUT -output OUTPUT -mapper ./mapper.py -reducer ./reducer.py"""

import sys

for line in sys.stdin:
    for word in line.split():
        sys.stdout.write(f"{word}\t1\n")
