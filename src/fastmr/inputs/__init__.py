"""From sources to splits, and from a split to blocks of text."""
