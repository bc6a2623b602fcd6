"""Reads JSON Lines, CSV, TSV and Parquet."""
