"""`word_count` and `field_count`, whose keys are found and counted by kernels."""
