"""The two ways to take a native operation to its end: blocking a thread, or on an event loop."""

from __future__ import annotations

import asyncio
import inspect
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from ._native import Watcher

if TYPE_CHECKING:
    from ._native import Operation

T = TypeVar("T")
Listener = Callable[[Any], object] | None

_LONGEST_TURN = 0.002
_PUBLISHES_AT_ONCE = 2048


def advance(operation: Operation[T], listener: Listener) -> None:
    """Python handles signals between the steps. After an exception the operation can go on."""
    while not operation.block():
        if listener and (event := operation.take_event()) is not None:
            listener(event)


def finish(operation: Operation[T], listener: Listener = None) -> T:
    try:
        advance(operation, listener)
    except BaseException:
        operation.cancel()
        raise
    return operation.result()


async def finish_on_thread(operation: Operation[T]) -> T:
    """For connecting, when there is no connection yet to watch."""
    given_up = threading.Event()

    def run() -> T:
        while not operation.block():
            if given_up.is_set():
                operation.cancel()
        return operation.result()

    try:
        return await asyncio.to_thread(run)
    finally:
        given_up.set()


class LoopDriver:
    """Runs one client's operations on one event loop. However many wait, they share one thread."""

    def __init__(self) -> None:
        self._watcher = Watcher()
        self._waiting: dict[int, asyncio.Future[None]] = {}
        self.publishes = asyncio.Semaphore(_PUBLISHES_AT_ONCE)
        """Each waiting operation holds a stack, and more of them would publish no faster."""

    async def advance(self, operation: Operation[T], listener: Listener) -> None:
        # The task itself takes each step, so a cancellation never falls between a result and its receiver.
        while not operation.poll(self._watcher):
            if (event := operation.take_event()) is None:
                await self._until_due(operation.token)
            elif listener and inspect.isawaitable(outcome := listener(event)):
                await outcome

    async def finish(self, operation: Operation[T], listener: Listener = None) -> T:
        try:
            await self.advance(operation, listener)
        except BaseException:
            operation.cancel()
            raise
        return operation.result()

    async def _until_due(self, token: int) -> None:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.add_reader(self._watcher.fileno(), self._wake)
        due = self._waiting[token] = loop.create_future()
        try:
            await due
        finally:
            del self._waiting[token]
            if not self._waiting:
                loop.remove_reader(self._watcher.fileno())

    def _wake(self) -> None:
        for token in self._watcher.take_due():
            if (due := self._waiting.get(token)) and not due.done():
                due.set_result(None)


class Turn:
    """Lets other tasks run beside a loop whose awaits never have to wait."""

    def __init__(self) -> None:
        self._ends = 0.0

    def is_over(self) -> bool:
        return time.monotonic() > self._ends

    async def give_way(self) -> None:
        await asyncio.sleep(0)
        self._ends = time.monotonic() + _LONGEST_TURN
