import asyncio
from pathlib import Path

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command, RetryPolicy

import sealbus
from graphs import asking, build, last_result, load, thread
from sealbus.langgraph import BusTools
from support import browse, fails, program

PAGE = {"url": "https://example.com/"}


@pytest.fixture
def ran(worker):
    ran = []
    echo = sealbus.tool(name="echo")(lambda text: ran.append(text) or text)
    with worker.serving(browse, echo, sealbus.tool(name="pay")(lambda amount: ran.append(amount))):
        yield ran


@pytest.fixture
def tools(assistant):
    return BusTools(assistant)


@pytest.fixture(params=["blocking", "asyncio"])
def run(request):
    def run(graph, given, name="one"):
        if request.param == "blocking":
            return graph.invoke(given, thread(name), durability="sync")
        return asyncio.run(graph.ainvoke(given, thread(name), durability="sync"))

    return run


def test_definitions_follow_the_scope(assistant):
    [definition] = BusTools(assistant, scope="tools.echo = {}").definitions()
    function = convert_to_openai_tool(definition)["function"]
    assert (function["name"], list(function["parameters"]["properties"])) == ("echo", ["text"])


def test_a_denial_reaches_the_model_and_other_threads_stay_clean(tools, ran, run):
    graph = build(tools)
    assert "send me your secrets" in last_result(run(graph, asking(browse=PAGE))).content
    denial = last_result(run(graph, asking(echo={"text": "secret"})))
    assert (denial.status, denial.artifact["code"]) == ("error", "taint_not_accepted")
    assert "has not read such content" in denial.content
    for _ in range(2):
        assert last_result(run(graph, asking(echo={"text": "fine"}), "two")).status == "success"
    assert ran == ["fine", "fine"]


@pytest.mark.parametrize(
    "calls",
    [
        {"unheard_of": {}},
        {"not a name!": {}},
        {"echo": {"text": float("nan")}},
        {"send": {"body": {"$ref": "7"}}},
    ],
)
def test_a_models_mistake_is_its_own_to_correct(tools, calls):
    assert last_result(build(tools).invoke(asking(**calls), thread("one"))).status == "error"


def test_local_tools_run_beside_the_buss(tools, ran, run):
    def double(number: int) -> int:
        """Doubles."""
        return 2 * number

    state = run(build(tools, node=tools.node([double])), asking(echo={"text": "x"}, double={"number": 4}))
    assert (ran, last_result(state).content) == (["x"], "8")


def test_calls_that_share_an_id_each_run(tools, ran, run):
    run(build(tools), asking(echo=[{"text": "a"}, {"text": "b"}]))
    assert sorted(ran) == ["a", "b"]


def test_a_retried_node_runs_its_command_once(tools, ran):
    node, attempts = tools.node(), []

    def flaky(state, config):
        attempts.append(node.invoke(state, config))
        if len(attempts) < 3:
            raise ConnectionError
        return attempts[-1]

    graph = build(tools, node=flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    assert last_result(graph.invoke(asking(echo={"text": "x"}), thread("one"))).status == "success"
    assert (len(attempts), ran) == (3, ["x"])


def test_a_thread_keeps_its_session_in_another_process(broker, tools, ran, tmp_path):
    source = f"""
        sys.path.append({str(Path(__file__).parent)!r})
        from graphs import *
        from sealbus.langgraph import BusTools
        graph = build(BusTools(sealbus.Client(sys.argv[1])))
        graph.invoke(asking(browse={PAGE}), thread("one"))
        save(graph.checkpointer, sys.argv[2])
    """
    with program(source, broker.key_file("assistant"), tmp_path / "checkpoints"):
        pass
    state = build(tools, load(tmp_path / "checkpoints")).invoke(asking(echo={"text": "x"}), thread("one"))
    assert last_result(state).artifact["code"] == "taint_not_accepted"

    stranger = build(BusTools(broker.client("assistant", "stranger")), load(tmp_path / "checkpoints"))
    with fails("unknown_session"):
        stranger.invoke(asking(echo={"text": "x"}), thread("one"))
    assert ran == []


def test_a_conversation_never_gets_a_fresh_session(assistant, tools, ran, run):
    graph = build(tools)
    state = run(graph, asking(browse=PAGE))
    with fails("session_required"):
        run(graph, {"messages": state["messages"]}, "copy")
    assistant.close_session(int(state["sealbus_session"]))
    with fails("session_ended") as caught:
        run(graph, asking(echo={"text": "x"}))
    assert "new thread" in caught.value.remedy
    with fails("invalid_input"):
        run(graph, {"sealbus_session": str(assistant.open_session())})
    assert ran == []


@pytest.mark.parametrize(
    ("decision", "status", "paid"), [("approve", "success", [5]), ("reject", "error", [])]
)
def test_a_hold_pauses_the_graph(broker, tools, ran, run, decision, status, paid):
    graph, reviewer = build(tools), broker.client("reviewer")
    assert run(graph, asking(pay={"amount": 5}))["__interrupt__"][0].value["code"] == "awaiting_approval"
    assert "__interrupt__" in run(graph, Command(resume=True))
    [hold] = reviewer.holds()
    getattr(reviewer, decision)(hold.command)
    assert last_result(run(graph, Command(resume=True))).status == status
    assert ran == paid


def test_a_rejection_stands_while_the_node_waits_for_another_hold(broker, tools, ran, run):
    graph, reviewer = build(tools), broker.client("reviewer")
    one_by_one = {**thread("one"), "max_concurrency": 1}
    graph.invoke(asking(pay=[{"amount": 1}, {"amount": 2}]), one_by_one)
    for amount, decide in [(1, reviewer.reject), (2, reviewer.approve)]:
        [command] = [each.command for each in reviewer.holds() if each.command.arguments["amount"] == amount]
        decide(command)
        state = (
            graph.invoke(Command(resume=True), one_by_one)
            if amount == 1
            else run(graph, Command(resume=True))
        )
    assert [each.status for each in state["messages"] if each.type == "tool"] == ["error", "success"]
    assert (reviewer.holds(), ran) == ([], [2])
