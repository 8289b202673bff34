"""The blocking API."""

from __future__ import annotations

import atexit
import inspect
import json
import logging
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, Unpack

from . import _native, _resetting, _screening, _serving
from ._driving import finish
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
from ._subscription import Subscription

_open_clients: weakref.WeakSet[Client] = weakref.WeakSet()


class Client:
    """One agent's connection to the bus. It reconnects, resends and follows a rotated key file by itself.

    Any thread may use it. `address` replaces the key file's, and `patience` is how many seconds to wait for a
    broker to appear.
    """

    def __init__(self, key_file: str | os.PathLike[str], *, address: str = "", patience: float = 2) -> None:
        self._adopt(finish(_native.connect(os.fsencode(key_file), address, patience)))

    def _adopt(self, agent: _native.Agent) -> Self:
        self._agent = agent
        self.name = agent.name
        self._drop_reset_hook: Callable[[], object] = lambda: None
        _open_clients.add(self)
        return self

    def publish(self, topic: str, payload: Payload, **options: Unpack[SendOptions]) -> Receipt:
        """Returns once the message is on the broker's disk."""
        return finish(self._agent.publish(topic, payload, options))

    def enqueue(self, topic: str, payload: Payload, **options: Unpack[SendOptions]) -> PendingReceipt:
        """Publishes without waiting, unless megabytes are under way. Messages keep their order."""
        return self._agent.try_enqueue(topic, payload, options) or finish(
            self._agent.enqueue(topic, payload, options)
        )

    def receipt(self, pending: PendingReceipt, timeout: float = 30) -> Receipt:
        """Waits for the receipt of a message that this client enqueued, or raises its denial."""
        return pending.poll() or finish(self._agent.receipt(pending, timeout))

    def flush(self, timeout: float = 30) -> None:
        """Waits for all enqueued messages, then raises the first denial that nobody has seen."""
        finish(self._agent.flush(timeout))

    def subscribe(self, pattern: str, **options: Unpack[SubscribeOptions]) -> Subscription:
        """Returns once the broker has the subscription."""
        return Subscription(finish(self._agent.subscribe(pattern, **options)))

    def request(self, topic: str, payload: Payload, **options: Unpack[SendOptions]) -> Message:
        """Publishes and waits for the first private reply. Raises `no_responders` if nobody listens."""
        return finish(self._agent.request(topic, payload, options))

    def reply(self, request: Ref, payload: Payload, **options: Unpack[SendOptions]) -> Receipt:
        """Answers a request in its session, with it as the first parent."""
        return finish(self._agent.reply(request, payload, options))

    def call(
        self,
        tool: str,
        arguments: Arguments | None = None,
        *,
        on_hold: Callable[[TimedOut], object] | None = None,
        **options: Unpack[SendOptions],
    ) -> Message:
        """Calls a tool and waits for its result, which may be `failed`.

        A message among the arguments is passed by reference. `on_hold` is told if the command has to wait for
        a person.
        """
        return finish(self._agent.call(tool, to_json(arguments), options), on_hold)

    def collect(self, command: int, timeout: float = 30) -> Message:
        """Waits again for an earlier command's result, by the `id` of its `TimedOut`."""
        return finish(self._agent.collect(command, timeout))

    def withdraw(self, command: int) -> None:
        """Takes back a command that is held or queued. Raises `not_held` if it is too late."""
        finish(self._agent.withdraw(command))

    def tools(self, *, session: int | None = None, scope: str = "") -> list[ToolOffer]:
        """The tools that this agent's role is granted, narrowed by a session or a scope."""
        return finish(self._agent.tools(session, scope))

    def screen(self, pattern: str, classify: Callable[[Message], _screening.Tags]) -> None:
        """Adds the tags that `classify` returns to each screened message, until Ctrl-C or `close`."""
        if inspect.iscoroutinefunction(classify):
            raise TypeError("an async function must screen with an AsyncClient")
        _screening.Screener(self._agent, pattern, classify).serve()

    def serve(self, *tools: Callable[..., Any], workers: int = 1) -> None:
        """Runs the tools' commands until Ctrl-C or `close`.

        A single tool with one worker runs on this thread. Otherwise each tool gets `workers` threads.
        """
        executors = self._executors(tools, workers)
        if len(executors) == 1:
            executors[0].serve()
            return
        with _serving.on_threads(executors) as until_one_ends:
            until_one_ends()

    @contextmanager
    def serving(self, *tools: Callable[..., Any], workers: int = 1) -> Iterator[None]:
        """Serves the tools on threads for the length of a `with` block."""
        with _serving.on_threads(self._executors(tools, workers)):
            yield

    def may_follow(self, command: Command, url: str) -> bool:
        """For an executor: may this command follow a redirect to `url`? The broker records its answer."""
        return finish(self._agent.may_follow(command, url))

    def open_session(self, **options: Unpack[SessionOptions]) -> int:
        return finish(self._agent.open_session(**options))

    def close_session(self, session: int) -> None:
        finish(self._agent.close_session(session))

    @contextmanager
    def session(self, **options: Unpack[SessionOptions]) -> Iterator[int]:
        """A session for the length of a `with` block. Pass it to each call as `session`."""
        session = self.open_session(**options)
        try:
            yield session
        except BaseException:
            # A failure to close would hide this one, and the session expires anyway.
            with suppress(Error):
                self.close_session(session)
            raise
        self.close_session(session)

    def holds(self) -> list[Hold]:
        """The commands that this agent may approve. Reading them exposes it to their taint."""
        return finish(self._agent.holds())

    def approve(self, command: Ref) -> None:
        finish(self._agent.approve(command))

    def reject(self, command: Ref) -> None:
        finish(self._agent.reject(command))

    def on_reset(self, forget: Callable[[], object]) -> None:
        """After a recall, `forget` is called on a thread to reset the model's context.

        The agent's taint is cleared once it returns, and stays if it raises.
        """
        relay = _resetting.relay_to(forget)
        self._drop_reset_hook()
        self._drop_reset_hook = weakref.finalize(self, relay.close)
        finish(self._agent.on_reset(relay))

    def lookup(self, id: int) -> Ref:
        """Turns the id of something that this agent sent or was handed into a Ref."""
        return finish(self._agent.lookup(id))

    def control(self, verb: str, arguments: Arguments | None = None, timeout: float = 30) -> Any:
        """Sends a signed request to the broker itself. docs/protocol.md lists the verbs."""
        return json.loads(finish(self._agent.control(verb, to_json(arguments), timeout)))

    def close(self, timeout: float = 30) -> None:
        """Flushes and disconnects, even if the flush raises. It ends this client's loops and `serve`."""
        _open_clients.discard(self)
        self._drop_reset_hook()
        finish(self._agent.close(timeout))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            close_quietly(self)

    def _executors(self, tools: tuple[Callable[..., Any], ...], workers: int) -> list[_serving.Executor]:
        executors = _serving.executors_of(self._agent, tools, workers)
        if any(each.tool.is_async for each in executors):
            raise TypeError("an async function must be served by an AsyncClient")
        for trial in _serving.trials(self._agent, executors):
            finish(trial)
        return executors


def close_quietly(client: Client) -> None:
    """For when an exception would hide another, or has nobody to catch it."""
    try:
        client.close(timeout=3)
    except Error as error:
        logging.getLogger("sealbus").warning("%s closed with a message unconfirmed: %s", client.name, error)


@atexit.register
def _close_all() -> None:
    for client in list(_open_clients):
        close_quietly(client)
