"""Waits for the engine's answers without blocking an event loop, green threads or signals.

A queue lives only while somebody waits on it. Freeing it gives back the grants that come later.
"""
import asyncio
import itertools
import selectors
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from . import _native

Answer = tuple[int, str, str, bytes, int, int]
"""The status, record id, owner, JSON body, milliseconds to retry after, and tag."""
Operation = Callable[..., Any]


def wait_for(operation: Operation, *arguments: object) -> Answer:
    queue = _native.new_queue()
    try:
        # gevent and eventlet replace this selector with their own.
        with selectors.DefaultSelector() as selector:
            selector.register(_native.descriptor(queue), selectors.EVENT_READ)
            operation(*arguments, queue, 0)
            while not (answer := _native.take(queue)):
                selector.select()
        return answer
    finally:
        # An exception's traceback would keep it.
        del queue


class LoopQueues:
    """`on_unwanted` is given each answer whose caller has left."""

    def __init__(self, on_unwanted: Callable[[Answer], None]) -> None:
        self._on_unwanted = on_unwanted
        self._of_loop: WeakValueDictionary[object, _LoopQueue] = WeakValueDictionary()

    async def wait_for(self, operation: Operation, *arguments: object) -> Answer:
        loop = asyncio.get_running_loop()
        waiting = self._of_loop.get(loop)
        if not (waiting and waiting.futures):
            waiting = self._of_loop[loop] = _LoopQueue(loop, self._on_unwanted)
        tag, future = next(waiting.tags), loop.create_future()
        waiting.futures[tag] = future
        try:
            operation(*arguments, waiting.queue, tag)
            answer: Answer = await future
            return answer
        except BaseException:
            if future.done() and not future.cancelled():
                self._on_unwanted(future.result())
            raise
        finally:
            del waiting.futures[tag]
            if not waiting.futures:
                loop.remove_reader(_native.descriptor(waiting.queue))
                del waiting.queue


class _LoopQueue:
    def __init__(self, loop: asyncio.AbstractEventLoop,
                 on_unwanted: Callable[[Answer], None]) -> None:
        self.queue, self.tags = _native.new_queue(), itertools.count()
        self._on_unwanted = on_unwanted
        self.futures: dict[int, asyncio.Future[Answer]] = {}
        loop.add_reader(_native.descriptor(self.queue), self._deliver)

    def _deliver(self) -> None:
        while answer := _native.take(self.queue):
            future = self.futures.get(answer[-1])
            if future and not future.done():
                future.set_result(answer)
            else:
                self._on_unwanted(answer)
