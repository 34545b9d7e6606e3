"""Whatever breaks, a login ends at the password prompt, and never at a wrong yes."""

import os
import random
import signal
import socket
import subprocess
import threading

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.reader import connect


def assert_password_only(daemon):
    for service in "sudo", "some-service":
        login = pam.Login(daemon, pam.above_unix(daemon), service).expect("prompt", "Password")
        assert login.type("correct horse").result() == pam.SUCCESS


def refusal_to_start(daemon):
    daemon.launch()
    process, daemon.process = daemon.process, None
    assert process.wait(20) == 1
    return daemon.log.read_text().splitlines()[-1]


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


def test_with_a_full_disk_until_there_is_room_again(make_daemon):
    daemon = make_daemon("device")
    daemon.state.mkdir()
    sandbox.run("mount", "-t", "tmpfs", "-o", "size=1m,mode=700", "tmpfs", daemon.state)
    daemon.start().enroll()
    daemon.set_passcode()
    subprocess.run(["dd", "if=/dev/zero", f"of={daemon.state}/filler"], capture_output=True)
    for finger in "one", "stranger":
        login = pam.Login(daemon, pam.alone(daemon, "mode=finger")).expect("info")
        daemon.reader.touch(finger)
        assert (login.result(), len(login.lines)) == (pam.AUTHINFO_UNAVAIL, 1)  # The two look the same.
    assert_password_only(daemon)
    (daemon.state / "filler").unlink()
    # The wrong finger that could not be written then counts now.
    daemon.ctl("verify", "--with", "finger", by="alice", touches=["stranger"] * 3, expect=1)
    daemon.ctl("verify", "--with", "finger", by="alice", touches=["stranger"], expect=1)
    assert daemon.status()["lockedOut"] is True
    daemon.stop()
    sandbox.run("umount", daemon.state)


def test_with_a_damaged_database_which_is_left_as_it_is(biod):
    biod.stop()
    biod.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    junk = b"not a database" * 100
    (biod.state / "biod.db").write_bytes(junk)
    assert "not a database" in refusal_to_start(biod)
    assert (biod.state / "biod.db").read_bytes() == junk
    assert_password_only(biod)


@pytest.mark.parametrize(
    "content, complaint",
    [(bytes(32), "not the key of this store"), (b"short", "is damaged"), (None, "No such file")],
)
def test_with_the_wrong_master_key_nothing_is_served_or_changed(biod, content, complaint):
    biod.stop()
    path = biod.state / "master.key"
    original = path.read_bytes()
    path.write_bytes(content) if content else path.unlink()
    assert complaint in biod.start().ctl("status", expect=3).stderr
    assert_password_only(biod)
    biod.stop()
    assert (path.read_bytes() if path.exists() else None) == content
    path.touch(0o600)
    path.write_bytes(original)
    biod.start().ctl("verify", by="alice", touches=["one"])
    assert "security_alert_tampering" not in biod.events()


def test_a_store_from_a_later_version_is_refused(biod):
    biod.stop()
    biod.sql("PRAGMA user_version = 999")
    assert "later version" in refusal_to_start(biod)


def test_a_second_daemon_does_not_disturb_the_first(biod, make_daemon):
    assert "in use" in refusal_to_start(make_daemon("device"))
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


def test_kill_9_loses_nothing_that_was_acknowledged(make_daemon):
    daemon, dice = make_daemon("device"), random.Random(9)
    acknowledged = []
    for turn in range(12):
        daemon.start()
        killer = threading.Timer(dice.uniform(0, 0.25), daemon.process.kill)
        killer.start()
        while daemon.process.poll() is None:
            user = f"user{turn}-{len(acknowledged)}"
            enrolment = daemon.begin("enroll", "--user", user)
            while enrolment.poll() is None:
                if reader := connect(daemon.reader.path):
                    with reader:
                        try:
                            reader.sendall(b"SCAN one")
                            reader.recv(1)
                        except ConnectionError:
                            pass
            if finish(enrolment).returncode == 0:
                acknowledged.append(user)
        killer.join()
    daemon.start()
    assert acknowledged
    for user in acknowledged:
        assert daemon.status(user)["fingers"] == ["right-index-finger"]
    # No finger is without its key, and no change without its audit entry.
    events = daemon.events()
    assert events.count("key_created") == events.count("finger_enrolled") >= len(acknowledged)
    daemon.ctl("audit", "verify")
    daemon.ctl("verify", "--user", acknowledged[-1], touches=["one"])
