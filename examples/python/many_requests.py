"""A thousand requests at once from asyncio. Runs on a broker of its own."""

import asyncio

import sealbus

POLICY = """
roles.asker.publish = ["questions"]
roles.answerer.subscribe = ["questions"]
"""


async def answer(bus: sealbus.AsyncClient, questions: sealbus.AsyncSubscription) -> None:
    async with questions:
        async for question in questions:
            await bus.reply(question, question.text.upper())


async def main(broker: sealbus.PrivateBroker) -> None:
    async with (
        await sealbus.AsyncClient.connect(broker.key_file("asker")) as asker,
        await sealbus.AsyncClient.connect(broker.key_file("answerer")) as answerer,
    ):
        answering = asyncio.create_task(answer(answerer, await answerer.subscribe("questions", limit=1000)))
        answers = await asyncio.gather(
            *(asker.request("questions", f"question {n}", timeout=120) for n in range(1000))
        )
        await answering
    print(len(answers), "answers, ending with", answers[-1].text)


with sealbus.PrivateBroker(POLICY) as broker:
    asyncio.run(main(broker))
