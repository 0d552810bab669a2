"""Inner loops: compiled once, kept on disk, and run on every core."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` should spend its time in NumPy or in compiled code, which let other threads run."""
    items = list(items)
    if min(len(items), cores()) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(cores()) as pool:  # after a failure, `map` cancels what has not begun
        return list(pool.map(work, items))


def cores() -> int:
    return int(os.environ.get("NUMBA_NUM_THREADS") or min(8, os.cpu_count() or 1))
