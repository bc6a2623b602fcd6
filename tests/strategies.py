"""What the property tests draw from."""

import pytest
from helpers import write
from hypothesis import strategies as st

from fastmr._kernels.core import simd

ATOMS = [
    *"aaabAB_1  \t\n\n\r\f\v\0,:'’\"\\.=éÉΣσİ\u0301\xa0\u3000上海😀\ufeff\u200c\u200d\xad",
    "\r\n", "ab", "ing", "x" * 11, "y" * 23, "ж" * 12, " " * 60, "::", '""',
    "\\\\", '\\"', ' "', '",',
]  # fmt: skip
BAD_BYTES = [
    b"\xff",
    b"\x80",
    b"\xc2",
    b"\xe0\x80",
    b"\xe4\xb8",
    b"\xed\xa0\x80",
    b"\xf4\x90\x80\x80",
]
texts = st.lists(st.sampled_from(ATOMS), max_size=120).map("".join)
fragments = texts.map(str.encode) | st.sampled_from(BAD_BYTES) | st.binary(max_size=3)
short = st.lists(st.sampled_from(ATOMS), min_size=1, max_size=2).map("".join)
lengths = st.sampled_from([1, 1, 2, 3, (1, 2), (1, 3), (2, 4)])

in_caller = st.fixed_dictionaries({"workers": st.just(0), "chunk_size": st.integers(1, 300)})
in_workers = st.fixed_dictionaries({"workers": st.integers(1, 3), "chunk_size": st.integers(1, 99)})
levels = st.sampled_from(simd.levels())


def run(job, level, contents, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTMR_SIMD", level)
        return job(write("input.txt", contents), *arguments, **options)
