"""Finds the matches of a regular expression that `re` would find, in less time.

`syntax` reads a pattern into a tree. From that, `shortcuts` tells where matches can be, `steps`
makes a graph, and `automaton` fills the kernel's tables. `tokenizer` chooses among them.
"""
