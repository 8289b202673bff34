"""Joining with a token."""

import sealbus
from support import PATIENCE, fails


def test_an_agent_enrols_itself_once(broker, reader, tmp_path):
    token = broker.run("token", "new", "--role", "writer")[0]["token"]
    key_file = tmp_path / "agent.key"
    name = sealbus.enrol(token, key_file)
    assert sealbus.enrol(token, key_file) == name
    with fails("token_spent"):
        sealbus.enrol(token, tmp_path / "another.key")

    first_key = key_file.read_text()
    broker.run("key", "rotate", "--role", "writer")
    with reader.subscribe("news.>") as news, sealbus.Client(key_file) as agent:
        agent.publish("news.a", "enrolled")
        assert news.next(PATIENCE).sender == name
    assert key_file.read_text() != first_key
