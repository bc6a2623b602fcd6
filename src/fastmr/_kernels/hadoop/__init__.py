"""Hadoop's partitioners, its key fields, and the lines of Streaming."""
