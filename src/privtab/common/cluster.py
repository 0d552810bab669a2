"""Reach a Dask scheduler, and run work on it or on this machine's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from privtab.common.compiled import cores
from privtab.common.errors import PrivtabError
from privtab.common.extras import require

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Result = TypeVar("Result")


def dask_client(address: str) -> "Client":
    require("cluster")
    from distributed import Client

    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PrivtabError(f"No Dask scheduler answers at {address} ({error}).") from None


def in_turn(
    work: Callable[[Item], Result], items: Iterable[Item], scheduler: str | None = None
) -> Iterator[Result]:
    """The results in order. Few are made ahead, so that they never fill the memory."""
    with ExitStack() as stack:
        if scheduler:
            client = stack.enter_context(dask_client(scheduler))
            if not (threads := sum(client.nthreads().values())):
                raise PrivtabError(f"The Dask scheduler at {scheduler} has no workers.")
            pool: Executor = client.get_executor(pure=False)
        else:
            pool = stack.enter_context(ThreadPoolExecutor(threads := cores()))
        ahead = deque[Future[Result]]()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
