"""Renders results as text, and parses tables and saved counts."""
