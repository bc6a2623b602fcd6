import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fastmr._kernels.core import simd

UNHURRIED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=120, **UNHURRIED)
settings.register_profile("fuzz", max_examples=10**9, **UNHURRIED)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=simd.levels())
def simd_level(request, monkeypatch):
    monkeypatch.setenv("FASTMR_SIMD", request.param)
    assert simd.level() == request.param


@pytest.fixture
def temp_dir(tmp_path):
    """For a job's temporary files, so that what it leaves can be seen."""
    (tmp_path / "temp").mkdir()
    return Path(tmp_path / "temp")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("FASTMR_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report
