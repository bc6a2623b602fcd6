"""Jobs whose mappers and reducers are the user's own Python."""
