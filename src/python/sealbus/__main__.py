"""The `sealbus` command."""

import os
import sys

from ._private_broker import PROGRAM


def main() -> None:
    os.execv(PROGRAM, ["sealbus", *sys.argv[1:]])


if __name__ == "__main__":
    main()
