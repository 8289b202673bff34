"""The asyncio API."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self, Unpack

from . import _native, _screening, _serving
from ._client import Client, close_quietly
from ._driving import LoopDriver, Turn, finish_on_thread
from ._errors import Error, TimedOut
from ._native import Command, Hold, Message, PendingReceipt, Receipt, Ref, ToolOffer
from ._options import (
    Arguments,
    Payload,
    SendOptions,
    SessionOptions,
    SubscribeOptions,
    to_json,
)
from ._subscription import AsyncSubscription


class AsyncClient:
    """`Client`'s methods as coroutines, over the same connection.

    Cancelling one ends its wait. What it has sent stays sent.
    """

    def __init__(self, client: Client) -> None:
        self.blocking = client
        self.name = client.name
        self._agent = client._agent
        self._drivers: dict[asyncio.AbstractEventLoop, LoopDriver] = {}
        self._turn = Turn()

    @classmethod
    async def connect(
        cls, key_file: str | os.PathLike[str], *, address: str = "", patience: float = 2
    ) -> Self:
        agent = await finish_on_thread(_native.connect(os.fsencode(key_file), address, patience))
        return cls(Client.__new__(Client)._adopt(agent))

    async def publish(self, topic: str, payload: Payload, **options: Unpack[SendOptions]) -> Receipt:
        driver = self._driver()
        async with driver.publishes:
            return await driver.finish(self._agent.publish(topic, payload, options))

    async def enqueue(self, topic: str, payload: Payload, **options: Unpack[SendOptions]) -> PendingReceipt:
        if self._turn.is_over():
            await self._turn.give_way()
        if pending := self._agent.try_enqueue(topic, payload, options):
            return pending
        return await self._driver().finish(self._agent.enqueue(topic, payload, options))

    async def receipt(self, pending: PendingReceipt, timeout: float = 30) -> Receipt:
        if receipt := pending.poll():
            return receipt
        return await self._driver().finish(self._agent.receipt(pending, timeout))

    async def flush(self, timeout: float = 30) -> None:
        await self._driver().finish(self._agent.flush(timeout))

    async def subscribe(self, pattern: str, **options: Unpack[SubscribeOptions]) -> AsyncSubscription:
        return AsyncSubscription(
            await self._driver().finish(self._agent.subscribe(pattern, **options)), self._driver
        )

    async def request(self, topic: str, payload: Payload, **options: Unpack[SendOptions]) -> Message:
        return await self._driver().finish(self._agent.request(topic, payload, options))

    async def reply(self, request: Ref, payload: Payload, **options: Unpack[SendOptions]) -> Receipt:
        return await self._driver().finish(self._agent.reply(request, payload, options))

    async def call(
        self,
        tool: str,
        arguments: Arguments | None = None,
        *,
        on_hold: Callable[[TimedOut], object] | None = None,
        **options: Unpack[SendOptions],
    ) -> Message:
        """`on_hold` may be an async function."""
        return await self._driver().finish(self._agent.call(tool, to_json(arguments), options), on_hold)

    async def collect(self, command: int, timeout: float = 30) -> Message:
        return await self._driver().finish(self._agent.collect(command, timeout))

    async def withdraw(self, command: int) -> None:
        await self._driver().finish(self._agent.withdraw(command))

    async def tools(self, *, session: int | None = None, scope: str = "") -> list[ToolOffer]:
        return await self._driver().finish(self._agent.tools(session, scope))

    async def screen(
        self, pattern: str, classify: Callable[[Message], _screening.Tags | Awaitable[_screening.Tags]]
    ) -> None:
        """Screens until it is cancelled or the client closes. A plain function runs on a thread."""
        await _screening.Screener(self._agent, pattern, classify).serve_async(self._driver())

    async def serve(self, *tools: Callable[..., Any], workers: int = 1) -> None:
        """Runs up to `workers` commands of each tool at once, until it is cancelled or the client closes.

        A function that is not async runs on a thread.
        """
        await _serving.as_tasks(_serving.executors_of(self._agent, tools, workers), self._driver())

    @asynccontextmanager
    async def serving(self, *tools: Callable[..., Any], workers: int = 1) -> AsyncIterator[None]:
        """Serves the tools for the length of an `async with` block."""
        executors = _serving.executors_of(self._agent, tools, workers)
        for trial in _serving.trials(self._agent, executors):
            await self._driver().finish(trial)
        task = asyncio.create_task(_serving.as_tasks(executors, self._driver()))
        try:
            yield
        finally:
            for executor in executors:
                executor.operation.wind_down()
            await task

    async def may_follow(self, command: Command, url: str) -> bool:
        return await self._driver().finish(self._agent.may_follow(command, url))

    async def open_session(self, **options: Unpack[SessionOptions]) -> int:
        return await self._driver().finish(self._agent.open_session(**options))

    async def close_session(self, session: int) -> None:
        await self._driver().finish(self._agent.close_session(session))

    @asynccontextmanager
    async def session(self, **options: Unpack[SessionOptions]) -> AsyncIterator[int]:
        session = await self.open_session(**options)
        try:
            yield session
        except BaseException:
            with suppress(Error):
                await self.close_session(session)
            raise
        await self.close_session(session)

    async def holds(self) -> list[Hold]:
        return await self._driver().finish(self._agent.holds())

    async def approve(self, command: Ref) -> None:
        await self._driver().finish(self._agent.approve(command))

    async def reject(self, command: Ref) -> None:
        await self._driver().finish(self._agent.reject(command))

    async def on_reset(self, forget: Callable[[], object]) -> None:
        """`forget` runs on this event loop, and may be an async function."""
        loop = asyncio.get_running_loop()

        async def on_loop() -> None:
            if inspect.isawaitable(outcome := forget()):
                await outcome

        def from_thread() -> None:
            asyncio.run_coroutine_threadsafe(on_loop(), loop).result()

        await asyncio.to_thread(self.blocking.on_reset, from_thread)

    async def lookup(self, id: int) -> Ref:
        return await self._driver().finish(self._agent.lookup(id))

    async def control(self, verb: str, arguments: Arguments | None = None, timeout: float = 30) -> Any:
        return json.loads(await self._driver().finish(self._agent.control(verb, to_json(arguments), timeout)))

    async def close(self, timeout: float = 30) -> None:
        try:
            await self.flush(timeout)
        except Error:
            # It would only say the same again.
            with suppress(Error):
                await asyncio.to_thread(self.blocking.close, 0)
            raise
        await asyncio.to_thread(self.blocking.close, 0)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await (self.close() if kind is None else asyncio.to_thread(close_quietly, self.blocking))

    def _driver(self) -> LoopDriver:
        loop = asyncio.get_running_loop()
        if (driver := self._drivers.get(loop)) is None:
            for earlier in list(self._drivers):
                if earlier.is_closed():
                    self._drivers.pop(earlier, None)
            driver = self._drivers[loop] = LoopDriver()
        return driver
