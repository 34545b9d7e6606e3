"""The booted machine's first console and its virtual reader, as alice uses them."""

import fcntl
import os
import re
import socket
import termios
import traceback
from pathlib import Path

from steps import PASSWORD, eventually, sh

READER = "/run/reader/socket"
DROP_IN = f"""[Service]
Environment=FP_VIRTUAL_DEVICE={READER}
RuntimeDirectory=reader
RuntimeDirectoryPreserve=yes
"""
PROMPT = r"alice@\S+\$"


def screen():
    return re.sub(" +", " ", Path("/dev/vcs1").read_text("latin-1")).strip()


def see(pattern):
    eventually(lambda: re.search(pattern, screen()), lambda: f"{pattern!r} on the screen:\n{screen()}")


def press(keys):
    """Types at the first virtual console, where getty runs on seat0."""
    with open(os.open("/dev/tty1", os.O_WRONLY | os.O_NOCTTY), "wb") as console:
        for key in keys:
            fcntl.ioctl(console, termios.TIOCSTI, key.encode())


def start(command):
    see(PROMPT + "$")
    press("clear\n")
    see(f"^{PROMPT}$")
    press(f"{command}; echo status=$?\n")


def give_password():
    see(r"(?i)password[^:]*:$")
    press(PASSWORD + "\n")


def offer(finger):
    """Whether the reader was open, and took the finger."""
    with socket.socket(socket.AF_UNIX) as reader:
        try:
            reader.connect(READER)
            reader.sendall(f"SCAN {finger}".encode())
            reader.recv(1)
        except OSError:
            return False
    return True


def touch(finger, times=1):
    for _ in range(times):
        eventually(lambda: offer(finger), lambda: f"the reader to open:\n{screen()}")


def log_in(finger=None, prompt="Finger or password for alice:$"):
    see("login:$")
    press("alice\n")
    if finger:
        see(prompt)
        touch(finger)
    else:
        give_password()
    see(PROMPT + "$")


def log_out():
    see(PROMPT + "$")
    press("exit\n")
    see("login:$")


def await_daemon():
    """Unsealing the master key can take longer than a client waits for an answer."""
    eventually(lambda: '"readers"' in sh("biodctl status --json", check=False), lambda: "the daemon")


def await_security_key():
    sh("biodctl passkey enable --user alice")
    ask = "runuser -u alice -- fido2-token -I /dev/hidraw*"
    eventually(lambda: "FIDO_2_1" in sh(ask, check=False), lambda: f"the key:\n{sh(ask, check=False)}")


def run_steps(*steps):
    # In the versions that an upgrade starts from, the daemon ran the drivers.
    for unit in ("biod", "biod-drivers@", "fprintd"):
        folder = Path(f"/etc/systemd/system/{unit}.service.d")
        folder.mkdir()
        (folder / "reader.conf").write_text(DROP_IN)
    failed = False
    for step in steps:
        try:
            step()
        except Exception:
            failed = True
            print("FAIL", traceback.format_exc(), sh("journalctl -n 12 --no-pager"))
            press("\x03")
    print("Some failed" if failed else "All passed")
