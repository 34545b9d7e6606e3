"""A daemon runs for months, so a login must leave nothing behind in it."""

import re
from pathlib import Path

import pytest
from support import pam
from support.daemon import outcome
from support.desktop import finger_login
from support.soak import rounds
from support.waiting import eventually

# SQLite's page cache fills in the first fifth of the long run. In the short one it is still filling.
ALLOWANCE_KB = rounds(400, 128)


def footprint(daemon):
    """Anonymous memory in kB, descriptors and threads of both processes, once the reader has closed."""
    daemon.reader.wait_until_closed()
    with daemon.varlink() as call:
        call("ListRequests")  # By its answer, the daemon has seen the earlier clients go.
        both = [Path(f"/proc/{pid}") for pid in (daemon.process.pid, daemon.drivers())]
        rollups = "".join((process / "smaps_rollup").read_text() for process in both)
        counts = [sum(len(list((process / kind).iterdir())) for process in both) for kind in ("fd", "task")]
        return sum(map(int, re.findall(r"Anonymous: +(\d+)", rollups))), *counts


def verify(daemon, finger):
    """Minutes of this heat the reader, in libfprint's model of it, and it then rests past the deadline."""
    for _ in range(20):
        said = outcome(daemon.ask("Verify", user="alice", touch=finger, proof={"tries": 1}))
        if said != "TimedOut":
            break
        print("the reader was resting")
    return said


def log_in_ten_times(daemon, desktop):
    assert verify(daemon, "stranger") == "WrongFinger"
    for _ in range(7 if desktop else 10):
        assert verify(daemon, "one") == "yes"
    if not desktop:
        return
    for _ in range(2):
        assert finger_login(daemon) == pam.SUCCESS
    client = desktop.claim()
    assert client.verify(daemon.reader, "one") == "verify-match"
    client.call("Release")
    desktop.clients.pop().close()


@pytest.mark.soak
@pytest.mark.parametrize("services", ["varlink", "all"])
def test_memory_and_descriptors_stay_flat_over_many_logins(make_desktop, make_daemon, services):
    """Varlink alone is many times as quick, and shows whether a leak is in a service or behind them all."""
    daemon, desktop, logins = make_daemon("device"), None, rounds(500, 100_000)
    if services == "all":
        desktop = make_desktop(logind=True)
        desktop.logind.put_callers_in(desktop.logind.add_session("alice"))
        desktop.attach(daemon)
    daemon.start().enroll()
    fifths = []
    for _ in range(5):
        for _ in range(logins // 50):
            log_in_ten_times(daemon, desktop)
        fifths.append(footprint(daemon))
    print(f"(kB, descriptors, threads) after each {logins // 5} logins: {fifths}")
    memory, descriptors, threads = fifths[0]
    assert fifths[-1][0] <= memory + ALLOWANCE_KB
    eventually(lambda: footprint(daemon)[1] <= descriptors, "descriptors to be closed")
    assert fifths[-1][2] <= threads + 2  # On a busy machine, GLib's pool of threads grows a little.
    assert daemon.sql("SELECT count(*) FROM audit WHERE type = 'login_succeeded'") == [(logins,)]
