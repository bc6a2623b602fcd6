"""Counts keys in a table, and deals those that do not fit into buckets."""
