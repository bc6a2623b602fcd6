"""Hadoop Streaming: programs in any language, with lines of bytes between them."""
