"""What the two halves of the package test share. They run inside the test root, as root."""

import os
import re
import subprocess
import time
from pathlib import Path

import pexpect

PASSWORD = "correct horse"
ACCOUNT_PASSWORD = "Battery staple 8?"
COMMON_AUTH = Path("/etc/pam.d/common-auth")
SERVER_SETTINGS, SERVER_STATE = Path("/etc/biod-server.conf"), Path("/var/lib/biod-server")

if not Path("/srv/biod.deb").exists():
    raise SystemExit("This changes accounts and PAM files. Run it only through: make package-test")
os.environ["DEBIAN_FRONTEND"] = "noninteractive"


def sh(command, check=True):
    done = subprocess.run(
        command,
        shell=True,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert not check or done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}"
    return done.stdout.strip()


def expect(text, command):
    output = sh(command, check=False)
    assert text in output, f"{command} did not say {text!r}:\n{output}"


def eventually(probe, what):
    deadline = time.monotonic() + 120  # The processor is emulated.
    while not probe():
        assert time.monotonic() < deadline, f"waited in vain for {what()}"
        time.sleep(0.1)


def passed(what):
    print("ok  ", what)


def exposure(unit):
    report = sh(f"systemd-analyze security --offline=true /lib/systemd/system/{unit}")
    return float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1])


def add_user(name):
    sh(f"useradd -m -s /bin/bash -G sudo,plugdev {name} && echo '{name}:{PASSWORD}' | chpasswd")


def apt(arguments):
    return sh(f"apt-get -y --no-install-recommends -o Dpkg::Use-Pty=0 {arguments}")


def install_fprintd():
    sh("dpkg -i /srv/*fprintd_*.deb && pam-auth-update --enable fprintd")


def logs_in(password):
    with pexpect.spawn("login alice", encoding="utf-8", timeout=60) as login:
        login.expect("(?i)password.*: ")
        login.sendline(password)
        return login.expect([r"alice@.*\$ ", "Login incorrect"]) == 0


def password_works(when):
    assert logs_in(PASSWORD), f"no password login {when}"
    assert not logs_in("wrong"), f"a wrong password logs in {when}"
    passed(f"login takes the password, and no other, {when}")
