"""A signed message broker for AI agents. Start with `Client`, `AsyncClient` or `PrivateBroker`."""

from ._async_client import AsyncClient
from ._client import Client
from ._enrol import enrol
from ._errors import Denied, Error, Failed, TimedOut, UsageError
from ._native import (
    FROM_START,
    HOLDS_PATTERN,
    VERSION,
    Command,
    Hold,
    Message,
    PathGrant,
    PendingReceipt,
    Receipt,
    Ref,
    TagOrigin,
    ToolOffer,
    render_for_prompt,
)
from ._options import NO_SESSION, SendOptions, SessionOptions, SubscribeOptions
from ._private_broker import PrivateBroker
from ._subscription import AsyncSubscription, Subscription
from ._tools import Tool, ToolOutcome, tool

__version__ = VERSION

__all__ = [
    "FROM_START",
    "HOLDS_PATTERN",
    "NO_SESSION",
    "AsyncClient",
    "AsyncSubscription",
    "Client",
    "Command",
    "Denied",
    "Error",
    "Failed",
    "Hold",
    "Message",
    "PathGrant",
    "PendingReceipt",
    "PrivateBroker",
    "Receipt",
    "Ref",
    "SendOptions",
    "SessionOptions",
    "SubscribeOptions",
    "Subscription",
    "TagOrigin",
    "TimedOut",
    "Tool",
    "ToolOffer",
    "ToolOutcome",
    "UsageError",
    "enrol",
    "render_for_prompt",
    "tool",
]
