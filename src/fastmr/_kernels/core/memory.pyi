from mmap import mmap
from typing import TypeAlias

# Anything with the buffer protocol. That includes the kernels' Buffer, which is not listed here
# because Python code only ever reads one as it would read these.
Data: TypeAlias = bytes | bytearray | memoryview | mmap

def keep_spare_pages(n_bytes: int) -> None: ...
