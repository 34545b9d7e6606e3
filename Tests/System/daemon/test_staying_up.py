"""No client, limit or reader of the log keeps a login from being served."""

import contextlib
import fcntl
import json
import os
import re
import resource
import signal
import socket
import subprocess
import sys

import pytest
from gi.repository import GLib
from support import pam
from support.daemon import finish, outcome
from support.desktop import (
    FLOOD,
    FPRINT,
    VERIFY,
    BusError,
    configure,
    finger_login,
    named_error,
)
from support.history import replace_audit_log
from support.memory import short_of_memory
from support.reader import connect, connect_as
from support.waiting import eventually

ACCENTS = "a" + "\u0316\u0301" * 20_000


@pytest.mark.parametrize(
    "call",
    [
        {"method": ACCENTS},
        {"method": "org.biod.GetStatus", ACCENTS: 1},
        {"method": "org.biod.Enroll", "parameters": {"finger": ACCENTS}},
        {"method": "org.biod.GetSecret", "parameters": {"name": "n" * 1_000_000}},
        {"method": "org.biod.SetSecret", "parameters": {"name": "n", "value": ACCENTS}},
        {"method": "org.biod.SetSecret", "parameters": {"name": "n", "value": "\n" * 1_000_000}},
        {"method": "org.biod.GetStatus", "parameters": dict.fromkeys(range(100_000), 0)},
    ],
    ids=["method", "key", "finger", "name", "value", "escapes", "many values"],
)
@pytest.mark.parametrize("is_escaped", [False, True])
def test_a_call_that_would_take_long_to_read_is_refused_by_its_size(fresh, call, is_escaped):
    with connect(fresh.runtime / "biod.sock") as connection:
        connection.sendall(json.dumps(call, ensure_ascii=is_escaped).encode() + b"\0")
        reply = json.loads(connection.recv(1 << 20)[:-1])
    assert outcome(reply) == "InvalidInput" and "too long" in reply["parameters"]["message"]


def test_every_field_may_be_as_long_as_its_own_limit_in_any_script(biod):
    text = {
        name: "\u00e9" * (size // 2) for name, size in [("audience", 1024), ("nonce", 1024), ("reason", 256)]
    }
    assert outcome(biod.ask("Sign", user="alice", touch="one", **text)) == "yes"


def test_a_long_name_on_the_bus_is_refused_by_its_size(desktop, make_daemon):
    desktop.attach(make_daemon("device")).start()
    with pytest.raises(BusError, match="LimitsExceeded"):
        desktop.claim().call("EnrollStart", ACCENTS)


def test_calls_that_have_piled_up_on_the_bus_cost_no_other_user_the_finger(make_desktop, make_daemon):
    desktop = make_desktop(logind=True)
    desktop.logind.put_callers_in(desktop.logind.add_session("alice"))
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    pam.stop(daemon.process)
    command = [sys.executable, "-c", FLOOD, FPRINT]
    with subprocess.Popen(command, env=os.environ | desktop.environment, stdout=subprocess.PIPE) as flood:
        try:
            assert all(flood.stdout.readline() for _ in range(50))
        finally:
            flood.kill()
            daemon.process.send_signal(signal.SIGCONT)
    assert finger_login(daemon, by="alice") == pam.SUCCESS
    assert desktop.claim().verify(daemon.reader, "one") == "verify-match"


def test_a_bus_that_starts_after_the_daemon_is_joined(make_daemon, make_desktop, folder):
    daemon = make_daemon("device")
    daemon.environment["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={folder}/bus"
    daemon.start().enroll()
    desktop = make_desktop(logind=True)
    eventually(lambda: desktop.connection.has_owner(FPRINT), "biod to join the bus")
    assert desktop.claim().verify(daemon.reader, "one") == "verify-match"
    assert eventually(desktop.logind.inhibitors) == [("sleep", "biod", "delay")]


@pytest.mark.parametrize("limit", [48, 128])
@pytest.mark.parametrize(
    "message", [b"", b'{"method":"org.biod.ListRequests","parameters":{"seen":0}}\0'], ids=["idle", "busy"]
)
def test_under_a_low_descriptor_limit_one_users_connections_keep_no_login_out(biod, limit, message):
    resource.prlimit(biod.process.pid, resource.RLIMIT_NOFILE, (limit, limit))
    held = []
    for name in ["biod.sock"] if message else ["biod.sock", "pam.sock", "ssh-agent.sock"]:
        for _ in range(128):
            held.append(connect_as("bob", biod.runtime / name))
            with contextlib.suppress(ConnectionError):
                held[-1].sendall(message)
    assert finger_login(biod) == pam.SUCCESS
    biod.ctl("verify", "--with", "password", by="alice", input="correct horse\n")
    for connection in held:
        connection.close()


def test_a_broken_store_is_logged_once_however_many_logins_meet_it(biod):
    biod.sql("ALTER TABLE sealed RENAME TO broken")
    for _ in range(20):
        assert pam.Login(biod, pam.alone(biod)).result() == pam.AUTHINFO_UNAVAIL
    [line] = biod.log.read_text().splitlines()
    assert "no such table: sealed" in line


def test_a_log_that_nobody_reads_blocks_nothing_and_says_what_it_dropped(make_daemon, folder):
    daemon = make_daemon("device")
    os.mkfifo(daemon.log)
    log = os.open(daemon.log, os.O_RDWR | os.O_NONBLOCK)
    size = fcntl.fcntl(log, fcntl.F_SETPIPE_SZ, 4096)
    os.write(log, bytes(size))
    configure(daemon, "a wrong line\n").launch()
    try:
        eventually(lambda: connect(daemon.runtime / "biod.sock"), "the daemon to start").close()
        daemon.enroll()
        assert finger_login(daemon) == pam.SUCCESS
    finally:
        os.read(log, size)
    daemon.sql("ALTER TABLE sealed RENAME TO broken")
    pam.Login(daemon, pam.alone(daemon)).result()
    assert b"1 lines were dropped" in os.read(log, size)
    daemon.stop()
    os.close(log)


@pytest.mark.parametrize("mode", ["either", "finger", "passcode"])
def test_with_a_frozen_daemon_the_module_asks_to_wait_two_seconds_at_most(biod, mode):
    """This adds up the timeouts that run out, which a busy machine can only make shorter."""
    trace = biod.folder / "trace"
    pam.stop(biod.process)
    try:
        wrapper = [
            "strace",
            "-f",
            "-o",
            trace,
            "-e",
            "trace=poll,ppoll,select,pselect6,nanosleep,clock_nanosleep",
        ]
        login = pam.Login(biod, pam.above_unix(biod, f"mode={mode}"), wrapper=wrapper).expect(
            "prompt", "Password"
        )
        assert login.type("correct horse").result() == pam.SUCCESS
    finally:
        biod.process.send_signal(signal.SIGCONT)
    calls = [line for line in trace.read_text().splitlines() if re.search(r"sleep|Timeout", line)]
    waits = [int(re.search(r" poll\(.*\], \d+, (\d+)\)", line)[1]) for line in calls]
    assert len(waits) >= 2 and sum(waits) <= 2000, calls


def test_a_passcode_that_could_not_be_hashed_is_not_counted(biod):
    biod.set_passcode()
    with short_of_memory(biod.process):
        for _ in range(12):
            refused = biod.ctl("verify", "--with", "passcode", by="alice", input="271828\n", expect=3)
    assert "too little free memory" in refused.stderr and "invalid_passcode" not in biod.events()
    replies = [biod.ask("Verify", user="alice", proof={"passcode": "999000"}) for _ in range(5)]
    assert [outcome(reply) for reply in replies] == ["WrongPasscode"] * 4 + ["LockedOut"]


def test_a_passcode_whose_count_could_not_be_written_is_not_counted(biod):
    biod.set_passcode()
    with biod.injecting("pwrite64:error=ENOSPC"):
        assert outcome(biod.ask("Verify", user="alice", proof={"passcode": "271828"})) == "Unavailable"
    replies = [biod.ask("Verify", user="alice", proof={"passcode": "999000"}) for _ in range(5)]
    assert [outcome(reply) for reply in replies] == ["WrongPasscode"] * 4 + ["LockedOut"]


def seated_desktop(make_desktop):
    desktop = make_desktop(logind=True)
    desktop.logind.put_callers_in(desktop.logind.add_session("alice"))
    return desktop


def test_desktops_and_logind_are_served_again_after_the_bus_restarts(make_desktop, make_daemon):
    desktop = seated_desktop(make_desktop)
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    descriptors = []
    for _ in range(3):
        desktop.claim().listen()
        desktop.process.kill()
        desktop.stop()
        eventually(lambda: not daemon.reader.is_open(), "the old claim to end")
        assert pam.Login(daemon, pam.alone(daemon, "mode=finger")).result() == pam.AUTHINFO_UNAVAIL
        desktop = seated_desktop(make_desktop)
        eventually(lambda now=desktop: now.connection.has_owner(FPRINT), "biod to join the new bus")
        assert eventually(desktop.logind.inhibitors) == [("sleep", "biod", "delay")]
        assert finger_login(daemon, by="alice") == pam.SUCCESS
        client = desktop.claim()
        assert client.verify(daemon.reader, "one") == "verify-match"
        client.call("Release")
        descriptors.append(len(os.listdir(f"/proc/{daemon.process.pid}/fd")))
    assert descriptors[-1] <= descriptors[0]
    assert daemon.status()["problems"] == []


def test_a_client_that_never_pauses_does_not_keep_a_scan_from_being_cancelled(biod):
    biod.stop()
    replace_audit_log(biod, [(time, "login_succeeded", "alice") for time in range(500)])
    biod.start()
    asking = biod.begin("verify", "--with", "finger", by="alice")
    assert "finger" in asking.stderr.readline()
    call = json.dumps({"method": "org.biod.ReadAudit", "oneway": True}).encode() + b"\0"
    floods = [connect(biod.runtime / "biod.sock") for _ in range(8)]

    def has_closed():
        for flood in floods:
            with contextlib.suppress(BlockingIOError):
                flood.send(call * 100, socket.MSG_DONTWAIT)
        return not biod.reader.is_open()

    assert not any(has_closed() for _ in range(20))
    asking.kill()
    eventually(has_closed, "the reader to close", interval=0)
    for flood in floods:
        flood.close()
    finish(asking)


def test_calls_that_ask_for_no_reply_do_not_pile_up_behind_polkit(desktop, make_daemon):
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    client, question = desktop.client("bob"), GLib.Variant("(s)", [""])
    client.call("ListEnrolledFingers", "alice")  # Once the bus has named it, its calls keep their order.
    desktop.polkit.hold(VERIFY)
    for count in range(300):
        client.bus.call(FPRINT, client.path, f"{FPRINT}.Device", "ListEnrolledFingers", question, None, 0, -1)
        if count % 20 == 0:  # Few enough at once that each is taken in.
            daemon.status()
    with named_error("PermissionDenied"):
        client.call("ListEnrolledFingers", "")
    desktop.polkit.answer()
    assert desktop.client("alice").call("ListEnrolledFingers", "") == ["right-index-finger"]
