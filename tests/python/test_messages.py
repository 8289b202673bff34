import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

import sealbus
from support import PATIENCE, fails


def test_a_message_arrives_with_its_fields(writer, reader):
    with reader.subscribe("news.>") as news:
        first = writer.publish("news.a", "first")
        receipt = writer.publish(
            "news.é", '{"n": 1}', parents=[first], attachments=[first], source="https://example.com/"
        )
        news.next(PATIENCE)
        message = news.next(PATIENCE)
    assert message == receipt != first
    assert (message.sender, message.topic, message.type) == ("writer", "news.é", "agent_result")
    assert (message.taint, message.parents, message.session) == (("external",), (first.id,), None)
    assert message.attachments[0].text == "first"
    assert message.json() == {"n": 1}
    assert abs(message.time - datetime.now(UTC)) < timedelta(minutes=5)
    assert "https://example.com/" in sealbus.render_for_prompt(message)
    assert reader.lookup(message.id) == message


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_binary_stays_whole_and_never_fails_to_decode(writer, reader, kind):
    writer.publish("news.a", kind(b"\xff\x00\xfe"))
    with reader.subscribe("news.>", start=sealbus.FROM_START, limit=1) as news:
        [message] = news
    assert message.payload == b"\xff\x00\xfe"
    assert message.text == "\ufffd\x00\ufffd"
    assert "writer" in sealbus.render_for_prompt(message)


def test_a_denial_carries_all_that_the_broker_said(broker, writer):
    with fails("topic_not_granted", sealbus.Denied) as caught:
        writer.publish("secrets", "x")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.rule == "roles.writer.publish"
    assert error.remedy
    assert error.remedy in str(error)
    assert "topic_not_granted" in str(broker.run("trace", error.id))


@pytest.mark.parametrize(
    "options",
    [
        {"tags": "web"},
        {"parents": [7]},
        {"parents": [None]},
        {"parent": []},
        {"session": -1},
        {"timeout": "1s"},
    ],
)
def test_a_wrong_keyword_is_named(writer, options):
    with pytest.raises(TypeError, match=next(iter(options))):
        writer.publish("news.a", "x", **options)


def test_other_bad_input(writer, tmp_path):
    with pytest.raises(TypeError, match="str or bytes, not dict"):
        writer.publish("news.a", {})
    with fails("invalid_input", sealbus.UsageError):
        writer.publish("news.a", "x", timeout=float("nan"))
    with fails("too_large", sealbus.UsageError):
        writer.enqueue("news.a", bytes(17 << 20))
    with pytest.raises(sealbus.Error, match=r"missing\.key"):
        sealbus.Client(tmp_path / "missing.key")
    assert writer.publish("news.a", "x", timeout=float("inf")).id


def test_enqueued_messages_keep_their_order_through_backpressure(writer, reader):
    count, filling = 300, bytes(100_000)
    pending = [writer.enqueue("news.a", b"%4d" % number + filling) for number in range(count)]
    last = writer.receipt(pending[-1])
    with reader.subscribe("news.>", start=sealbus.FROM_START, limit=count) as news:
        assert [int(message.payload[:4]) for message in news] == list(range(count))
    assert pending[0].poll().id < last.id


def test_flush_and_close_raise_an_unseen_denial(writer):
    writer.enqueue("secrets", "x")
    with fails("topic_not_granted"):
        writer.flush()
    with fails("topic_not_granted"), writer:
        writer.enqueue("secrets", "x")
    with fails("closed", sealbus.Failed):
        writer.publish("news.a", "x")


def test_a_request_waits_without_the_gil(writer, reader):
    with fails("no_responders"):
        writer.request("news.q", "anyone?")
    with reader.subscribe("news.>") as news, ThreadPoolExecutor() as pool:
        answer = pool.submit(writer.request, "news.q", "ping")
        reader.reply(news.next(PATIENCE), "pong")
        assert answer.result().text == "pong"
        assert news.next(0.01) is None


def test_closing_the_client_ends_a_loop_on_another_thread(reader):
    with reader.subscribe("news.>") as news, ThreadPoolExecutor() as pool:
        reading = pool.submit(list, news)
        reader.close()
        assert reading.result(PATIENCE) == []


class TestAcknowledgement:
    @pytest.fixture
    def join(self, writer, reader):
        for text in "abc":
            writer.publish("news.a", text)
        return lambda **options: reader.subscribe("news.>", group="g", start=sealbus.FROM_START, **options)

    @staticmethod
    def left(join, count):
        with join() as news:
            return sorted(news.next(PATIENCE).text for _ in range(count))

    def test_break_acknowledges_only_what_was_seen(self, join):
        with join() as news:
            for message in news:
                if message.text == "b":
                    break
        assert self.left(join, 1) == ["c"]

    def test_an_exception_gives_back_the_message_in_hand(self, join):
        def read():
            with join() as news:
                for message in news:
                    if message.text == "b":
                        raise KeyError

        with pytest.raises(KeyError):
            read()
        assert self.left(join, 2) == ["b", "c"]

    def test_a_dropped_subscription_does_too(self, join):
        for _ in join():
            break
        assert self.left(join, 3) == ["a", "b", "c"]

    def test_by_hand(self, join):
        with join(manual_ack=True) as news:
            news.next(PATIENCE)
            news.ack(news.next(PATIENCE))
        assert self.left(join, 2) == ["a", "c"]
