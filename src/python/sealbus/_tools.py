"""Functions as tools."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable
from types import MethodType
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, overload

from ._native import Command
from ._options import Payload

P = ParamSpec("P")
R = TypeVar("R")


class ToolOutcome(NamedTuple):
    """What a tool returns when it has more to say than a payload."""

    payload: Payload
    failed: bool = False
    media_type: str = ""


def _is_command(annotation: object) -> bool:
    # Annotations may be text, and evaluating them could fail over some other parameter's type.
    return annotation is Command or annotation in ("Command", "sealbus.Command")


class Tool(Generic[P, R]):
    """A function that a client can serve. It can still be called as before."""

    def __init__(self, function: Callable[P, R], name: str | None = None) -> None:
        if not name and not hasattr(function, "__name__"):
            raise TypeError(f"{function!r} has no name: serve sealbus.tool(name=...)(it)")
        functools.update_wrapper(self, function)
        self.function = function
        self.name = name or function.__name__
        self.is_async = inspect.iscoroutinefunction(function)
        parameters = inspect.signature(function).parameters.values()
        self._takes_command = [each.name for each in parameters if _is_command(each.annotation)]

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Tool[..., R]:
        """A decorated method is bound like any other."""
        if instance is None or not inspect.isfunction(self.function):
            return self
        return Tool(MethodType(self.function, instance), self.name)

    def run(self, command: Command) -> R:
        """Calls the function with the command's arguments as keywords."""
        # The function may well open a path by its text.
        command.check_paths()
        function: Callable[..., R] = self.function
        return function(**command.arguments, **dict.fromkeys(self._takes_command, command))


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(*, name: str) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, *, name: str | None = None) -> object:
    """Makes a function a tool, under its own name or `name`, for `Client.serve`.

    It gets the command's arguments as keywords, and the command itself in any parameter annotated `Command`.
    A str or bytes result is sent as it is, None as nothing, and all else as JSON. An exception reaches the
    caller as a failed result.
    """
    return functools.partial(Tool, name=name) if function is None else Tool(function, name)


def to_outcome(result: object) -> ToolOutcome:
    if isinstance(result, ToolOutcome):
        return result
    if isinstance(result, Payload):
        return ToolOutcome(result)
    return ToolOutcome("" if result is None else json.dumps(result, ensure_ascii=False, allow_nan=False))
