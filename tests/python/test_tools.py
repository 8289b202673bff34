import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import sealbus
from support import PATIENCE, browse, echo, fails


@sealbus.tool(name="send")
def deliver(body):
    return {"sent": body}


def test_a_function_is_served_and_can_still_be_called(assistant, worker):
    with worker.serving(deliver, echo):
        assert assistant.call("send", {"body": "é"}).json() == deliver("é")
        assert assistant.call("echo", '{"text": "raw"}').text == "raw"


def test_an_exception_is_a_failed_result_and_serving_goes_on(assistant, worker):
    with worker.serving(sealbus.tool(name="echo")(lambda text: 1 // int(text))):
        result = assistant.call("echo", {"text": "0"})
        assert result.failed
        assert result.text.startswith("ZeroDivisionError")
        assert assistant.call("echo", {"text": "1"}).json() == 1


def test_serving_fails_at_once_if_it_cannot_work(assistant, worker):
    async def pay(amount): ...

    with fails("not_executor", sealbus.Denied), assistant.serving(echo):
        pytest.fail("the block ran")
    with pytest.raises(TypeError, match="AsyncClient"):
        worker.serve(pay)


def test_workers_run_together_and_close_ends_serve(assistant, worker):
    all_there = threading.Barrier(3, timeout=PATIENCE)
    with ThreadPoolExecutor(4) as pool:
        serving = pool.submit(
            worker.serve, sealbus.tool(name="echo")(lambda text: all_there.wait()), workers=3
        )
        assert sorted(pool.map(lambda _: assistant.call("echo", {"text": ""}).json(), range(3))) == [0, 1, 2]
        worker.close()
        assert serving.result(PATIENCE) is None


def test_taint_stays_in_its_session(assistant, worker):
    with worker.serving(browse, echo):
        with assistant.session(ttl=600) as tainted:
            assert "web" in assistant.call("browse", {"url": "https://example.com/"}, session=tainted).taint
            with fails("taint_not_accepted"):
                assistant.call("echo", {"text": "x"}, session=tainted)
        with fails("session_ended"):
            assistant.call("echo", {"text": "x"}, session=tainted)
        with assistant.session(max_commands=1) as clean:
            assert assistant.call("echo", {"text": "x"}, session=clean).session == clean
            with fails("budget_spent"):
                assistant.call("echo", {"text": "x"}, session=clean)


def test_a_message_among_the_arguments_goes_by_reference(broker, worker):
    planner = broker.client("planner")
    bodies = []
    with worker.serving(browse, sealbus.tool(name="send")(lambda body: bodies.append(body))):
        page = planner.call("browse", {"url": "https://example.com/"})
        planner.call("send", {"body": page})
    assert (page.withheld, page.payload) == (True, b"")
    assert bodies == [browse("https://example.com/")]


def test_paths_are_confined(assistant, worker, files):
    (files / "inside").write_bytes(b"\xffinside")
    (files.parent / "outside").write_text("secret")
    (files / "link").symlink_to(files.parent / "outside")

    def read_file(path, command: sealbus.Command):
        assert command.paths[0].root == str(files)
        with command.open("path", "a") as file:
            file.write("é")
        with command.open("path") as file:
            return file.read()

    with worker.serving(read_file):
        assert assistant.call("read_file", {"path": str(files / "inside")}).payload == b"\xffinside\xc3\xa9"
    with worker.serving(sealbus.tool(name="read_file")(lambda path: "ran")):
        assert "path_escape" in assistant.call("read_file", {"path": str(files / "link")}).text


def test_redirects(assistant, worker):
    def browse(url, command: sealbus.Command):
        return [worker.may_follow(command, f"https://{host}/") for host in ("example.com", "other.example")]

    with worker.serving(browse):
        assert assistant.call("browse", {"url": "https://example.com/"}).json() == [True, False]


def test_a_reason_and_a_trace_reach_the_executor(assistant, worker):
    trace = f"00-{'a' * 32}-{'b' * 16}-01"

    def echo(text, command: sealbus.Command):
        return [command.reason, command.traceparent]

    with worker.serving(echo):
        assert assistant.call("echo", {"text": ""}, reason="why", traceparent=trace).json() == ["why", trace]


def test_approvals(broker, assistant, worker):
    reviewer = broker.client("reviewer")

    def decide(held):
        [hold] = reviewer.holds()
        assert (hold.command.id, held.code) == (held.id, "awaiting_approval")
        (reviewer.approve if hold.command.arguments["amount"] < 10 else reviewer.reject)(hold.command)

    with worker.serving(sealbus.tool(name="pay")(lambda amount: amount)):
        assert assistant.call("pay", {"amount": 5}, on_hold=decide).json() == 5
        with fails("approval_rejected"):
            assistant.call("pay", {"amount": 50}, on_hold=decide)
        with fails("awaiting_approval", sealbus.TimedOut) as caught:
            assistant.call("pay", {"amount": 7}, timeout=1)
        decide(caught.value)
        assert assistant.collect(caught.value.id).json() == 7
        with pytest.raises(sealbus.Error):
            assistant.call("pay", {"amount": 8}, on_hold=lambda held: assistant.withdraw(held.id))
        assert reviewer.holds() == []


def test_an_outcome_says_more_than_a_payload(assistant, worker):
    with worker.serving(
        sealbus.tool(name="echo")(lambda text: sealbus.ToolOutcome(b"\0", True, "image/png"))
    ):
        result = assistant.call("echo", {"text": ""})
    assert (result.payload, result.failed, result.media_type) == (b"\0", True, "image/png")


def test_the_granted_tools_are_listed(assistant):
    [listed] = assistant.tools(scope="tools.echo = {}")
    assert listed.name == "echo"
    assert "text" in listed.input_schema["properties"]


def test_a_method_can_be_a_tool(assistant, worker):
    class Parrot:
        ending = "!"

        @sealbus.tool(name="echo")
        def repeat(self, text):
            return text + self.ending

    assert Parrot().repeat("a") == "a!"
    with worker.serving(Parrot().repeat):
        assert assistant.call("echo", {"text": "b"}).text == "b!"
    with pytest.raises(TypeError, match="name="):
        worker.serve(functools.partial(Parrot.repeat, Parrot()))


def test_a_session_that_cannot_be_closed_hides_no_exception(assistant):
    def work():
        with assistant.session():
            assistant.close()
            raise KeyError

    with pytest.raises(KeyError):
        work()
