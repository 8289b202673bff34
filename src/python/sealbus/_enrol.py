"""Joining a bus with a token."""

from __future__ import annotations

import os

from . import _native
from ._driving import finish


def enrol(token: str, key_file: str | os.PathLike[str], *, address: str = "", patience: float = 2) -> str:
    """Makes a key in `key_file`, enrols it with a token from `sealbus token new`, and returns its name.

    Call it at every start: if the file is there it only finishes what an earlier call began. It blocks.
    """
    return finish(_native.enrol(token, os.fsencode(key_file), address, patience))
