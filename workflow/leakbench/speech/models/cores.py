"""Sharing cores between utterances."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_each_core(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map in order, with one single-threaded worker for each of torch's threads.

    That is faster than splitting each product between cores, and makes a result independent of
    the number of cores. Few items are in flight, so memory stays flat.
    """
    cores = torch.get_num_threads()
    pending: deque[Future[Result]] = deque()
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * cores:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        torch.set_num_threads(cores)
