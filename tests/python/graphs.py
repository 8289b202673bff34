"""A real graph around a scripted model."""

import json
import pickle
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition

from sealbus.langgraph import BusState


class ObedientModel(BaseChatModel):
    """Makes the calls that the user's message lists, numbered afresh each turn, and then stops.

    A list of arguments makes several calls of one tool, all with one id.
    """

    _llm_type = "obedient"

    def _generate(self, messages, stop=None, run_manager=None, **_):
        wanted = json.loads(messages[-1].content) if messages[-1].type == "human" else {}
        calls = [
            {"name": name, "args": args, "id": f"call_{n}"}
            for n, (name, each) in enumerate(wanted.items())
            for args in (each if isinstance(each, list) else [each])
        ]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


def build(tools, saver=None, node=None, **node_options):
    graph = StateGraph(BusState)
    graph.add_node("begin", tools.begin)
    graph.add_node("model", lambda state: {"messages": [ObedientModel().invoke(state["messages"])]})
    graph.add_node("tools", node or tools.node(), **node_options)
    graph.add_edge(START, "begin").add_edge("begin", "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    return graph.compile(checkpointer=saver or InMemorySaver())


def asking(**calls):
    return {"messages": [("user", json.dumps(calls))]}


def thread(name):
    return {"configurable": {"thread_id": name}}


def last_result(state):
    return next(message for message in reversed(state["messages"]) if message.type == "tool")


def save(saver, path):
    threads = {name: dict(checkpoints) for name, checkpoints in saver.storage.items()}
    Path(path).write_bytes(pickle.dumps((threads, dict(saver.writes), dict(saver.blobs))))


def load(path):
    saver = InMemorySaver()
    for store, saved in zip(
        (saver.storage, saver.writes, saver.blobs), pickle.loads(Path(path).read_bytes()), strict=True
    ):
        store.update(saved)
    return saver
