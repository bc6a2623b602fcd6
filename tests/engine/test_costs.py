import pytest

from fastmr.engine.costs import Runner, choose_runner

MB = 1 << 20
USUAL = {
    "n_tasks": 2,
    "may_use_workers": True,
    "needs_workers": False,
    "has_user_code": False,
    "has_workers": False,
    "has_threads": False,
}


@pytest.mark.parametrize(
    ("work", "unusual", "expected"),
    [
        (10 * MB, {}, Runner.CALLER),
        (20 * MB, {}, Runner.FORKED),
        (10 * MB, {"has_workers": True}, Runner.FORKED),
        (MB // 2, {"has_threads": True}, Runner.CALLER),
        (100 * MB, {"has_threads": True}, Runner.THREADS),
        (100 * MB, {"has_threads": True, "n_tasks": 1}, Runner.CALLER),
        (200 * MB, {"has_threads": True}, Runner.FRESH),
        (0, {"needs_workers": True}, Runner.FORKED),
        (0, {"needs_workers": True, "has_threads": True}, Runner.FRESH),
        (0, {"has_user_code": True}, Runner.FRESH),
        (999 * MB, {"may_use_workers": False, "has_user_code": True}, Runner.CALLER),
        (100 * MB, {"may_use_workers": False, "has_threads": True}, Runner.CALLER),
    ],
)
def test_the_choice_of_runner(work, unusual, expected):
    assert choose_runner(work, **USUAL | unusual) is expected
