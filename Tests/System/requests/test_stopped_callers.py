"""A caller that is stopped lets go of the reader, and asks again when it resumes."""

import contextlib
import signal
import subprocess

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.waiting import eventually


def another_login_gets_the_touch(daemon):
    live = pam.Login(daemon, pam.alone(daemon, "mode=finger"))
    while "finger" not in live.next()[1]:
        pass
    daemon.reader.touch("one")
    assert live.result() == pam.SUCCESS
    daemon.reader.wait_until_closed()


@pytest.mark.parametrize("mode, first", [("finger", "info"), ("either", "prompt")])
def test_a_pam_host(biod, mode, first):
    stopped = pam.Login(biod, pam.alone(biod, f"mode={mode} timeout=600 tries=1")).expect(first)
    eventually(biod.reader.is_open)
    pam.stop(stopped.process)
    eventually(lambda: not biod.reader.is_open(), "the stopped host to let go")
    another_login_gets_the_touch(biod)
    stopped.process.send_signal(signal.SIGCONT)
    biod.reader.touch("stranger")
    while (said := stopped.next())[0] == "info":
        pass
    assert said[0] == "error" and "failed" in said[1]
    stopped.process.kill()


@pytest.mark.parametrize("finger", ["one", "stranger"])
def test_a_touch_just_after_the_stop_is_neither_a_yes_nor_a_miss(biod, finger):
    stopped = pam.Login(biod, pam.alone(biod, "mode=finger timeout=600")).expect("info", "finger")
    pam.stop(stopped.process)
    with contextlib.suppress(ConnectionError):
        biod.reader.touch_now(finger)
    biod.reader.wait_until_closed()
    assert biod.events()[2:] == ["request_abandoned"]
    stopped.process.kill()


@pytest.mark.parametrize(
    "line", ["biodctl secret get mail", "ssh-add -T key.pub", "biodctl enroll left-thumb --user alice"]
)
def test_a_client_of_another_socket(biod, line):
    biod.ctl("secret", "set", "mail", by="alice", input="hunter2")
    (biod.folder / "key.pub").write_text(biod.ctl("key", "create", "id", "--for", "ssh", by="alice").stdout)
    is_enrolment = "enroll" in line
    environment = {"SSH_AUTH_SOCK": f"{biod.runtime}/ssh-agent.sock", "PATH": f"{sandbox.BIN}:/usr/bin"}
    biod.reader.wait_until_closed()
    client = subprocess.Popen(
        [*sandbox.as_user(None if is_enrolment else "alice"), *line.split()],
        env=biod.client_environment | environment,
        cwd=biod.folder,
        stdin=subprocess.DEVNULL,
    )
    eventually(biod.reader.is_open)
    pam.stop(client)
    eventually(lambda: not biod.reader.is_open(), "the stopped client to let go")
    another_login_gets_the_touch(biod)
    client.send_signal(signal.SIGCONT)
    for finger in ["two"] * 7 if is_enrolment else ["one"]:
        biod.reader.touch(finger)
    assert finish(client).returncode == 0


def test_a_client_on_the_bus(desktop, make_daemon):
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    client = subprocess.Popen(
        ["stdbuf", "-oL", sandbox.UNPACKED / "usr/bin/fprintd-verify", "alice"],
        env=desktop.environment | {"PATH": "/usr/bin"},
        stdout=subprocess.PIPE,
        text=True,
    )
    while "Verifying" not in client.stdout.readline():
        assert client.poll() is None
    pam.stop(client)
    live = pam.Login(daemon, pam.alone(daemon, "mode=finger timeout=10"))
    while "finger" not in live.next()[1]:
        pass
    daemon.reader.touch("one")
    assert live.result() == pam.SUCCESS
    client.send_signal(signal.SIGCONT)
    daemon.reader.touch("stranger")
    assert "verify-no-match" in finish(client).stdout
