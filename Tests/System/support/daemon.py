"""The real daemon in a folder of its own, and biodctl pointed at it."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from . import sandbox
from .reader import connect, must_connect
from .terminal import on_terminal
from .waiting import PATIENCE, eventually


class Daemon:
    def __init__(self, folder, readers=(), programs=sandbox.BIN):
        self.folder, self.programs = folder, programs
        self.state, self.runtime, self.log = folder / "state", folder / "run", folder / "log"
        self.readers = list(readers)
        self.process = None
        self.drivers_may_crash = False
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
        assert self.try_start(), self.log.read_text()
        if "FAKETIME" in self.environment and self.readers:
            # On a fast clock, requests do not wait for as long as the drivers take to start.
            eventually(lambda: self.ask("GetStatus")["parameters"].get("readers") != [], "the readers")
        return self

    def try_start(self):
        """Whether it starts. If not, it must have refused in good order, and not crashed."""

        def accepts():
            connection = connect(self.runtime / "biod.sock")
            return connection and not connection.close()

        self.launch()
        eventually(lambda: self.process.poll() is not None or accepts(), "the daemon to start")
        if (status := self.process.returncode) is not None:
            self.process = None
            assert status == 1, self.log.read_text()
        return status is None

    def refusal_to_start(self):
        self.launch()
        process, self.process = self.process, None
        assert process.wait(PATIENCE) == 1
        return self.log.read_text().splitlines()[-1]

    def stop(self):
        """Fails if the daemon or a driver had crashed, or does not end cleanly."""
        if process := self.process:
            self.process = None
            process.terminate()
            assert process.wait(PATIENCE) == 0, self.log.read_text()
            if self.log.is_file() and not self.drivers_may_crash:
                assert "driver crashed" not in self.log.read_text(), self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None
        # Or the next start could take what is left of this listener for its own.
        eventually(lambda: not connect(self.runtime / "biod.sock"), "the socket to close")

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

    def ctl(self, *words, touches=(), expect=0, hear=lambda line: None, **options):
        """Runs biodctl to its end. Each time it asks for a finger, the next of `touches` answers."""
        process, touches, said = self.begin(*words, **options), iter(touches), ""
        for line in process.stderr:
            said += line
            hear(line)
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

    def requests(self, user="alice"):
        return self.ask("ListRequests", user=user)["parameters"]["requests"]

    def passkeys(self, user="alice"):
        password = sandbox.PASSWORDS[user] + "\n"
        return self.json("passkey", "list", "--with", "password", "--user", user, input=password)

    def events(self, *words):
        return [event["type"] for event in self.json("audit", *words)]

    @contextmanager
    def varlink(self):
        """Yields a function that calls a method, as root, and returns the whole last reply.

        Each time a finger is asked for, `touch` answers. A daemon that has gone is a ConnectionError.
        """
        with must_connect(self.runtime / "biod.sock") as connection:
            replies = messages(connection)

            def call(method, touch=None, **parameters):
                message = {"method": f"org.biod.{method}", "parameters": parameters, "more": bool(touch)}
                connection.sendall(json.dumps(message).encode() + b"\0")
                while (reply := next(replies)).get("continues"):
                    event = reply["parameters"].get("progress", {}).get("event")
                    if event == ("stage" if method == "Enroll" else "touch"):
                        self.reader.touch_now(touch)
                return reply

            yield call

    def ask(self, method, **parameters):
        """One Varlink call, on a connection of its own."""
        with self.varlink() as call:
            return call(method, **parameters)

    def children(self):
        """The name of each child that runs, by pid."""
        pid, names = self.process.pid, {}
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with suppress(OSError):
                stat = Path(f"/proc/{child}/stat").read_text()
                name, state = re.search(r"\((.*)\) (.)", stat).groups()
                if state != "Z":
                    names[int(child)] = name
        return names

    def drivers(self):
        """The pid of the process that runs the readers' drivers, once there is one."""

        def find():
            return next((pid for pid, name in self.children().items() if name == "biod-drivers"), None)

        return eventually(find, "the drivers' process")

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def files(self):
        """What the state folder holds, but for empty files and SQLite's index of its log."""
        paths = [path for path in self.state.iterdir() if "-shm" not in path.name and path.is_file()]
        return {path.name: content for path in paths if (content := path.read_bytes())}

    def wait_until_idle(self):
        """Returns once SQLite's log has been copied into the main file."""
        eventually(lambda: not (self.state / "biod.db-wal").stat().st_size, "the store to be at rest")

    def put_back(self, files):
        shutil.rmtree(self.state, ignore_errors=True)
        self.state.mkdir(0o700)
        for name, content in files.items():
            (self.state / name).touch(0o600)
            (self.state / name).write_bytes(content)

    @contextmanager
    def injecting(self, *faults, threads=False, path=None):
        """Has strace spoil the main thread's system calls meanwhile, such as "fsync:error=EIO:when=2"."""
        options = [f"-einject={fault}" for fault in faults] + ["-f"] * threads + [f"-P{path}"] * bool(path)
        command = ["strace", "-o/dev/null", *options, f"-p{self.process.pid}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as tracer:
            assert b"attached" in tracer.stderr.readline()
            try:
                yield
            finally:
                tracer.terminate()
                # strace can wait for ever for a thread of a daemon that has been killed.
                with suppress(subprocess.TimeoutExpired):
                    tracer.wait(5)
                tracer.kill()

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.state / "biod.db")) as database, database:
            return database.execute(statement, values).fetchall()


def messages(connection):
    pending = b""
    while more := connection.recv(1 << 20):
        *whole, pending = (pending + more).split(b"\0")
        yield from map(json.loads, whole)
    raise ConnectionResetError("the daemon hung up")


def outcome(reply):
    """The name of a Varlink reply's error, or "yes"."""
    return reply.get("error", "yes").removeprefix("org.biod.")


def finish(process):
    stdout, stderr = process.communicate(timeout=PATIENCE * 3)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
