import pytest

import sealbus

POLICY = """
[roles.writer]
publish = ["news.>"]

[roles.reader]
subscribe = ["news.>"]

[roles.assistant]
memory = "session"
requires_session = false
opens_sessions = true
tools = { browse = {}, send = {}, pay = {}, echo = {}, read_file = {} }

[roles.planner]
withhold = ["web", "external"]
tools = { browse = {}, send = {} }

[roles.worker]
memory = "message"
executes = ["browse", "send", "pay", "echo", "read_file"]

[roles.reviewer]
approves = ["pay"]
subscribe = ["sealbus.holds.>"]

[tools.browse]
taints = ["web"]
source_arg = "url"
args.url.domains = ["example.com"]

[tools.send]
taints = []
args.body.accepts = ["web", "external"]

[tools.pay]
taints = []
approval = true
args.amount.type = "integer"

[tools.echo]
taints = []
args.text.type = "string"

[tools.read_file]
taints = []
args.path.under = ['FILES']
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def broker(files):
    with sealbus.PrivateBroker(POLICY.replace("FILES", str(files))) as broker:
        yield broker


@pytest.fixture
def writer(broker):
    return broker.client("writer")


@pytest.fixture
def reader(broker):
    return broker.client("reader")


@pytest.fixture
def assistant(broker):
    return broker.client("assistant")


@pytest.fixture
def worker(broker):
    return broker.client("worker")
