from mmap import mmap
from typing import TypeAlias

# At run time a Buffer is no kind of bytes, but it is used only as any other buffer is.
Data: TypeAlias = bytes | bytearray | memoryview | mmap
