"""Messages on the topics that match a pattern.

A message is acknowledged when the next is asked for, or by a close that no exception caused. It leaves
`_unread` by a subscript and a `del`, since Python may raise KeyboardInterrupt after any call.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Self

from ._driving import LoopDriver, Turn, finish
from ._native import Message, Reader, Ref


class _Settling:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._unread = reader.unread

    def ack(self, message: Ref) -> None:
        """For `manual_ack`."""
        self._reader.ack(message)

    def retry(self, message: Ref) -> None:
        """Has the message delivered again. After the policy's `max_deliveries` it is a dead letter."""
        self._reader.retry(message)


class Subscription(_Settling):
    """Use it in `with`, and iterate over it. Threads that share one should set `manual_ack`."""

    def next(self, timeout: float | None = None) -> Message | None:
        """Waits for a message. None at the timeout, at the `limit`, and once closed."""
        unread = self._unread
        if not unread:
            self._reader.poll()
        # Another thread may take what this one's wait has brought.
        while not unread:
            if not finish(self._reader.wait(timeout)):
                return None
        message = unread[0]
        del unread[0]
        return message

    def close(self) -> None:
        """Acknowledges the message in hand, gives back what was not read, and ends any loop over it."""
        finish(self._reader.close(True))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Message:
        if (message := self.next()) is None:
            raise StopIteration
        return message

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        finish(self._reader.close(kind is None))


class AsyncSubscription(_Settling):
    """Use it in `async with`, and iterate over it. Tasks that share one should set `manual_ack`."""

    def __init__(self, reader: Reader, driver: Callable[[], LoopDriver]) -> None:
        super().__init__(reader)
        self._driver = driver
        self._turn = Turn()

    async def next(self, timeout: float | None = None) -> Message | None:
        """As `Subscription.next`. Cancelling it takes no message."""
        if self._turn.is_over():
            await self._turn.give_way()
        unread = self._unread
        if not unread:
            self._reader.poll()
        while not unread:
            if not await self._driver().finish(self._reader.wait(timeout)):
                return None
        message = unread[0]
        del unread[0]
        return message

    async def close(self) -> None:
        await self._driver().finish(self._reader.close(True))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        if (message := await self.next()) is None:
            raise StopAsyncIteration
        return message

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._driver().finish(self._reader.close(kind is None))
