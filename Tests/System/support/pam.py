"""Logins through real libpam, each in a fresh pam-host process."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from . import sandbox

SUCCESS, AUTH_ERR, AUTHINFO_UNAVAIL, MAXTRIES, CONV_ERR = 0, 7, 9, 11, 19


def module(daemon, arguments=""):
    return f"{daemon.programs}/pam_biod.so runtime={daemon.runtime} {arguments}"


def alone(daemon, arguments=""):
    """A stack whose result is the module's own."""
    return f"auth required {module(daemon, arguments)}\n"


def above_unix(daemon, arguments=""):
    """The stack that pam-auth-update writes."""
    return f"""
        auth [success=2 default=ignore] {module(daemon, arguments)}
        auth [success=1 default=ignore] pam_unix.so nodelay try_first_pass
        auth requisite pam_deny.so
        auth required pam_permit.so
        auth optional {module(daemon, "mode=unlock")}
    """


class Login:
    """One conversation. `lines` collects (kind, text) of what the host was told."""

    def __init__(self, daemon, stack, service="sudo", user="alice", by=None, options=(), wrapper=()):
        confdir = Path(tempfile.mkdtemp(dir=daemon.folder))
        confdir.chmod(0o755)
        (confdir / service).write_text(stack)
        host = [daemon.programs / "pam-host", "--confdir", confdir, *options, service, user]
        self.lines = []
        self.process = subprocess.Popen(
            [*wrapper, *sandbox.as_user(by), *host],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="surrogateescape",
            start_new_session=True,
        )

    def next(self):
        line = self.process.stdout.readline()
        kind, number, text = line.rstrip("\n").split(" ", 2)
        assert kind in ("info", "error", "prompt", "result"), line
        if kind == "result":
            return kind, int(number)
        self.lines.append((kind, text))
        return kind, text

    def expect(self, kind, text=""):
        """The very next message must be this one."""
        got = self.next()
        assert got[0] == kind and text in got[1], (got, self.lines)
        return self

    def type(self, answer):
        self.process.stdin.write(answer + "\n")
        self.process.stdin.flush()
        return self

    def result(self):
        """Reads to the end. Fails if the module left anything in its host, or wrote to standard error."""
        while (last := self.next())[0] != "result":
            pass
        self.process.communicate()
        return last[1]


def stop(process):
    """Returns once the process has stopped."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOWAIT)


def assert_password_only(daemon):
    for service in "sudo", "some-service":
        login = Login(daemon, above_unix(daemon), service).expect("prompt", "Password")
        assert login.type("correct horse").result() == SUCCESS


def diagnosis(service=None):
    """What the doctor would fix in the stack of `service`, or of any: each message with its remedy."""
    command = [sandbox.BIN / "biodctl", "doctor", "--json"]
    result = subprocess.run(command, env={"BIOD_RUNTIME_DIR": "/run/none"}, capture_output=True)
    return {
        finding["message"]: finding["remedy"]
        for finding in json.loads(result.stdout)
        if finding["subject"] == "pam" and "remedy" in finding
        if service is None or service in services_in(finding["message"])
    }


def services_in(message):
    return message.partition(" the PAM stack of ")[2].split(", ")
