"""Real OpenSSH programs, pointed at the daemon's agent."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

from . import sandbox
from .daemon import finish
from .waiting import eventually

# Since OpenSSH 9.8, sshd runs these.
SSHD_PARTS = {
    "SshdSessionPath": sandbox.UNPACKED / "usr/lib/openssh/sshd-session",
    "SshdAuthPath": sandbox.UNPACKED / "usr/lib/openssh/sshd-auth",
}


def keygen(path, *words, passphrase=""):
    """A key file of alice's. It is Ed25519 unless `words` say otherwise."""
    sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", path, *words)
    shutil.chown(path, "alice")
    return path


def make_key(daemon, *words):
    public = daemon.folder / "key.pub"
    public.write_text(daemon.ctl("key", "create", "github", "--for", "ssh", *words, by="alice").stdout)
    return public


def certify(daemon, public, *words, authority="authority"):
    """Has an authority sign a key for logging in as bob, and returns the certificate's file."""
    if not (authority := daemon.folder / authority).exists():
        keygen(authority, "-t", "ecdsa")
    sandbox.run("ssh-keygen", "-q", "-s", authority, "-I", "alice", "-n", "bob", *words, public)
    return public.with_name(public.stem + "-cert.pub")


def begin(daemon, *command, by="alice", new_login=False, agent=None):
    """Starts a program that uses the agent. A new login has its own kernel and audit session."""
    environment = os.environ | {"SSH_AUTH_SOCK": str(agent or daemon.runtime / "ssh-agent.sock")}
    environment["HOME"] = f"/run/{by}"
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
    daemon.reader.wait_until_closed()
    return result


def must_ask(daemon, process):
    """Checks that the request waits for the user, and denies it."""
    eventually(lambda: daemon.begin("deny", by="alice").wait() == 0, "the request to wait")
    assert finish(process).returncode != 0


def begin_ssh(daemon, command, *words, trusting=None, agent=None, host="127.0.0.1"):
    """Alice logs in as bob, at a real sshd that serves this one connection and then ends."""
    Path("/run/sshd").mkdir(exist_ok=True)
    subprocess.run(["useradd", "--system", "sshd"], capture_output=True)
    if not (daemon.folder / "host").exists():
        sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", daemon.folder / "host")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = [*words, "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oBatchMode=yes"]
        ssh = begin(
            daemon,
            "ssh",
            *options,
            "-p",
            str(listener.getsockname()[1]),
            f"bob@{host}",
            command,
            agent=agent,
        )
        with listener.accept()[0] as connection:
            ssh.server = subprocess.Popen(
                [sandbox.UNPACKED / "usr/sbin/sshd", "-i", "-f/dev/null", "-h", daemon.folder / "host"]
                + [f"-oAuthorizedKeysFile={daemon.folder}/key.pub", "-oStrictModes=no"]
                + [f"-oTrustedUserCAKeys={trusting or 'none'}"]
                + [f"-o{option}={path}" for option, path in SSHD_PARTS.items() if path.exists()],
                stdin=connection,
                stdout=connection,
            )
    return ssh
