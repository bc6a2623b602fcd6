"""The forms in which a result is written."""
