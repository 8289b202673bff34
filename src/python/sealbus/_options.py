"""What goes into a call. All times are in seconds."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Final, Literal, TypedDict

from ._native import Ref

Payload = str | bytes | bytearray | memoryview
Arguments = Mapping[str, Any] | str | bytes

NO_SESSION: Final = 0
"""As `session`, sends outside any session whatever the parents are in."""


class SendOptions(TypedDict, total=False):
    """The keywords of `publish`, `enqueue`, `request`, `reply` and `call`."""

    parents: Iterable[Ref]
    attachments: Iterable[Ref]
    """Readers receive these along with the message, even if the sender holds only a reference."""
    tags: Iterable[str]
    """Added to the taint that the broker computes."""
    source: str
    """The URI that the content came from. It brings the tag `external`."""
    session: int | None
    """By default the parents' session."""
    type: Literal["agent_result", "user_request"]
    traceparent: str
    """By default the trace of the first parent that has one, unless `continues_trace` is false."""
    continues_trace: bool
    reason: str
    """For calls: why the model says that it calls, for approvers and the audit trail."""
    idempotency_key: str
    """For calls: a repeat under the same key gets the first result."""
    timeout: float
    """By default 30."""


class SubscribeOptions(TypedDict, total=False):
    """The keywords of `subscribe`."""

    group: str
    """Makes it durable, and shares its messages among the role's agents that name this group."""
    start: int | None
    """The first id to deliver, or `FROM_START`. By default only new messages."""
    limit: int | None
    """Take no more messages than this, and so no more taint."""
    manual_ack: bool
    ack_wait: float
    """A message that stays unacknowledged this long comes again. By default 300."""


class SessionOptions(TypedDict, total=False):
    """The keywords of `open_session`."""

    ttl: float
    """By default 3600."""
    max_commands: int | None
    scope: str
    """TOML that narrows tools and arguments and sets budgets."""
    parent: int | None


def _as_reference(value: object) -> dict[str, str]:
    if isinstance(value, Ref):
        return {"$ref": str(value.id)}
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def to_json(arguments: Arguments | None) -> str | bytes:
    """Equal arguments give equal bytes, as a repeat under an idempotency key needs."""
    if isinstance(arguments, str | bytes):
        return arguments
    return json.dumps(
        dict(arguments or {}),
        default=_as_reference,
        sort_keys=True,
        ensure_ascii=False,
        allow_nan=False,
        separators=(",", ":"),
    )
