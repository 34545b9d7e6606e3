"""The agent, with real OpenSSH and git, and its reuse windows."""

import base64
import os
import random
import struct
import subprocess

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.reader import connect
from support.ssh import begin, begin_ssh, by_touch, make_key, must_ask, try_key
from support.waiting import PATIENCE, eventually

FAILURE = b"\x05"


def test_a_forwarded_request_takes_a_touch_of_its_own_and_is_shown_as_forwarded(biod):
    public = make_key(biod, "--reuse", "300")
    by_touch(biod, try_key(biod))
    ssh = begin_ssh(biod, f"ssh-add -T {public} && ssh-add -T {public}", "-A")  # The login is in the window.
    seen = []

    def listening():
        requests = biod.ask("ListRequests", user="alice")["parameters"]["requests"]
        return [r for r in requests if r["id"] not in seen and r.get("reader", {}).get("event") == "touch"]

    for _ in range(2):
        [request] = eventually(listening)
        assert "forwarded" in request["action"]
        seen.append(request["id"])
        biod.reader.touch("one")
    assert finish(ssh).returncode == 0
    ssh.server.wait()
    details = [event["detail"] for event in biod.json("audit", "--type", "ssh_signed")]
    assert [(detail.split(",")[0], "forwarded" in detail) for detail in details] == [
        ("fpt", False),
        ("fpt reused", False),
        ("fpt", True),
        ("fpt", True),
    ]


def test_a_forwarded_request_opens_no_window_whatever_the_far_side_says_next(biod):
    biod.enroll("root")
    public = biod.folder / "key.pub"
    public.write_text(biod.ctl("key", "create", "id", "--for", "ssh", "--reuse", "300").stdout)
    binding = b"\x1b" + b"".join(map(string, [b"session-bind@openssh.com", b"key", b"session", b"signature"]))
    signing = b"\x0d" + string(base64.b64decode(public.read_text().split()[1])) + string(b"\0") + bytes(4)
    biod.reader.wait_until_closed()
    with connect(biod.runtime / "ssh-agent.sock") as agent:
        for is_forwarding in b"\1", b"\0":
            agent.sendall(string(binding + is_forwarding))
            assert agent.recv(4096) == string(b"\6")
        agent.sendall(string(signing))
        biod.reader.touch("one")
        assert agent.recv(4096)[4] == 14
    local = try_key(biod, by="root")
    eventually(lambda: biod.begin("deny").wait() == 0, "the local request to wait")
    assert finish(local).returncode != 0


def test_a_touch_logs_in_to_a_real_sshd(biod):
    make_key(biod)
    ssh = begin_ssh(biod, "id -un")
    assert by_touch(biod, ssh).stdout == "bob\n"
    ssh.server.wait()
    [event] = biod.json("audit", "--type", "ssh_signed")
    assert (event["device"], event["detail"].endswith("reason: log in as bob")) == ("github", True)


def test_a_touch_signs_a_commit_that_git_verifies(biod):
    public = make_key(biod)
    (biod.folder / "signers").write_text(f"alice@example.com {public.read_text()}")
    settings = [
        "user.name=alice",
        "user.email=alice@example.com",
        "gpg.format=ssh",
        f"user.signingkey={public}",
    ]
    settings.append(f"gpg.ssh.allowedSignersFile={biod.folder}/signers")
    git = ["git", "-C", "/run/alice", *[word for setting in settings for word in ("-c", setting)]]
    finish(begin(biod, *git, "init"))
    by_touch(biod, begin(biod, *git, "commit", "--allow-empty", "-S", "-m", "Signed"))
    assert (
        'Good "git" signature for alice@example.com'
        in finish(begin(biod, *git, "verify-commit", "HEAD")).stderr
    )


def test_each_user_sees_only_their_own_ssh_keys(biod):
    public = make_key(biod)
    assert finish(begin(biod, "ssh-add", "-L")).stdout == public.read_text()
    for user in "bob", "root":
        assert "no identities" in finish(begin(biod, "ssh-add", "-L", by=user)).stdout
        assert finish(try_key(biod, by=user)).returncode != 0


def test_wrong_fingers_sign_nothing(biod):
    make_key(biod)
    request = try_key(biod)
    for _ in range(3):
        biod.reader.touch("stranger")
    assert finish(request).returncode != 0


@pytest.mark.parametrize("obstacle", ["no reader", "locked out"])
@pytest.mark.parametrize("secret", ["271828", "correct horse"])
def test_a_waiting_request_is_approved_by_passcode_or_password(biod, obstacle, secret):
    make_key(biod)
    biod.set_passcode()
    if obstacle == "no reader":
        del biod.environment["FP_VIRTUAL_DEVICE"]
        biod.restart()
    else:
        biod.lock_out()
    request = try_key(biod)
    approve = ["approve", "--with", "passcode" if secret.isdigit() else "password"]
    eventually(lambda: "ssh-add" in finish(biod.begin(*approve, by="alice", input="999000\n")).stderr)
    biod.ctl(*approve, by="bob", input="battery staple\n", expect=1)
    assert request.poll() is None
    assert "wants to use the ssh key github" in biod.ctl(*approve, by="alice", input=secret + "\n").stderr
    assert finish(request).returncode == 0


def test_a_finger_key_cannot_be_approved_another_way(biod):
    make_key(biod, "--policy", "finger")
    request = try_key(biod)
    eventually(biod.reader.is_open)
    assert (
        "takes a finger"
        in biod.ctl(
            "approve",
            str(biod.requests()[0]["id"]),
            "--with",
            "password",
            by="alice",
            input="correct horse\n",
            expect=1,
        ).stderr
    )
    by_touch(biod, request)


def test_by_default_each_signature_takes_a_touch(biod):
    make_key(biod)
    by_touch(biod, try_key(biod))
    must_ask(biod, try_key(biod))


def test_a_reuse_window_serves_only_the_login_session_that_opened_it(biod):
    make_key(biod, "--reuse", "300")
    by_touch(biod, try_key(biod))
    assert finish(try_key(biod)).returncode == 0
    must_ask(biod, try_key(biod, new_login=True))
    assert finish(try_key(biod, by="bob")).returncode != 0
    assert [event["detail"].split(",")[0] for event in biod.json("audit", "--type", "ssh_signed")] == [
        "fpt",
        "fpt reused",
    ]


def waiting(daemon, count):
    def requests():
        return daemon.ask("ListRequests", user="alice")["parameters"]["requests"]

    eventually(lambda: len(requests()) == count, f"{count} requests to wait")
    return requests()


@pytest.mark.parametrize("answer", ["touch", "password"])
def test_the_answer_that_opens_a_window_serves_twenty_requests_that_wait(biod, answer):
    make_key(biod, "--reuse", "300")
    requests = [try_key(biod) for _ in range(20)]
    last = waiting(biod, 20)[-1]
    if answer == "touch":
        biod.reader.touch("one")
    else:
        biod.ctl("approve", str(last["id"]), "--with", "password", by="alice", input="correct horse\n")
    assert [finish(request).returncode for request in requests] == [0] * 20
    biod.reader.wait_until_closed()
    how = "fpt" if answer == "touch" else "pwd"
    signed = [event["detail"].split(",")[0] for event in biod.json("audit", "--type", "ssh_signed")]
    assert sorted(signed) == [how] + [f"{how} reused"] * 19
    assert "request_abandoned" not in biod.events()


@pytest.mark.parametrize("other", ["session", "key", "forwarded", "no window"])
def test_a_touch_serves_no_waiting_request_that_its_window_would_not(biod, other):
    public = make_key(biod, "--reuse", "0" if other == "no window" else "300")
    first = begin_ssh(biod, f"ssh-add -T {public}", "-A") if other == "forwarded" else try_key(biod)
    waiting(biod, 1)
    if other == "forwarded":
        # Its login opens a window. That is closed, so that the next local request waits too.
        biod.reader.touch("one")
        eventually(lambda: "forwarded" in waiting(biod, 1)[0]["action"])
        biod.ctl("key", "set", "github", "--reuse", "299", by="alice")
        first, second = try_key(biod), first
        number = waiting(biod, 2)[1]["id"]
        biod.ctl("approve", str(number), "--with", "password", by="alice", input="correct horse\n")
    else:
        if other == "key":
            public = biod.folder / "other.pub"
            public.write_text(
                biod.json("key", "create", "b", "--for", "ssh", "--reuse", "9", by="alice")["ssh"]
            )
        second = begin(biod, "ssh-add", "-T", public, new_login=other == "session")
        waiting(biod, 2)
        biod.reader.touch("one")
    assert finish(first).returncode == 0
    must_ask(biod, second)
    if other == "forwarded":
        second.server.wait()


def test_a_reuse_window_ends_by_itself_however_much_it_is_used(biod):
    make_key(biod, "--reuse", "1")
    by_touch(biod, try_key(biod))
    while (request := try_key(biod)) and eventually(
        lambda: request.poll() is not None or biod.reader.is_open()
    ):  # noqa: B023
        if request.poll() is None:
            return must_ask(biod, request)


@pytest.mark.parametrize(
    "event", ["lock", "switch", "suspend", "locker", "other session", "new finger", "delete"]
)
def test_a_reuse_window_ends(make_daemon, make_desktop, event):
    desktop = make_desktop(logind=True)
    session = desktop.logind.add_session("alice")
    desktop.logind.put_callers_in(session)
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    make_key(daemon, "--reuse", "300", "--policy", "finger")
    by_touch(daemon, try_key(daemon))
    assert finish(try_key(daemon, new_login=True)).returncode == 0  # logind's word on sessions comes first.
    if event in ("lock", "switch"):
        desktop.logind.update(session, **({"LockedHint": True} if event == "lock" else {"Active": False}))
        daemon.status()
        desktop.logind.update(session, LockedHint=False, Active=True)
    elif event == "suspend":
        desktop.logind.suspend()
        desktop.logind.resume()
    elif event == "locker":
        pam.Login(daemon, pam.alone(daemon), "swaylock", by="alice").expect("prompt").type(
            "anything"
        ).result()
    elif event == "other session":
        desktop.logind.put_callers_in(desktop.logind.add_session("alice"))
    else:
        words = ["enroll", "left-thumb", "--yes"] if event == "new finger" else ["key", "delete", "github"]
        daemon.ctl(*words, "--user", "alice", touches=["two" if event == "new finger" else "one"] * 9)
        assert finish(try_key(daemon)).returncode != 0
        return
    must_ask(daemon, try_key(daemon))


@pytest.mark.parametrize("event", ["locker", "lock", "lock request"])
def test_another_users_lock_ends_no_reuse_window(make_daemon, make_desktop, event):
    desktop = make_desktop(logind=True)
    alices, bobs = desktop.logind.add_session("alice"), desktop.logind.add_session("bob")
    desktop.logind.put_callers_in(alices)
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    daemon.set_passcode("bob")
    make_key(daemon, "--reuse", "300")
    by_touch(daemon, try_key(daemon))
    if event == "locker":
        pam.Login(daemon, pam.alone(daemon, "mode=finger"), "swaylock", user="bob", by="bob").result()
    elif event == "lock":
        desktop.logind.update(bobs, LockedHint=True)
    else:
        desktop.logind.request_lock(bobs)
    request = try_key(daemon)
    assert request.wait(PATIENCE) == 0
    desktop.logind.request_lock(alices)
    must_ask(daemon, try_key(daemon))


def string(data):
    return struct.pack(">I", len(data)) + data


def test_what_the_agent_does_not_do_gets_the_protocols_failure(biod):
    biod.enroll("root")
    blobs = []
    for name, purpose in ("ssh", "ssh"), ("app", "challenge"):
        key = biod.json("key", "create", name, "--for", purpose, "--reuse", "300")
        blobs.append(base64.b64decode(key["ssh"].split()[1]))
    biod.ctl("sign", "--key", "app", "--audience", "a", "n", touches=["one"])
    assert biod.ctl("sign", "--key", "app", "--audience", "a", "n").stdout.count(".") == 2
    with connect(biod.runtime / "ssh-agent.sock") as agent, agent.makefile("rb") as replies:

        def ask(message, touch=False):
            agent.sendall(string(message))
            if touch:
                biod.reader.touch("one")
            return replies.read(struct.unpack(">I", replies.read(4))[0])

        def signing(blob, data):
            return b"\x0d" + string(blob) + string(data) + bytes(4)

        biod.reader.wait_until_closed()
        assert ask(signing(blobs[0], b"\0data"), touch=True)[0] == 14
        # Though both windows are open, neither kind of key signs for the other.
        assert ask(signing(blobs[0], b"eyJhbGciOiJFZERTQSJ9.eyJhdWQiOiJhIn0")) == FAILURE
        assert ask(signing(blobs[1], b"\0data")) == FAILURE
        dice = random.Random(4)
        for kind in set(range(256)) - {11}:
            assert ask(bytes([kind]) + dice.randbytes(dice.randrange(40))) == FAILURE
        for length in range(len(signing(blobs[0], b"\0data")) - 4):
            assert ask(signing(blobs[0], b"\0data")[:length]) == FAILURE
        agent.sendall(b"\xff\xff\xff\xff")
        assert replies.read() == b""


def test_the_agent_takes_the_same_sign_requests_as_opensshs(fresh, folder):
    def string(data):
        return struct.pack(">I", len(data)) + data

    def answers(path, public_key, touch=lambda: None):
        """The kind of each reply. One touch serves them all."""
        blob, data, kinds = base64.b64decode(public_key.split()[1]), string(b"\0data"), []
        with eventually(lambda: connect(path)) as agent:
            for body in [
                string(blob) + data + bytes(4),
                string(blob) + data + struct.pack(">I", 4),
                string(blob) + data + bytes(3),
                string(blob) + data,
                string(blob + b"\0") + data + bytes(4),
            ]:
                agent.sendall(string(b"\x0d" + body))
                if not kinds:
                    touch()
                kinds.append(agent.recv(4096)[4])
        return kinds

    with subprocess.Popen(["ssh-agent", "-D", "-a", folder / "theirs"], stdout=subprocess.DEVNULL) as openssh:
        try:
            eventually(lambda: connect(folder / "theirs")).close()
            sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "id")
            sandbox.run(
                "ssh-add", "-q", folder / "id", env=os.environ | {"SSH_AUTH_SOCK": f"{folder}/theirs"}
            )
            theirs = answers(folder / "theirs", (folder / "id.pub").read_text())
        finally:
            openssh.terminate()
    fresh.enroll("root")
    public_key = fresh.ctl("key", "create", "id", "--for", "ssh", "--reuse", "300").stdout
    ours = answers(fresh.runtime / "ssh-agent.sock", public_key, lambda: fresh.reader.touch("one"))
    assert ours == theirs == [14, 14, 5, 5, 5]
