"""The bus's tools in a LangGraph graph, with one session for each thread. See docs/langgraph.md."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, NoReturn, Unpack

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool
from langgraph.graph import MessagesState
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from ._async_client import AsyncClient
from ._client import Client
from ._errors import Denied, Error, TimedOut, UsageError
from ._native import Message, render_for_prompt
from ._options import SendOptions, SessionOptions

__all__ = ["BusState", "BusTools"]

_Outcome = ToolMessage | Command[Any]
_SESSION = "sealbus_session"
_REJECTIONS_KEPT = 4096


def _keep_session(current: str, update: str) -> str:
    if current and update and update != current:
        raise UsageError(
            "invalid_input",
            f"This thread belongs to session {current}, which knows what its model has read.",
            f"Start a new thread for session {update}.",
        )
    return current or update


class BusState(MessagesState):
    """A graph's state must extend this. The session is then in the same checkpoints as the conversation."""

    sealbus_session: Annotated[str, _keep_session]
    """Text, because an id may not survive JSON as a number."""


def _lacks_session() -> Error:
    return UsageError(
        "session_required",
        "This conversation has no session, and a new one would not know what its model has read.",
        "Extend BusState and run BusTools.begin before the model, or give sealbus_session in the input.",
    )


def _needs_session(state: BusState) -> bool:
    if state.get(_SESSION):
        return False
    if any(isinstance(message, AIMessage | ToolMessage) for message in state.get("messages", [])):
        raise _lacks_session()
    return True


def _pause_for_approval(held: TimedOut) -> NoReturn:
    # A node that is resumed starts again, so it has just asked the broker. Earlier resumes mean nothing now.
    while True:
        interrupt({"code": held.code, "reason": held.reason, "remedy": held.remedy, "id": str(held.id)})


class _Call:
    """One of the model's tool calls, on its way to the bus and back."""

    def __init__(self, request: ToolCallRequest, timeout: float) -> None:
        if not (session := request.state.get(_SESSION)):
            raise _lacks_session()
        self.id = request.tool_call["id"]
        self.tool = request.tool_call["name"]
        # As text, so that a model's NaN or lone surrogate is the broker's to refuse and explain.
        self.arguments = json.dumps(request.tool_call["args"], sort_keys=True)
        # Some models number their calls afresh in each turn, and some give all of them one id.
        turn = next(each.id for each in reversed(request.state["messages"]) if isinstance(each, AIMessage))
        identity = json.dumps([session, turn, self.id, self.tool, self.arguments])
        self.key = hashlib.sha256(identity.encode()).hexdigest()
        self.options = SendOptions(session=int(session), idempotency_key=self.key, timeout=timeout)

    def result(self, result: Message) -> ToolMessage:
        return self._answer(render_for_prompt(result), result.failed, {"id": str(result.id)})

    def refusal(self, error: Error) -> ToolMessage:
        """Tells the model only of final verdicts. After anything else, the node should try again."""
        if error.code in ("session_ended", "unknown_session"):
            remedy = (
                "Start a new thread, without this one's messages."
                if error.code == "session_ended"
                else "Resume the thread as the agent that began it."
            )
            raise Denied(error.code, error.reason, remedy, error.rule, error.id) from None
        if error.code == "timed_out" or (error.id is None and not isinstance(error, UsageError)):
            raise error
        return self._answer(str(error), True, {"id": error.id and str(error.id), "code": error.code})

    def _answer(self, text: str, failed: bool, artifact: dict[str, object]) -> ToolMessage:
        status = "error" if failed else "success"
        return ToolMessage(text, tool_call_id=self.id, name=self.tool, status=status, artifact=artifact)


class BusTools:
    """`timeout` is each call's. The other keywords are those of each thread's session."""

    def __init__(
        self, client: Client | AsyncClient, *, timeout: float = 30, **session: Unpack[SessionOptions]
    ) -> None:
        self._async = client if isinstance(client, AsyncClient) else AsyncClient(client)
        self._client = self._async.blocking
        self._timeout = timeout
        self._session = session
        # The broker tells of a rejection once and then frees the key. A node that pauses for another of its
        # calls starts again, and would put the rejected one before a person a second time.
        self._rejections: OrderedDict[str, Error] = OrderedDict()
        self.begin = RunnableLambda(self._begin, self._begin_async, name="begin")
        """The node that opens a new thread's session. It goes before the model."""

    def definitions(self) -> list[dict[str, Any]]:
        """The granted tools, for a model's `bind_tools`."""
        granted = self._client.tools(
            session=self._session.get("parent"), scope=self._session.get("scope", "")
        )
        return [
            {
                "type": "function",
                "function": {
                    "name": each.name,
                    "description": each.description,
                    "parameters": each.input_schema,
                },
            }
            for each in granted
        ]

    def node(self, local_tools: Sequence[BaseTool | Callable[..., Any]] = ()) -> ToolNode:
        """The node that runs the model's calls. All go to the bus, except those of `local_tools`."""
        return ToolNode(local_tools, wrap_tool_call=self._call, awrap_tool_call=self._call_async)

    def _begin(self, state: BusState) -> dict[str, str]:
        return {_SESSION: str(self._client.open_session(**self._session))} if _needs_session(state) else {}

    async def _begin_async(self, state: BusState) -> dict[str, str]:
        return (
            {_SESSION: str(await self._async.open_session(**self._session))} if _needs_session(state) else {}
        )

    def _call(self, request: ToolCallRequest, run_locally: Callable[[ToolCallRequest], _Outcome]) -> _Outcome:
        if request.tool is not None:
            return run_locally(request)
        call = _Call(request, self._timeout)
        if rejection := self._rejections.get(call.key):
            return call.refusal(rejection)
        try:
            result = self._client.call(call.tool, call.arguments, on_hold=_pause_for_approval, **call.options)
        except Error as error:
            return self._refusal(call, error)
        return call.result(result)

    async def _call_async(
        self, request: ToolCallRequest, run_locally: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        if request.tool is not None:
            return await run_locally(request)
        call = _Call(request, self._timeout)
        if rejection := self._rejections.get(call.key):
            return call.refusal(rejection)
        try:
            result = await self._async.call(
                call.tool, call.arguments, on_hold=_pause_for_approval, **call.options
            )
        except Error as error:
            return self._refusal(call, error)
        return call.result(result)

    def _refusal(self, call: _Call, error: Error) -> ToolMessage:
        if error.code == "approval_rejected":
            self._rejections[call.key] = error.with_traceback(None)
            if len(self._rejections) > _REJECTIONS_KEPT:
                self._rejections.popitem(last=False)
        return call.refusal(error)
