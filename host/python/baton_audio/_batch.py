"""Does the same work on many clips, on several threads."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import TypeVar

Result = TypeVar("Result")
Check = Callable[[], None]


def cores() -> int:
    """Count the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def each(count: int, jobs: int, work: Callable[[int, Check], Result]) -> list[Result]:
    """Give `work` each index, and a check that raises once the rest is no longer wanted.

    No thread outlives the call, so a later fork finds none.
    """
    results: dict[int, Result] = {}
    indices, has_ended = iter(range(count)), threading.Event()

    def check() -> None:
        if has_ended.is_set():
            raise CancelledError

    def drain() -> None:
        for index in indices:
            check()
            try:
                results[index] = work(index, check)
            except Exception as error:
                error.add_note(f"in clip {index} of the batch")
                raise

    if min(jobs, count) <= 1:
        drain()
    else:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for worker in as_completed([pool.submit(drain) for _ in range(min(jobs, count))]):
                    worker.result()
            finally:
                has_ended.set()
    return [results[index] for index in range(count)]
