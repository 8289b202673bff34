"""One exception for each kind of error. docs/errors.md lists the codes."""


class Error(Exception):
    """Why something was not done."""

    def __init__(self, code: str, reason: str, remedy: str, rule: str = "", id: int | None = None) -> None:
        super().__init__(code, reason, remedy, rule, id)
        self.code = code
        self.reason = reason
        self.remedy = remedy
        self.rule = rule
        """The policy key that decided, if one did."""
        self.id = id
        """What to pass to `sealbus trace`, if the broker recorded it."""

    def __str__(self) -> str:
        return f"{self.reason} [{self.code}] {self.remedy}"


class Failed(Error):
    """The broker, the network or the system let it down."""


class UsageError(Error):
    """The input or the configuration is wrong."""


class Denied(Error):
    """The policy or the broker refused it."""


class TimedOut(Error):
    """The wait ran out, or the command is still waiting for approval."""


# By the SDK's ErrorKind, which is also the command line's exit status.
KINDS: dict[int, type[Error]] = {1: Failed, 2: UsageError, 3: Denied, 4: TimedOut}
