"""The far side of libfprint's virtual drivers. Their sockets listen only while the device is open."""

import os
import pwd
import socket
import struct
import time
from contextlib import suppress

from .sandbox import SHARED
from .waiting import eventually


def connect(path):
    """A connection to a Unix socket, or None if nothing listens there."""
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(str(path)) == 0:
        return connection
    connection.close()
    return None


def connect_as(user, path):
    os.seteuid(pwd.getpwnam(user).pw_uid)
    try:
        return connect(path)
    finally:
        os.seteuid(0)


def must_connect(path):
    if connection := connect(path):
        return connection
    raise ConnectionRefusedError(f"nothing listens at {path}")


class VirtualReader:
    """A match-on-chip reader. `kind` is device, device_storage or device_storage_no_list."""

    FINGERS = ["one", "two", "three", "four"]

    def __init__(self, folder, kind="device"):
        self.path = folder / f"{kind}.reader"
        self.driver = "virtual_" + kind.removesuffix("_no_list")
        self.environment = {f"FP_VIRTUAL_{kind.upper()}": str(self.path)}

    def send(self, command):
        """Waits for the device to be open, and returns once the driver has taken the command."""
        with eventually(lambda: connect(self.path), "the reader to open") as connection:
            connection.sendall(command.encode())
            return connection.makefile().read()

    def touch(self, finger):
        self.send(f"SCAN {finger}")

    def touch_now(self, finger):
        """For a reader that has given its cue. It is a ConnectionError if it has closed since."""
        with must_connect(self.path) as connection:
            connection.sendall(f"SCAN {finger}".encode())
            connection.recv(1)

    def touch_until(self, has_counted, finger="one"):
        """For a reader that may not listen yet, or may take the first touch for a finger that has stayed."""

        def touch():
            with suppress(ConnectionError):
                self.touch_now(finger)
            lifted = time.monotonic() + 0.5
            eventually(lambda: has_counted() or time.monotonic() > lifted)
            return has_counted()

        eventually(touch, "a touch to count")

    def is_open(self):
        listening = [line.split() for line in open("/proc/net/unix")]
        return any(row[3] == "00010000" and row[-1] == str(self.path) for row in listening)

    def wait_until_closed(self):
        eventually(lambda: not self.is_open(), "the reader to close")


class ImageReader(VirtualReader):
    """A reader that delivers pictures, which libfprint matches itself. A finger is a picture's name."""

    FINGERS = ["whorl", "arch", "loop-right", "tented_arch"]
    PICTURES = SHARED / "readers/images"

    def __init__(self, folder):
        super().__init__(folder, "image")

    def touch(self, finger):
        from PIL import Image

        ridges = Image.open(self.PICTURES / f"{finger}.png").getchannel("A")
        with eventually(lambda: connect(self.path), "the reader to open") as connection:
            connection.sendall(struct.pack("ii", *ridges.size) + ridges.tobytes())
