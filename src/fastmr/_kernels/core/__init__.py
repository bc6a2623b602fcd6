"""Bytes, buffers, UTF-8, the hash table and the vector loops, which all other kernels build on."""
