"""Runs in the test machine, as root. Each line on its serial port calls one of these functions."""

import base64
import fcntl
import functools
import json
import socket
import struct
import subprocess
import time
from pathlib import Path

from gi.repository import Gio, GLib

READER = "/run/reader/socket"
EV_SW, SW_LID = 5, 0


def run(command):
    done = subprocess.run(
        command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return done.returncode, done.stdout.decode(errors="replace").strip()


def read(path):
    return Path(path).read_text("latin-1") if Path(path).exists() else None


def write(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(base64.b64decode(data))


def tell_reader(command):
    """Whether the reader was open, and took the command."""
    with socket.socket(socket.AF_UNIX) as reader:
        try:
            reader.connect(READER)
            reader.sendall(command.encode())
            reader.recv(1)
        except OSError:
            return False
    return True


@functools.cache
def lid_switch():
    """An input device with one switch, the lid's. The numbers are those of linux/uinput.h."""
    run("modprobe uinput")
    device = open("/dev/uinput", "wb", buffering=0)
    fcntl.ioctl(device, 0x40045564, EV_SW)  # UI_SET_EVBIT
    fcntl.ioctl(device, 0x4004556D, SW_LID)  # UI_SET_SWBIT
    fcntl.ioctl(device, 0x405C5503, struct.pack("4H80sI", 0, 0, 0, 0, b"Lid Switch", 0))  # UI_DEV_SETUP
    fcntl.ioctl(device, 0x5501)  # UI_DEV_CREATE
    return device


def move_lid(shut):
    """Returns whether logind knows yet."""
    lid_switch().write(struct.pack("16xHHi24x", EV_SW, SW_LID, shut))
    return properties("/org/freedesktop/login1")["LidClosed"] == shut


def call_daemon(method, parameters):
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.connect("/run/biod/biod.sock")
        daemon.sendall(json.dumps({"method": method, "parameters": parameters}).encode() + b"\0")
        reply = b""
        while not reply.endswith(b"\0") and (more := daemon.recv(65536)):
            reply += more
    return json.loads(reply[:-1])


def properties(path):
    """Those of one of logind's objects."""
    method = "org.freedesktop.login1", path, "org.freedesktop.DBus.Properties", "GetAll"
    return Gio.bus_get_sync(Gio.BusType.SYSTEM).call_sync(*method, GLib.Variant("(s)", [""]), None, 0, -1)[0]


def active_session():
    """The session that has the screen, if any."""
    try:
        name, path = properties("/org/freedesktop/login1/seat/seat0")["ActiveSession"]
        return properties(path) if name else {}
    except GLib.Error:  # It ended between the two calls.
        return {}


with open("/dev/virtio-ports/agent", "r+b", buffering=0) as port:
    lines, answers = open(port.fileno(), "rb", closefd=False), open(port.fileno(), "w", closefd=False)
    while True:
        if not (line := lines.readline()):
            time.sleep(0.2)  # The port reads as empty while nobody is at its other end.
            continue
        number, function, *arguments = json.loads(line)
        try:
            answer = {"result": globals()[function](*arguments)}
        except Exception as error:
            answer = {"error": repr(error)}
        print(json.dumps({"number": number} | answer), file=answers, flush=True)
