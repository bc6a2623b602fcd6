"""The memory that a long line takes. It is not with the kernels' tests: sanitizers add to it."""

import subprocess

import pytest
from helpers import linux_only, peak_memory, write


@linux_only
@pytest.mark.parametrize(
    ("unit", "command"),
    [
        ("a b ", "words --ngrams 2"),
        ("a b ", "words --tokens single-space"),
        ("a b ", "words --pattern \\w\\s"),
        ("上海，жж", "words --tokens words"),
        ("上海", "words --tokens chars --ngrams 2"),
        ("上海市的人，", "words --pattern \\w+"),
        ("a b ", "fields -f 1,3"),
        ("a,b,", "fields -f 2 --sep ,"),
    ],
)
def test_a_long_line_costs_at_most_three_times_its_size(unit, command):
    line_mib = 24
    path = write("a.txt", unit * ((line_mib << 20) // len(unit.encode())))
    assert peak_memory(*command.split(), path, stdout=subprocess.DEVNULL) < 3 * line_mib
