"""A screener: a function from a message to the tags that it should get."""

from __future__ import annotations

import inspect
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ._native import Agent, Message
from ._serving import Worker, call_from_loop

Tags = Iterable[str]

_log = logging.getLogger("sealbus")


class Screener(Worker):
    def __init__(self, agent: Agent, pattern: str, classify: Callable[[Message], Any]) -> None:
        self._classify = classify
        self.operation = agent.screen(pattern)

    @contextmanager
    def _reporting_failure(self, message: Message) -> Iterator[None]:
        try:
            yield
        except Exception:
            _log.warning("message %s has no verdict", message.id, exc_info=True)
            self.operation.answer(b"", True, "")

    def _answer(self, tags: Tags) -> None:
        # None is refused too: a branch that forgets to return must not pass a message.
        if isinstance(tags, str):
            raise TypeError("a screener returns a list of tags, not one string")
        self.operation.answer(json.dumps(list(tags)).encode(), False, "")

    def _run(self, message: Message) -> None:
        with self._reporting_failure(message):
            self._answer(self._classify(message))

    async def _run_async(self, message: Message) -> None:
        with self._reporting_failure(message):
            is_async = inspect.iscoroutinefunction(self._classify)
            self._answer(await call_from_loop(self._classify, message, is_async))
