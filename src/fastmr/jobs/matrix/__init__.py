"""Document-term matrices. Tasks make bands of rows, and the caller stacks them."""
