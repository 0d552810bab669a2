"""Inner loops: compiled once, kept on disk, and run on every core."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def compiled(function: Function) -> Function:
    """numba takes half a second to start, so it is loaded at the first call."""
    return cast(Function, update_wrapper(_Lazy(function), function))


class _Lazy:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _compiled(self) -> Any:
        import numba

        return numba.njit(cache=True, nogil=True, error_model="numpy")(self._function)

    @property
    def _numba_type_(self) -> Any:
        """By this, other compiled functions can call it."""
        return self._compiled._numba_type_

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._compiled(*arguments, **named)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` should spend its time in NumPy or in compiled code, which let other threads run."""
    items = list(items)
    if min(len(items), cores()) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(cores()) as pool:  # after a failure, `map` cancels what has not begun
        return list(pool.map(work, items))


def cores() -> int:
    return int(os.environ.get("NUMBA_NUM_THREADS") or min(8, os.cpu_count() or 1))
