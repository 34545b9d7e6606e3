"""biod's package in the test machine, and its one user, who has a finger and a passcode."""

import hashlib
import re
import subprocess
import tempfile
from pathlib import Path

from machine import eventually

PASSWORD, PASSCODE, FINGER = "horse9", "271828", "alices"
DROP_IN_PATH = "/etc/systemd/system/biod-drivers@.service.d/reader.conf"
NO_START_LIMIT = "[Unit]\nStartLimitIntervalSec=0\n"
DROP_IN = """[Service]
Environment=FP_VIRTUAL_DEVICE=/run/reader/socket
RuntimeDirectory=reader
"""


class Daemon:
    def __init__(self, machine):
        self.machine = machine
        self.last_event = None

    def install(self, package):
        """Does nothing if the machine has this very package."""
        data, path = package.read_bytes(), f"/srv/{package.name}"
        digest = hashlib.sha256(data).hexdigest()
        if self.machine.read(f"{path}.installed") != digest:
            self.machine.write(DROP_IN_PATH, DROP_IN)
            self.machine.write("/etc/systemd/system/biod.service.d/restarts.conf", NO_START_LIMIT)
            self.add_libraries_of(package)
            self.machine.write(path, data)
            self.machine.sh(f"DEBIAN_FRONTEND=noninteractive dpkg -i {path}")
            self.machine.write(f"{path}.installed", digest)

    def add_libraries_of(self, package):
        """The package was built for this computer's Debian, whose libraries may have other names."""
        depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
        present = self.machine.sh("dpkg-query -W -f '${Package} ${Provides} '").replace(",", " ").split()
        for name in set(re.findall(r"\blib[^ ,\n]+", depends)) - set(present):
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run(["apt-get", "download", "-qq", name], cwd=folder, check=True)
                self.install(*Path(folder).iterdir())

    def add_user(self):
        if "alice" not in self.machine.read("/etc/passwd"):
            self.machine.sh(f"useradd -m -s /bin/bash -G sudo alice && echo alice:{PASSWORD} | chpasswd")
        if not self.status()["fingers"]:
            # One touch to rule out a duplicate, five stages, and one to confirm.
            self.touch_during("biodctl enroll right-index --user alice", [FINGER] * 7)
        if not self.status()["passcode"]:
            self.machine.sh(f"echo {PASSCODE} | biodctl passcode set --user alice")

    def touch_during(self, command, fingers):
        self.machine.sh(f"rm -f /run/ended; ({command}; touch /run/ended) >/dev/null 2>&1 &")
        for finger in fingers:
            self.touch(finger)
        eventually(lambda: self.machine.read("/run/ended") is not None, f"{command} to end")

    def call(self, method, **parameters):
        reply = self.machine.call("call_daemon", f"org.biod.{method}", {"user": "alice"} | parameters)
        assert "error" not in reply, reply
        return reply["parameters"]

    def status(self):
        return self.call("GetStatus")

    def events(self):
        """The audit log's entries since `pass_over_events`."""
        return self.call("ReadAudit", after=self.last_event)["events"]

    def pass_over_events(self):
        while events := self.events():
            self.last_event = events[-1]["id"]

    def count(self, kind, detail=""):
        return sum(event["type"] == kind and detail in (event.get("detail") or "") for event in self.events())

    def is_listening(self):
        """The virtual reader has a socket for as long as it is open."""
        rows = map(str.split, self.machine.read("/proc/net/unix").splitlines())
        return any(row[3] == "00010000" and row[-1] == "/run/reader/socket" for row in rows)

    def last_opening(self):
        return self.machine.sh("stat -c %y /run/reader")

    def await_listening(self):
        eventually(self.is_listening, "the reader to listen")

    def tell_reader(self, command):
        eventually(lambda: self.machine.call("tell_reader", command), "the reader to listen")

    def touch(self, finger=FINGER):
        self.tell_reader(f"SCAN {finger}")

    def miss(self):
        before = self.count("invalid_finger") + self.count("locked_out")
        self.touch("stranger")
        eventually(
            lambda: self.count("invalid_finger") + self.count("locked_out") > before, "the miss to count"
        )

    def stop(self):
        """Masked, or the bus would start it again."""
        self.machine.sh("systemctl stop 'biod*'; systemctl mask --runtime biod.service")

    def start(self):
        if self.machine.read("/run/systemd/system/biod.service") is not None:
            self.machine.sh("systemctl unmask --runtime biod.service")
        self.machine.sh("systemctl start biod.service")
