"""Each feature through each interface, on the large machine and the small. These rows have no goal."""

import base64
import itertools
import json
import os
import subprocess
from contextlib import ExitStack

import keychain
from support import pam, sandbox
from support.reader import connect
from timing import heading, race, report, timed

PASSCODE = "271828"


def build_library_timer():
    scratch = sandbox.PROJECT / ".build/bench-library"
    package = ["--package-path", sandbox.PROJECT / "bench/Library", "--scratch-path", scratch]
    sandbox.run("swift", "build", "--quiet", "-c", "release", *package)
    return scratch / "release/library-timer"


class Stocked:
    """A machine where root has a passcode, `keys` keys, `secrets` secrets, and one of `size` bytes."""

    def __init__(self, machine, library_timer, keys, secrets, size):
        self.machine, self.daemon, self.settle = machine, machine.daemon, machine.settle
        self.value = os.urandom(size)
        self.encoded = base64.b64encode(self.value).decode()
        self.names = (f"new/{number}" for number in itertools.count())
        self.open = ExitStack()
        self.varlink = self.open.enter_context(self.daemon.varlink())
        self.call("SetPasscode", passcode=PASSCODE)
        self.call("SetSecret", name="value", policy="open", value=self.encoded)
        for number in range(secrets):
            self.call("SetSecret", name=f"app/{number}", policy="open", value="AAAA")
        for number in range(keys):
            self.call("CreateKey", key=f"ssh/{number}", purpose="ssh")
        self.call("CreateKey", key="reused", reuse=300)
        self.agent = keychain.biod_agent(self.daemon, size=min(size, 250_000))
        self.touching("Sign", key="reused", audience="bench", nonce="nonce")
        self.passcode_stack = machine.stack("passcode", pam.module(self.daemon, "mode=passcode"))
        self.bus = machine.desktop.client()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.timer = subprocess.Popen([library_timer], env=machine.environment, bufsize=0, **pipes)
        self.open.enter_context(self.timer)

    def call(self, method, **parameters):
        replies = []
        elapsed = timed(lambda: replies.append(self.varlink(method, **parameters)))
        assert "error" not in replies[0], replies
        return elapsed

    def touching(self, method, **parameters):
        """The same for a call that takes the finger, which is given as soon as it is asked for."""

        def converse():
            message = {"method": f"org.biod.{method}", "parameters": parameters, "more": True}
            connection.sendall(json.dumps(message).encode() + b"\0")
            while True:
                for reply in map(json.loads, connection.recv(1 << 16).split(b"\0")[:-1]):
                    assert "error" not in reply, reply
                    if not reply.get("continues"):
                        return
                    progress = reply["parameters"].get("progress", {})
                    if progress.get("event") == "touch" or 0 < progress.get("done", 0) < progress.get(
                        "total", 0
                    ):
                        self.daemon.reader.touch("one")

        with connect(self.daemon.runtime / "biod.sock") as connection:
            return timed(converse)

    def create_and_delete_key(self):
        name = next(self.names)
        return self.call("CreateKey", key=name) + self.touching("DeleteKey", key=name)

    def type_passcode(self):
        _, result, microseconds = self.machine.host(
            self.passcode_stack, "root", touch=False, answer=PASSCODE
        )[-1]
        assert int(result) == pam.SUCCESS, result
        return int(microseconds) / 1000

    def verify_on_bus(self):
        self.bus.call("Claim", "root")
        assert self.bus.verify(self.daemon.reader, "one") == "verify-match"
        self.bus.call("Release")

    def command(self, *words, input=b""):
        command = [sandbox.BIN / "biodctl", *words]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return timed(lambda: sandbox.run(*command, env=self.machine.environment, input=input, **quiet))

    def library(self, call):
        self.timer.stdin.write(f"{call}\n".encode())
        return float(self.timer.stdout.readline())


def time_features(large_machine, small_machine, rounds):
    def row(title, measure, rounds=rounds):
        report(title, *race(rounds, measure, large, small), "ms")

    library_timer = build_library_timer()
    large = Stocked(large_machine, library_timer, keys=250, secrets=10_000, size=1 << 20)
    small = Stocked(small_machine, library_timer, keys=1, secrets=10, size=64)
    password = {"password": sandbox.PASSWORDS["root"]}
    few = max(1, rounds // 5)
    with large.open, small.open:
        heading("large", "small")
        # These come first, while the reuse windows are open.
        row("Agent: sign", lambda side: side.agent.sign())
        row("BiodKit: sign in a reuse window", lambda side: side.library("sign"))
        row("Agent: list keys", lambda side: side.agent.list())
        row("BiodKit: checkFingerAvailable", lambda side: side.library("checkFingerAvailable"))
        row("BiodKit: list keys", lambda side: side.library("keys"))
        row("BiodKit: read a secret", lambda side: side.library("secret"))
        row("BiodKit: list secrets", lambda side: side.library("secrets"), few)
        row("PAM: passcode", Stocked.type_passcode, few)
        row("D-Bus: list fingers", lambda side: timed(lambda: side.bus.call("ListEnrolledFingers", "root")))
        row("D-Bus: claim, verify and release", lambda side: timed(side.verify_on_bus))
        row("D-Bus: enrol", lambda side: timed(lambda: side.machine.enroll("alice")), few)
        row("Varlink: status", lambda side: side.call("GetStatus"))
        row("Varlink: verify a finger", lambda side: side.touching("Verify"))
        row("Varlink: verify the password", lambda side: side.call("Verify", proof=password), few)
        row(
            "Varlink: sign with a finger", lambda side: side.touching("Sign", audience="bench", nonce="nonce")
        )
        row("Varlink: create and delete a key", Stocked.create_and_delete_key)
        row("Varlink: store a secret", lambda side: side.call("SetSecret", name="value", value=side.encoded))
        row("Varlink: read a secret", lambda side: side.call("GetSecret", name="value"))
        row(
            "Varlink: all audit entries of a rare type",
            lambda side: side.machine.audit(0, type="locked_out"),
            few,
        )
        row("biodctl: status", lambda side: side.command("status"))
        row("biodctl: key list", lambda side: side.command("key", "list"))
        row("biodctl: secret set", lambda side: side.command("secret", "set", "value", input=side.value))
        row("biodctl: secret get", lambda side: side.command("secret", "get", "value"))
        row("biodctl: secret list", lambda side: side.command("secret", "list"), few)
        row("biodctl: audit verify", lambda side: side.command("audit", "verify"), 1)
        row("biodctl: audit", lambda side: side.command("audit"), 1)
        row("biodctl: rotate-master-key", lambda side: side.command("rotate-master-key"), 1)
