"""Waiting for a condition, or for a process to end."""

import os
import select
import time

PATIENCE = 20


def eventually(probe, what="the condition", patience=PATIENCE, interval=0.002):
    """Returns the first true value of `probe`. For states that raise no event, such as a socket accepting."""
    deadline = time.monotonic() + patience
    while not (value := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        select.select([], [], [], interval)
    return value


def has_ended(pid, within=PATIENCE):
    """Whether that process ends in that many seconds, or has already."""
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    with open(handle):
        return bool(select.select([handle], [], [], within)[0])
