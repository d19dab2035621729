"""Threads for work that leaves Python's lock, as numpy's and Arrow's does."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

lazy import joblib


@cache
def cores() -> int:
    """Within the process's affinity and its container's quota, which `os.cpu_count` ignores."""
    return joblib.cpu_count()


def in_parallel[A, B](function: Callable[[A], B], items: Iterable[A]) -> list[B]:
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, items))
