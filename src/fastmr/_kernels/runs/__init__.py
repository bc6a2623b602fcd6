"""Writes, sorts, merges, ranks and searches runs."""
