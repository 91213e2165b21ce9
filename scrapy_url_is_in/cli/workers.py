"""Map a function over a stream in several processes, in order and in constant memory."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from typing import Any, TypeVar

from scrapy_url_is_in.cli.console import Failure

Task = TypeVar("Task")
Result = TypeVar("Result")

_function: Callable[[Any], Any]


def map_in_order(
    function: Callable[[Task], Result], tasks: Iterable[Task], jobs: int
) -> Iterator[Result]:
    """Unlike ``Pool.imap``, this sends *function* once, and reads only a few tasks ahead."""
    # Not fork, which is unsafe once a remote list's download has started a thread.
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _start_worker, (function,))
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(_work, task))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise Failure("A worker process was killed.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Or the workers of a killed parent would keep its pipes open for ever."""
    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _work(task: Any) -> Any:
    return _function(task)
