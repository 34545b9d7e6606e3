"""The real daemon in a folder of its own, and biodctl pointed at it."""

import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager

from . import sandbox
from .reader import connect
from .terminal import on_terminal
from .waiting import PATIENCE, eventually


class Daemon:
    def __init__(self, folder, readers=(), programs=sandbox.BIN):
        self.folder, self.programs = folder, programs
        self.state, self.runtime, self.log = folder / "state", folder / "run", folder / "log"
        self.readers = list(readers)
        self.process = None
        self.wrapper, self.arguments = [], []
        # It never meets the machine's own readers, bus or TPM.
        drivers = ":".join(reader.driver for reader in self.readers) or "none"
        self.environment = {
            "FP_DRIVERS_WHITELIST": drivers,
            "FP_DRIVERS_ALLOWLIST": drivers,
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            "SYSTEMD_TPM2_DEVICE": "none",
            "G_DEBUG": "fatal-criticals",
        }
        for reader in self.readers:
            self.environment |= reader.environment

    @property
    def reader(self):
        return self.readers[0]

    def launch(self):
        command = [self.programs / "biod", "--state", self.state, "--runtime", self.runtime, *self.arguments]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.wrapper, *command], env=os.environ | self.environment, stderr=log
            )

    def start(self):
        def accepts():
            assert self.process.poll() is None, self.log.read_text()
            return connect(self.runtime / "biod.sock")

        self.launch()
        eventually(accepts, "the daemon to start").close()
        return self

    def stop(self):
        """Fails if the daemon had crashed, or does not end cleanly."""
        if process := self.process:
            self.process = None
            process.terminate()
            assert process.wait(PATIENCE) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def restart(self):
        self.stop()
        self.start()

    def begin(self, *words, by=None, input=""):
        """Starts biodctl, as user `by`, with `input` as all of its standard input."""
        stdin, feed = os.pipe()
        os.write(feed, input.encode())
        os.close(feed)
        with open(stdin) as stdin:
            return subprocess.Popen(
                [*sandbox.as_user(by), self.programs / "biodctl", *words],
                env=self.client_environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )

    def on_terminal(self, line, by="alice"):
        """Starts a shell's command line on a pty, with this biodctl on its path."""
        environment = self.client_environment | {"TERM": "xterm", "PATH": f"{self.programs}:{os.defpath}"}
        return on_terminal("sh", "-c", line, environment=environment, by=by)

    @property
    def client_environment(self):
        return os.environ | {"BIOD_RUNTIME_DIR": str(self.runtime)}

    def ctl(self, *words, touches=(), expect=0, **options):
        """Runs biodctl to its end. Each time it asks for a finger, the next of `touches` answers."""
        process, touches, said = self.begin(*words, **options), iter(touches), ""
        for line in process.stderr:
            said += line
            if re.search(r"^(Place|Swipe) your|touch again$|to confirm$", line) and (
                finger := next(touches, None)
            ):
                self.reader.touch(finger)
        result = finish(process)
        result.stderr = said
        assert result.returncode == expect, result
        return result

    def json(self, *words, **options):
        return json.loads(self.ctl(*words, "--json", **options).stdout)

    def enroll(self, user="alice", name="right-index", finger=None):
        return self.ctl("enroll", name, "--user", user, touches=[finger or self.reader.FINGERS[0]] * 20)

    def set_passcode(self, user="alice", passcode="271828"):
        self.ctl("passcode", "set", "--user", user, input=passcode + "\n")

    def lock_out(self, user="alice"):
        for _ in range(2):
            self.ctl("verify", "--with", "finger", "--user", user, touches=["stranger"] * 3, expect=1)

    def status(self, user="alice"):
        return self.json("status", "--user", user)

    def events(self, *words):
        return [event["type"] for event in self.json("audit", *words)]

    @contextmanager
    def varlink(self):
        """Yields a function that calls a method, as root, and returns the whole reply."""
        with connect(self.runtime / "biod.sock") as connection:

            def call(method, **parameters):
                message = {"method": f"org.biod.{method}", "parameters": parameters}
                connection.sendall(json.dumps(message).encode() + b"\0")
                reply = b""
                while not reply.endswith(b"\0"):
                    assert (more := connection.recv(1 << 20)), "the daemon hung up"
                    reply += more
                return json.loads(reply[:-1])

            yield call

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.state / "biod.db")) as database, database:
            return database.execute(statement, values).fetchall()


def finish(process):
    stdout, stderr = process.communicate(timeout=PATIENCE * 3)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
