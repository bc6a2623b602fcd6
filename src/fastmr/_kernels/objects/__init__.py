"""Encodes Python keys and values, and drives mappers and reducers."""
