"""Keeps a device at work while the host reads its last result and builds its next input."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def one_ahead(run: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`, but `run` works on the next item, in a thread, while the caller has this result.

    JAX's own dispatch would not do: on a GPU, a program with a loop holds its caller to the end.
    """
    pool = ThreadPoolExecutor(1, "simplax-device")
    running: collections.deque[Future[Result]] = collections.deque()
    try:
        for item in items:
            running.append(pool.submit(run, item))
            if len(running) > 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
