"""What jobs return, and the forms in which it is written."""
