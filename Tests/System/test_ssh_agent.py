"""The agent, with real OpenSSH and git, and its reuse windows."""

import base64
import os
import random
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from support import pam, sandbox
from support.daemon import finish
from support.reader import connect
from support.waiting import PATIENCE, eventually

FAILURE = b"\x05"


def make_key(daemon, *words):
    public = daemon.folder / "key.pub"
    public.write_text(daemon.ctl("key", "create", "github", "--for", "ssh", *words, by="alice").stdout)
    return public


def begin(daemon, *command, by="alice", new_login=False):
    """Starts a program that uses the agent. A new login has its own kernel and audit session."""
    environment = os.environ | {"SSH_AUTH_SOCK": str(daemon.runtime / "ssh-agent.sock"), "HOME": f"/run/{by}"}
    login = ["setsid", "sh", "-c", 'echo 1000 > /proc/self/loginuid; exec "$@"', "sh"] if new_login else []
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [*login, *sandbox.as_user(by), *command], env=environment, cwd="/", text=True, **pipes
    )


def try_key(daemon, **options):
    """ssh-add asks for a signature, and verifies it."""
    return begin(daemon, "ssh-add", "-T", daemon.folder / "key.pub", **options)


def by_touch(daemon, process):
    daemon.reader.touch("one")
    result = finish(process)
    assert result.returncode == 0, result
    eventually(lambda: not daemon.reader.is_open())
    return result


def must_ask(daemon, process):
    """Checks that the request waits for the user, and denies it."""
    eventually(lambda: daemon.begin("deny", by="alice").wait() == 0, "the request to wait")
    assert finish(process).returncode != 0


def begin_ssh(daemon, command, *words):
    """Alice logs in as bob, at a real sshd that serves this one connection and then ends."""
    Path("/run/sshd").mkdir(exist_ok=True)
    subprocess.run(["useradd", "--system", "sshd"], capture_output=True)
    if not (daemon.folder / "host").exists():
        sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", daemon.folder / "host")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oBatchMode=yes", *words]
        ssh = begin(daemon, "ssh", *options, "-p", str(listener.getsockname()[1]), "bob@127.0.0.1", command)
        with listener.accept()[0] as connection:
            ssh.server = subprocess.Popen(
                [sandbox.UNPACKED / "usr/sbin/sshd", "-i", "-f/dev/null", "-h", daemon.folder / "host"]
                + [f"-oAuthorizedKeysFile={daemon.folder}/key.pub", "-oStrictModes=no"],
                stdin=connection,
                stdout=connection,
            )
    return ssh


def test_a_forwarded_request_takes_a_touch_of_its_own_and_is_shown_as_forwarded(biod):
    public = make_key(biod, "--reuse", "300")
    by_touch(biod, try_key(biod))
    ssh = begin_ssh(biod, f"ssh-add -T {public} && ssh-add -T {public}", "-A")  # The login is in the window.
    seen = []
    for _ in range(2):
        [request] = eventually(
            lambda: [
                r for r in biod.ask("ListRequests", user="alice")["parameters"]["requests"] if r not in seen
            ]
        )
        assert "forwarded" in request["action"]
        seen.append(request)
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
    eventually(lambda: not biod.reader.is_open())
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
    eventually(lambda: "ssh-add" in finish(biod.begin("approve", by="alice", input="999000\n")).stderr)
    biod.ctl("approve", by="bob", input="battery staple\n", expect=1)
    assert request.poll() is None
    assert "wants to use the ssh key github" in biod.ctl("approve", by="alice", input=secret + "\n").stderr
    assert finish(request).returncode == 0


def test_a_finger_key_cannot_be_approved_another_way(biod):
    make_key(biod, "--policy", "finger")
    request = try_key(biod)
    eventually(biod.reader.is_open)
    assert "takes a finger" in biod.ctl("approve", "1", by="alice", input="correct horse\n", expect=1).stderr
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

        eventually(lambda: not biod.reader.is_open())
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
