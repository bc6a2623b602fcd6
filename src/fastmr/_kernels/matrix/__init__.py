"""Makes the rows and the columns of a document-term matrix."""
