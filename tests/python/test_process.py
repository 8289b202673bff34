"""Ctrl-C, fork and exit, each in an interpreter of its own."""

import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import sealbus
from support import PATIENCE, eventually, fails, program


def test_ctrl_c_ends_a_request_without_a_second_send(broker, reader):
    source = """
        bus = sealbus.Client(sys.argv[1])
        try:
            bus.request("news.q", "once", timeout=3600)
        except KeyboardInterrupt:
            bus.publish("news.a", "interrupted")
    """
    with reader.subscribe("news.>") as news, program(source, broker.key_file("writer")) as child:
        assert news.next(PATIENCE).text == "once"
        child.send_signal(signal.SIGINT)
        assert news.next(PATIENCE).text == "interrupted"


@pytest.mark.parametrize(
    "wait",
    [
        "list(bus.subscribe('news.>'))",
        "sealbus.Client(sys.argv[1], address=nobody, patience=3600)",
        "asyncio.run(sealbus.AsyncClient.connect(sys.argv[1], address=nobody, patience=3600))",
        "worker.serve(echo)",
        "worker.serve(echo, workers=2)",
        "asyncio.run(sealbus.AsyncClient(worker).serve(echo))",
    ],
)
def test_ctrl_c_ends_other_waits(broker, tmp_path, wait):
    source = f"""
        import asyncio, threading
        bus, worker = map(sealbus.Client, sys.argv[1:3])
        nobody = "ipc://" + sys.argv[3]
        def echo(text): ...
        try:
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            {wait}
        except KeyboardInterrupt:
            print("interrupted")
    """
    with program(source, broker.key_file("reader"), broker.key_file("worker"), tmp_path / "nobody") as child:
        assert child.stdout.readline() == "interrupted\n"


def test_a_signal_at_any_moment_costs_no_message(broker, writer):
    source = """
        class Interrupt(BaseException): ...
        def interrupt(*_):
            global is_reading
            if is_reading:
                is_reading = False
                raise Interrupt
        is_reading, seen = False, []
        news = sealbus.Client(sys.argv[1]).subscribe("news.>", start=sealbus.FROM_START)
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.0003, 0.0003)
        while seen[-1:] != [4999]:
            try:
                is_reading = True
                message = news.next()
                is_reading = False
                seen.append(int(message.text))
            except Interrupt:
                pass
        signal.setitimer(signal.ITIMER_REAL, 0)
        assert seen == list(range(5000))
    """
    for number in range(5000):
        writer.enqueue("news.a", str(number))
    with program(source, broker.key_file("reader")):
        writer.flush()


def test_a_forked_child_is_refused_and_leaves_the_parent_alone(broker):
    source = """
        writer, reader = map(sealbus.Client, sys.argv[1:])
        with sealbus.PrivateBroker("") as private, reader.subscribe("news.>") as news:
            pending = writer.enqueue("news.a", "before")
            writer.flush()
            if os.fork() == 0:
                for use in (news.next, pending.poll, writer.flush, lambda: writer.enqueue("news.a", "")):
                    try:
                        use()
                    except sealbus.Error as error:
                        print(error.code)
                sealbus.Client(sys.argv[1]).publish("news.a", "child")
                sys.exit()
            assert os.wait()[1] == 0
            writer.publish("news.a", "after")
            assert private.run("status")
            print(*(news.next().text for _ in range(3)))
    """
    with program(source, broker.key_file("writer"), broker.key_file("reader")) as child:
        assert child.stdout.read() == "forked\n" * 4 + "before child after\n"


def test_exit_with_everything_open_is_clean_and_flushes(broker, reader):
    source = """
        import asyncio, threading
        writer, reader, worker = map(sealbus.Client, sys.argv[1:])
        def echo(text): ...
        threading.Thread(target=list, args=[reader.subscribe("news.>")], daemon=True).start()
        serving = worker.serving(echo)
        serving.__enter__()
        left_open = asyncio.run(sealbus.AsyncClient(reader).subscribe("news.>"))
        for number in range(1000):
            writer.enqueue("news.a", str(number))
    """
    with program(source, *map(broker.key_file, ["writer", "reader", "worker"])):
        pass
    with reader.subscribe("news.>", start=sealbus.FROM_START) as news:
        assert [news.next(PATIENCE).text for _ in range(1000)][-1] == "999"


def test_a_private_broker_does_not_outlive_a_killed_owner():
    source = (
        "import os, sealbus; print(sealbus.PrivateBroker('').directory, flush=True); os.kill(os.getpid(), 9)"
    )
    directory = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stdout.strip()
    assert "sealbus-" in directory
    eventually(lambda: not Path(directory).exists())


def test_private_brokers_take_a_real_policy_and_not_its_port(tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_bytes(
        b'\xef\xbb\xbf[broker]\r\nlisten = "tcp://127.0.0.1:1"\r\n[roles.a]\r\npublish = ["x"]\r\n'
    )
    with sealbus.PrivateBroker(policy) as one, sealbus.PrivateBroker(policy) as other:
        assert one.address != other.address
        assert one.client("a", "ann").publish("x", "").id
        with fails("unknown_role", sealbus.UsageError):
            one.client("b")
        with fails("already_exists"):
            one.client("b", "ann")
    assert not one.directory.exists()
    with fails("invalid_policy", sealbus.UsageError):
        sealbus.PrivateBroker("[roles.a]\npublsh = []")


def test_the_command_is_in_the_package():
    output = subprocess.check_output([sys.executable, "-m", "sealbus", "--version"], text=True)
    assert sealbus.__version__ in output


@pytest.mark.parametrize(
    ("example", "expected"), [("guarded_tool.py", "taint_not_accepted"), ("many_requests.py", "1000 answers")]
)
def test_examples(example, expected, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "python" / example), run_name="__main__")
    assert expected in capsys.readouterr().out


def test_a_files_name_is_not_taken_for_a_policy():
    with fails("invalid_input") as caught:
        sealbus.PrivateBroker("sealbus.toml")
    assert "Path" in caught.value.remedy
