import asyncio
import random
from pathlib import Path

import pytest

import sealbus
from sealbus import AsyncClient
from support import PATIENCE, echo, fails


def threads():
    return len(list(Path("/proc/self/task").iterdir()))


def test_a_thousand_waits_share_a_thread_and_starve_nothing(writer, reader):
    async def main():
        asker, answerer = AsyncClient(writer), AsyncClient(reader)
        before = threads()
        async with await answerer.subscribe("news.q") as news:
            asking = [
                asyncio.create_task(asker.request("news.q", str(n), timeout=PATIENCE)) for n in range(1000)
            ]
            questions = [await news.next(PATIENCE) for _ in asking]
        assert threads() <= before + 2
        assert (await asker.publish("news.other", "not held up")).id
        await asyncio.gather(*(answerer.reply(each, each.payload) for each in reversed(questions)))
        assert [int(answer.text) for answer in await asyncio.gather(*asking)] == list(range(1000))

    asyncio.run(main())


def test_more_publishes_than_may_wait_at_once(broker):
    async def main():
        async with await AsyncClient.connect(broker.key_file("writer")) as bus:
            receipts = await asyncio.gather(*(bus.publish("news.a", "x") for _ in range(5000)))
            assert len({receipt.id for receipt in receipts}) == 5000
            pending = await bus.enqueue("secrets", "x")
            with fails("topic_not_granted"):
                await bus.receipt(pending)
        with fails("closed"):
            await bus.publish("news.a", "x")

    asyncio.run(main())


def test_cancelled_reads_lose_no_message(writer, reader):
    async def main():
        bus, seen, chance = AsyncClient(reader), [], random.Random(1)

        async def read(news):
            seen.append(int((await news.next()).text))

        async with await bus.subscribe("news.>") as news:
            for number in range(200):
                reading = asyncio.create_task(read(news))
                writer.enqueue("news.a", str(number))
                await asyncio.sleep(chance.choice([0, 0, 0.001, 0.003]))
                reading.cancel()
                await asyncio.wait([reading])
            while seen[-1:] != [199]:
                await read(news)
        assert seen == list(range(200))

    asyncio.run(main())


def test_a_task_cancelled_at_its_work_gives_the_message_back(writer, reader):
    async def main():
        bus, working = AsyncClient(reader), asyncio.Event()

        async def work():
            async with await bus.subscribe("news.>", group="g", start=sealbus.FROM_START) as news:
                async for _ in news:
                    working.set()
                    await asyncio.Future()

        task = asyncio.create_task(work())
        await working.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    writer.publish("news.a", "unfinished")
    asyncio.run(main())
    with reader.subscribe("news.>", group="g") as news:
        assert news.next(PATIENCE).text == "unfinished"


def test_timeouts_and_close_end_waits_on_each_new_loop(writer, reader):
    bus = AsyncClient(reader)

    async def time_out():
        async with await bus.subscribe("news.>") as news, await bus.subscribe("news.>") as other:
            long = asyncio.create_task(other.next())
            await asyncio.sleep(0.01)
            assert await news.next(0.01) is None
            await other.close()
            assert await long is None

    async def close():
        news = await bus.subscribe("news.>")
        asking = asyncio.create_task(AsyncClient(writer).request("news.q", "?", timeout=3600))
        await news.next()
        writer.close()
        with fails("closed"):
            await asking

    asyncio.run(time_out())
    asyncio.run(close())


def test_async_and_plain_tools_and_an_approval(broker, assistant, worker):
    async def main():
        caller, reviewer, together = (
            AsyncClient(assistant),
            AsyncClient(broker.client("reviewer")),
            asyncio.Barrier(4),
        )

        async def send(body):
            await together.wait()
            return body

        async def pay(amount):
            return amount

        async def approve(_):
            await reviewer.approve((await reviewer.holds())[0].command)

        async with AsyncClient(worker).serving(send, pay, echo, workers=4), caller.session() as session:
            results = await asyncio.gather(
                *(caller.call("send", {"body": body}, session=session) for body in "abcd")
            )
            assert [result.text for result in results] == list("abcd")
            assert (await caller.call("pay", {"amount": 5}, on_hold=approve)).text == "5"
            results = await asyncio.gather(
                *(caller.call("echo", {"text": str(n)}, timeout=PATIENCE) for n in range(1000))
            )
            assert [int(result.text) for result in results] == list(range(1000))

    asyncio.run(main())


def test_a_cancelled_executor_tells_its_caller(assistant, worker):
    async def main():
        running = asyncio.Event()

        async def echo(text):
            running.set()
            await asyncio.Future()

        serving = asyncio.create_task(AsyncClient(worker).serve(echo))
        calling = asyncio.create_task(AsyncClient(assistant).call("echo", {"text": "x"}))
        await running.wait()
        serving.cancel()
        with fails("outcome_unknown"):
            await calling
        with pytest.raises(asyncio.CancelledError):
            await serving
        with fails("not_executor"):
            await AsyncClient(assistant).serve(echo)

    asyncio.run(main())


def test_a_cancellation_inside_a_tool_fails_one_call(assistant, worker):
    async def echo(text):
        if text == "give up":
            download = asyncio.create_task(asyncio.Event().wait())
            download.cancel()
            await download
        return text

    async def main():
        caller = sealbus.AsyncClient(assistant)
        async with sealbus.AsyncClient(worker).serving(echo):
            return [(await caller.call("echo", {"text": text})).failed for text in ("give up", "go on")]

    assert asyncio.run(main()) == [True, False]
