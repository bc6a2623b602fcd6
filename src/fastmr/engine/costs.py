"""What work costs, and so where it should run.

Work is measured in *plain bytes*. One is the time that counting the words in one byte of text takes
on one core, which is about a nanosecond.
"""

from enum import Enum, auto

# Plain bytes for each byte of input.
PLAIN = 1
LOAD = 2
DECODING = 3  # a factor, for text in another encoding or in a column
MATRIX = 4  # a factor, for a row of counts from each record
AUTOMATON = 4
PATTERN_IN_RE = 20
JIEBA = 50
USER_TOKENIZER = 500
USER_CODE = 2000  # a guess on the slow side, so that even a small input is shared out

# Plain bytes for each byte of runs.
MERGE = 2
RENDER = 3
RANK = 4
TOTAL_BUCKETS = 4
PYTHON_OBJECTS = 20  # decoding them, as named reducers and Arrow need

# Plain bytes that the caller gets through in the time that it takes to set these to work.
THREADS = 1 << 20
RUNNING_WORKERS = 3 << 20
FORKED_WORKERS = 12 << 20
FRESH_WORKERS = 128 << 20

# Plain bytes that are worth a task of their own.
THREAD_TASK = 4 << 20
WORKER_TASK = 12 << 20
CLUSTER_TASK = 16 << 20


class Runner(Enum):
    CALLER = auto()
    THREADS = auto()  # of the caller; the kernels release the GIL
    FORKED = auto()
    FRESH = auto()  # new interpreters


def choose_runner(
    work: float,
    *,
    n_tasks: int,
    may_use_workers: bool,
    needs_workers: bool,
    has_user_code: bool,
    has_workers: bool,
    has_threads: bool,
) -> Runner:
    """Choose where tasks run that come to `work` plain bytes.

    User code needs a clean slate, so it is never forked. Nor is a caller that has threads, since
    they may hold locks. One that has none is given none, so that it can still fork later.
    """
    if not may_use_workers:
        return Runner.CALLER
    start_up = RUNNING_WORKERS if has_workers else FRESH_WORKERS if has_threads else FORKED_WORKERS
    if needs_workers or has_user_code or work > start_up:
        return Runner.FRESH if has_user_code or has_threads else Runner.FORKED
    return Runner.THREADS if has_threads and n_tasks > 1 and work >= THREADS else Runner.CALLER
