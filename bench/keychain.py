"""The ssh agent beside OpenSSH's, and the keychain small and large. One client times both sides."""

import base64
import random
import struct
import subprocess
from contextlib import contextmanager

from support import sandbox
from support.daemon import Daemon
from support.reader import connect
from support.waiting import eventually
from timing import timed


class Agent:
    def __init__(self, path, public_key, size=200):
        def string(data):
            return struct.pack(">I", len(data)) + data

        self.connection = connect(path)
        blob = base64.b64decode(public_key.split()[1])
        self.request = string(b"\x0d" + string(blob) + string(random.Random(size).randbytes(size)) + bytes(4))

    def exchange(self, request, answer):
        self.connection.sendall(request)
        assert self.connection.recv(1 << 16)[4] == answer

    def sign(self):
        return timed(lambda: self.exchange(self.request, 14))

    def list(self):
        return timed(lambda: self.exchange(b"\0\0\0\1\x0b", 12))


def openssh_agent(folder):
    """Returns the process too."""
    path, key = folder / "openssh.sock", folder / "id"
    process = subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL)
    eventually(lambda: connect(path)).close()
    sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    sandbox.run("ssh-add", "-q", key, env={"SSH_AUTH_SOCK": str(path), "PATH": "/usr/bin"})
    return process, Agent(path, key.with_suffix(".pub").read_text())


def biod_agent(daemon, **options):
    """With its reuse window opened by one touch."""
    public_key = daemon.ctl("key", "create", "bench", "--for", "ssh", "--reuse", "300").stdout
    agent = Agent(daemon.runtime / "ssh-agent.sock", public_key, **options)
    agent.connection.sendall(agent.request)
    daemon.reader.touch("one")
    agent.connection.recv(4096)
    return agent


@contextmanager
def of_size(folder, count):
    """Yields a function that times reading one secret at random from a keychain of `count`."""
    (folder / str(count)).mkdir()
    daemon, dice = Daemon(folder / str(count)).start(), random.Random(count)
    value = base64.b64encode(bytes(64)).decode()

    def read():
        assert call("GetSecret", name=f"app/{dice.randrange(count)}")["parameters"]["value"] == value

    try:
        with daemon.varlink() as call:
            for index in range(count):
                assert "error" not in call("SetSecret", name=f"app/{index}", policy="open", value=value)
            yield lambda: timed(read)
    finally:
        daemon.stop()
