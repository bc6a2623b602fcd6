"""Divides text into records: lines, paragraphs, rows of JSON and CSV, and their cells."""
