"""Finds the matches of a regular expression that `re` would find, in less time.

`spelling` prepares a pattern, and `syntax` reads it into a tree. From that, `shortcuts` tells where
matches can be, `steps` makes a graph, and `automaton` and `one_pass` fill the kernel's tables.
"""
