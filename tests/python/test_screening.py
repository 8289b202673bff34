import asyncio
import threading

import pytest

import sealbus
from support import PATIENCE, fails

POLICY = """
roles.writer.publish = ["docs.>"]
roles.reader.subscribe = ["docs.>"]
roles.screener.screen = { topics = ["docs.>"], tags = ["injection"] }
"""
TAINTS = [(), ("injection",), ("injection", "unscreened")]


@pytest.fixture
def broker():
    with sealbus.PrivateBroker(POLICY) as broker:
        yield broker


@pytest.fixture
def docs(writer, reader):
    subscription = reader.subscribe("docs.>")
    for payload in ("fine", "evil", "forgotten"):
        writer.publish("docs.a", payload)
    return subscription


def classify(message):
    return {b"fine": [], b"evil": ["injection"]}.get(message.payload)


def taints_of(docs):
    return [docs.next(timeout=PATIENCE).taint for _ in TAINTS]


def test_a_function_screens_and_none_is_no_verdict(broker, reader, docs):
    with fails("not_screener"):
        reader.screen("docs.>", classify)
    screener = broker.client("screener")
    thread = threading.Thread(target=screener.screen, args=["docs.>", classify], daemon=True)
    thread.start()
    assert taints_of(docs) == TAINTS
    screener.close()
    thread.join()


def test_a_coroutine_screens_until_it_is_cancelled(broker, docs):
    async def classify_later(message):
        await asyncio.sleep(0)
        return classify(message)

    async def main():
        screener = sealbus.AsyncClient(broker.client("screener"))
        task = asyncio.create_task(screener.screen("docs.>", classify_later))
        assert await asyncio.to_thread(taints_of, docs) == TAINTS
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
