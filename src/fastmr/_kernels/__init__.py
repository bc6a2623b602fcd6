"""Cython kernels. They know bytes and buffers, and nothing of paths, options or processes."""
