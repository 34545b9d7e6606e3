"""Whatever breaks, a login ends at the password prompt, and never at a wrong yes."""

import contextlib
import os
import pwd
import select
import signal
import socket

import pytest
from support import pam
from support.pam import assert_password_only


def test_with_no_daemon(biod):
    biod.kill()
    assert_password_only(biod)
    assert "systemctl restart biod" in biod.ctl("status", expect=3).stderr


def test_with_a_frozen_daemon(biod):
    biod.process.send_signal(signal.SIGSTOP)
    try:
        assert_password_only(biod)
        assert "frozen" in biod.ctl("status", expect=3).stderr
    finally:
        biod.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
@pytest.mark.parametrize("mode, first", [("either", "prompt"), ("finger", "info")])
def test_with_a_daemon_lost_in_the_middle(biod, fate, mode, first):
    login = pam.Login(biod, pam.above_unix(biod, f"mode={mode} timeout=600")).expect(first)
    biod.process.send_signal(fate)
    assert login.type("correct horse").result() == pam.SUCCESS
    biod.kill()


def test_with_no_reader(biod):
    del biod.environment["FP_VIRTUAL_DEVICE"]
    biod.restart()
    assert_password_only(biod)
    biod.ctl("verify", "--with", "finger", by="alice", expect=3)


@pytest.mark.parametrize("command", ["ERROR 0", "ERROR 5", "UNPLUG"])
def test_with_a_reader_that_fails(biod, command):
    login = pam.Login(biod, pam.above_unix(biod, "mode=finger")).expect("info")
    biod.reader.send(command)
    assert login.expect("prompt", "Password").type("correct horse").result() == pam.SUCCESS


def test_with_a_reader_that_hangs(biod):
    stuck = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info")
    for command in "SET_CANCELLATION_ENABLED 0", "SLEEP 600000":
        biod.reader.send(command)
    stuck.process.kill()
    login = pam.Login(biod, pam.above_unix(biod, "mode=finger timeout=600"))
    assert login.type("correct horse").result() == pam.SUCCESS


def test_a_second_daemon_does_not_disturb_the_first(biod, make_daemon):
    assert "in use" in make_daemon("device").refusal_to_start()
    biod.ctl("verify", by="alice", touches=["one"])


@pytest.mark.parametrize(
    "reply, uid, result",
    [(b"\x46\0\0", 0, pam.SUCCESS), (b"\x46\0\0", 65534, pam.AUTHINFO_UNAVAIL)]
    + [(junk, 0, pam.AUTHINFO_UNAVAIL) for junk in (b"\x46\0", b"\0\0\0", b"\x46\xff\xff" + bytes(70000))],
    ids=["root's yes", "another user's yes", "half a yes", "unknown frame", "oversized"],
)
def test_the_module_believes_only_a_whole_yes_from_root(make_daemon, reply, uid, result):
    daemon = make_daemon()
    daemon.runtime.mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(daemon.runtime / "pam.sock"))
        os.seteuid(uid)
        listener.listen()
        os.seteuid(0)
        login = pam.Login(daemon, pam.alone(daemon, "mode=finger"))
        with listener.accept()[0] as client:
            if client.recv(4096):
                client.send(reply)
        assert login.result() == result


@pytest.fixture
def stand_in(make_daemon):
    """A daemon that does not run, and its pam.sock, for a test to answer on."""
    daemon = make_daemon()
    daemon.runtime.mkdir()
    with socket.create_server(str(daemon.runtime / "pam.sock"), family=socket.AF_UNIX) as listener:
        yield daemon, listener


def test_heartbeats_with_no_offer_do_not_hold_up_the_password(stand_in):
    daemon, listener = stand_in
    login = pam.Login(daemon, pam.above_unix(daemon, "mode=either timeout=600"))
    with listener.accept()[0] as module, contextlib.suppress(ConnectionError):
        module.recv(4096)
        while not select.select([module], [], [], 0.2)[0]:
            module.send(b"\x40\0\0")
    assert login.expect("prompt", "Password").type("correct horse").result() == pam.SUCCESS


def test_a_request_that_the_module_gives_up_is_closed_while_its_prompt_stays(stand_in):
    daemon, listener = stand_in
    login = pam.Login(daemon, pam.above_unix(daemon, "mode=either"))
    with listener.accept()[0] as module:
        module.recv(4096)
        module.send(b"\x45\0\1\1")  # A finger is on offer. Then the daemon is silent.
        login.expect("prompt")
        assert module.recv(1) == b""
    assert login.type("correct horse").result() == pam.SUCCESS


def test_a_client_sends_nothing_to_another_users_daemon(make_daemon):
    daemon = make_daemon()
    daemon.runtime.mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(daemon.runtime / "biod.sock"))
        os.seteuid(pwd.getpwnam("bob").pw_uid)
        listener.listen()
        os.seteuid(0)
        result = daemon.ctl("verify", "--with", "password", input="correct horse\n", expect=3)
        with listener.accept()[0] as client:
            assert client.recv(4096) == b""
    assert "served by another user" in result.stderr
