"""`load`: saved counts are a source like any other, and go through the same shuffle."""
