"""A broker of one's own, for notebooks and tests."""

from __future__ import annotations

import atexit
import json
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any, Self

from ._client import Client, close_quietly
from ._errors import KINDS, Error, Failed, UsageError

PROGRAM = Path(__file__).parent / "bin" / "sealbus"

# The shell stops the broker and removes its directory at a line of input or at its end, so neither outlives
# a process that is killed. It lets go of its output so that a broker's death ends ours.
_SUPERVISOR = """
"$0" serve --json --dir "$1" --any-port &
exec >&-
read -r _
kill $!
wait
rm -rf -- "$1"
"""


def _error_in(status: int, output: str, diagnostics: str) -> Error:
    try:
        fields = json.loads(output.rstrip().rpartition("\n")[2])
        id = int(fields["id"]) if fields.get("id") else None
        return KINDS[status](fields["code"], fields["reason"], fields["remedy"], fields.get("rule", ""), id)
    except (LookupError, ValueError):
        reason = f"sealbus ended with status {status}: {diagnostics or output}"
        return Failed("internal", reason, "See its output.")


class PrivateBroker:
    """A real broker on a temporary directory and a free loopback port, whatever the policy's `listen`.

    `policy` is the text of a policy, or the path of one. It runs until it is closed or Python exits.
    """

    def __init__(self, policy: str | os.PathLike[str]) -> None:
        if isinstance(policy, str) and policy.endswith(".toml") and "\n" not in policy:
            reason = f"A str is a policy's text, and {policy!r} looks like a file's name."
            raise UsageError("invalid_input", reason, "Give a pathlib.Path.")
        text = policy.encode() if isinstance(policy, str) else Path(policy).read_bytes()
        self.directory = Path(tempfile.mkdtemp(prefix="sealbus-"))
        self._roles: dict[str, str] = {}
        self._enrolling = threading.Lock()
        self._clients: list[Client] = []
        log = self.directory / "broker.log"
        try:
            (self.directory / "sealbus.toml").write_bytes(text)
            self.run("init")
            with log.open("w") as diagnostics:
                # In a session of its own, it does not hear the Ctrl-C that interrupts a notebook's cell.
                supervisor = subprocess.Popen(
                    ["/bin/sh", "-c", _SUPERVISOR, PROGRAM, self.directory],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=diagnostics,
                    encoding="utf-8",
                    start_new_session=True,
                )
        except BaseException:
            shutil.rmtree(self.directory)
            raise
        self._supervisor = supervisor
        self._owner = os.getpid()
        atexit.register(self.close)

        greeting = supervisor.stdout.readline() if supervisor.stdout else ""
        if "listen" not in json.loads(greeting or "{}"):
            error = _error_in(1, greeting, log.read_text(errors="replace"))
            self.close()
            raise error
        self.address: str = json.loads(greeting)["listen"]

    def key_file(self, role: str, name: str | None = None) -> Path:
        """The key of an agent in this role, for use anywhere. Its name is the role's unless one is given."""
        name = name or role
        with self._enrolling:
            if name not in self._roles:
                self.run("agent", "add", "--role", role, "--", name)
                self._roles[name] = role
        if self._roles[name] != role:
            reason = f"The agent {name} has the role {self._roles[name]} already."
            raise UsageError("already_exists", reason, "Choose another name.")
        return self.directory / "keys" / f"{name}.key"

    def client(self, role: str, name: str | None = None) -> Client:
        """Connects as that agent. Clients with one name are one agent, and share its taint."""
        client = Client(self.key_file(role, name))
        self._clients.append(client)
        return client

    def run(self, *arguments: str | int) -> list[Any]:
        """Runs a `sealbus` command here, such as `run("trace", error.id)`, and returns its JSON lines."""
        command = [str(PROGRAM), "--json", "--dir", str(self.directory), *map(str, arguments)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode != 0:
            output, diagnostics = (each.decode(errors="replace") for each in (done.stdout, done.stderr))
            raise _error_in(done.returncode, output, diagnostics)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def close(self) -> None:
        """Closes the clients that it made, stops the broker and deletes its directory."""
        if os.getpid() != self._owner or self._supervisor.returncode is not None:
            return
        atexit.unregister(self.close)
        try:
            while self._clients:
                close_quietly(self._clients.pop())
        finally:
            self._supervisor.communicate("\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
