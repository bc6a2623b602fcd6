"""Names for the plain types that kernels take and give."""

from collections.abc import Callable
lazy from mmap import mmap

lazy from .runs.run import RunWriter

# Anything with the buffer protocol. That includes the kernels' Buffer, which is not listed here
# because Python code only ever reads one as it would read these.
type Data = bytes | bytearray | memoryview | mmap

# An array in Arrow's layout: the name of its type, its length, its buffers and its children.
type Column = tuple[str, int, list[Data], list[Column]]

# Gives the text of a key or a value that a kernel cannot render, and whether it is plain text.
type Describe = Callable[[bytes, bytes | None], tuple[str, bool]]

# Stores a run, which it gets by calling its argument with a writer.
type Spill = Callable[[Callable[[RunWriter], None]], object]
