"""Each kind of job turns its options into tasks."""
