"""Runs a client's reset hook on a thread of its own."""

from __future__ import annotations

import inspect
import logging
import threading
from collections.abc import Callable

from ._native import ResetRelay


def relay_to(forget: Callable[[], object]) -> ResetRelay:
    """The thread ends when the relay is closed."""
    if inspect.iscoroutinefunction(forget):
        raise TypeError("an async reset hook needs an AsyncClient")
    relay = ResetRelay()
    threading.Thread(target=_answer, args=(relay, forget), name="sealbus-reset", daemon=True).start()
    return relay


def _answer(relay: ResetRelay, forget: Callable[[], object]) -> None:
    while relay.wait():
        try:
            outcome = forget()
            if inspect.isawaitable(outcome):
                raise TypeError("the reset hook returned an awaitable, so it has not run")
        except BaseException:
            logging.getLogger("sealbus").exception("The reset hook failed, so the agent stays tainted")
            relay.answer(False)
        else:
            relay.answer(True)
