"""A process's memory."""

import resource
from contextlib import contextmanager


def peak_memory(daemon):
    """In MB, since it started."""
    with open(f"/proc/{daemon.process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


@contextmanager
def short_of_memory(process):
    """Leaves a process enough for a thread, and too little for Argon2id."""
    with open(f"/proc/{process.pid}/status") as status:
        used = next(int(line.split()[1]) << 10 for line in status if line.startswith("VmData"))
    before = resource.prlimit(process.pid, resource.RLIMIT_DATA, (used + (40 << 20), resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.prlimit(process.pid, resource.RLIMIT_DATA, before)
