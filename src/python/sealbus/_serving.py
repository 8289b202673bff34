"""Executors, on threads or as tasks.

An interrupted executor first winds down: a command that is on its way counts as dispatched, so dropping it
would leave its caller with `outcome_unknown`. A second interruption ends it at once.
"""

from __future__ import annotations

import asyncio
import inspect
import logging
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ._driving import LoopDriver, advance, finish
from ._native import Agent, Command
from ._tools import Tool, to_outcome

if TYPE_CHECKING:
    from ._native import Operation

_log = logging.getLogger("sealbus")


async def call_from_loop(function: Callable[[Any], Any], argument: object, is_async: bool) -> Any:
    """Runs a user's function: on a thread, unless it is async."""
    try:
        result = function(argument) if is_async else await asyncio.to_thread(function, argument)
        return await result if inspect.isawaitable(result) else result
    except asyncio.CancelledError as error:
        # Unless the worker itself was cancelled, this is one call's failure and the worker goes on.
        if (task := asyncio.current_task()) and not task.cancelling():
            raise RuntimeError("something that it awaited was cancelled") from error
        raise


class Worker(ABC):
    """Answers what an operation tells it, one thing at a time."""

    operation: Operation[None]

    @abstractmethod
    def _run(self, told: Any, /) -> None: ...

    @abstractmethod
    async def _run_async(self, told: Any, /) -> None: ...

    def serve(self) -> None:
        try:
            advance(self.operation, self._run)
        except BaseException:
            self.operation.wind_down()
            finish(self.operation, self._run)
            raise
        self.operation.result()

    async def serve_async(self, driver: LoopDriver) -> None:
        try:
            await driver.advance(self.operation, self._run_async)
        except asyncio.CancelledError:
            self.operation.wind_down()
            await driver.finish(self.operation, self._run_async)
            raise
        finally:
            self.operation.cancel()
        self.operation.result()


class Executor(Worker):
    """Runs one tool's commands, one at a time."""

    def __init__(self, agent: Agent, tool: Tool[..., Any]) -> None:
        self.tool = tool
        self.operation = agent.serve(tool.name)

    @contextmanager
    def _reporting_failure(self, command: Command) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            _log.info("%s failed for command %s", self.tool.name, command.id, exc_info=True)
            self.operation.answer(f"{type(error).__name__}: {error}".encode(errors="replace"), True, "")

    def _run(self, command: Command) -> None:
        with self._reporting_failure(command):
            self.operation.answer(*to_outcome(self.tool.run(command)))

    async def _run_async(self, command: Command) -> None:
        with self._reporting_failure(command):
            result = await call_from_loop(self.tool.run, command, self.tool.is_async)
            self.operation.answer(*to_outcome(result))


def executors_of(agent: Agent, tools: Sequence[Callable[..., Any]], workers: int) -> list[Executor]:
    if not tools or workers < 1:
        raise ValueError("serving takes at least one tool and one worker")
    named = [each if isinstance(each, Tool) else Tool(each) for each in tools]
    return [Executor(agent, each) for each in named for _ in range(workers)]


def trials(agent: Agent, executors: Sequence[Executor]) -> Iterator[Operation[None]]:
    """Operations that take no command, and raise now what would later end an executor in the background."""
    for name in {each.tool.name for each in executors}:
        trial = agent.serve(name)
        trial.wind_down()
        yield trial


@contextmanager
def on_threads(executors: Sequence[Executor]) -> Iterator[Callable[[], None]]:
    """Yields a function that waits until one of them ends. Leaving raises the first one's error."""
    errors: list[BaseException] = []
    ended: queue.SimpleQueue[None] = queue.SimpleQueue()

    def serve(executor: Executor) -> None:
        try:
            executor.serve()
        except BaseException as error:
            errors.append(error)
        ended.put(None)

    threads = [
        threading.Thread(target=serve, args=[each], name=each.tool.name, daemon=True) for each in executors
    ]
    for thread in threads:
        thread.start()
    try:
        yield ended.get
    finally:
        for executor in executors:
            executor.operation.wind_down()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]


async def as_tasks(executors: Sequence[Executor], driver: LoopDriver) -> None:
    """Unlike a TaskGroup, it raises the first error as it is."""
    tasks = [asyncio.create_task(each.serve_async(driver)) for each in executors]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
    finally:
        for task in tasks:
            # When the loop shuts down it has cancelled them too, and twice would mean at once.
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in ended:
        task.result()
