"""Mocks of match-on-chip readers, which answer the USB transfers of libfprint's real drivers.

They hold what a driver needs to hear and no more, so they show how the driver behaves, and not the real chip.
A finger is a name, and "smudge" is a bad scan where a mock has one.
"""

import functools
import operator
import os
import struct
import zlib
from collections import deque


class Chip:
    """`replies` waits to be read. A function among them gives its reply later, once it has one."""

    ENDPOINTS = [(0x01, 2), (0x02, 2), (0x81, 2), (0x82, 2), (0x83, 2)]

    def __init__(self):
        self.prints, self.replies, self.touches = {}, deque(), deque()
        self.resting = self.scanned = None

    def feel(self):
        finger = self.touches.popleft() if self.touches else self.resting
        self.scanned = finger or self.scanned
        return finger

    def match(self):
        return next((key for key, finger in self.prints.items() if finger == self.scanned), None)

    def control(self, request, data):
        return data

    def read(self, endpoint):
        reply = self.replies[0] if self.replies else None
        if reply := reply() if callable(reply) else reply:
            self.replies.popleft()
        return reply


class Egis(Chip):
    DRIVER, ID = "egismoc", (0x1C7A, 0x0582)
    ENDPOINTS = [(0x81, 2), (0x02, 2), (0x83, 3)]

    def read(self, endpoint):
        return self.feel() and b"finger" if endpoint == 0x83 else super().read(endpoint)

    def write(self, data):
        command, rest, body, status = data[15:18].hex(), data[21:], b"", b"\x90\x00"
        if command == "7f0000":
            body = b"mock firmware"
        elif command == "190400":
            body = b"".join(self.prints)
        elif command == "170300":
            body, status = (bytes(32) + self.match(), status) if self.match() else (b"", b"\x90\x04")
        elif command == "160202":
            body = bytes(2)
        elif command == "160300":
            self.prints[rest] = self.scanned
        elif command == "180400":
            self.prints = {key: finger for key, finger in self.prints.items() if key not in rest}
        self.replies = deque([b"SIGE\0\0\0\1\0\0" + struct.pack(">I", len(body) + 2) + body + status])


class Realtek(Chip):
    """A print's key is its slot's number and its name."""

    DRIVER, ID = "realtek", (0x0BDA, 0x5813)
    SLOTS, POOR, NO_MATCH = 10, b"\x07", b"\x0b"

    def write(self, data):
        if len(data) != 12:
            self.prints[self.slot, data] = self.scanned
            return
        code, parameter, body = data[1], data[2], b""
        if code == 0x0D:
            body = bytes([0, self.SLOTS])
        elif code == 0x0E:
            names = dict(self.prints.keys())
            body = b"".join(b"\1\0\xff" + names[n] if n in names else bytes(35) for n in range(self.SLOTS))
        elif code == 0x06:
            body = b"\0" if self.feel() else b"\1"
        elif code in (0x10, 0x22):
            missed = self.POOR if self.scanned == "smudge" else self.NO_MATCH
            body = b"\0\xff" + self.match()[1] if self.match() else missed
        elif code == 0x20:
            self.slot = parameter
        elif code == 0x0F:
            self.prints = {key: each for key, each in self.prints.items() if parameter not in (key[0], 0xFF)}
        reads = [body.ljust(int.from_bytes(data[10:], "little"), b"\0")] if data[0] == 0x45 else []
        self.replies = deque([*reads, bytes(5)])


class FocalTech(Chip):
    """It holds one finger as often as it is enrolled. The driver keeps the prints' names in `notes`."""

    DRIVER, ID = "focaltech_moc", (0x2808, 0xD979)
    ENDPOINTS = [(0x02, 2), (0x81, 2)]
    notes = bytes(720)

    def write(self, data):
        code, rest, status, body = data[3], data[4:-1], 4, b""
        if code == 0xA5:
            body = b"\2"
        elif code == 0x80:
            body = b"\1" if self.feel() else b"\0"
        elif code == 0xA6:
            body = bytes([self.scanned == "smudge", 0])
        elif code == 0xAA:
            status, body = (4, self.match()) if self.match() else (5, b"")
        elif code == 0xAF and rest[0]:
            self.notes = rest[1:]
        elif code == 0xAF:
            body = self.notes
        elif code == 0xAB:
            body = (b"\1" * len(self.prints)).ljust(10, b"\0") + b"".join(self.prints).ljust(320, b"\0")
        elif code == 0xA9:
            body = os.urandom(32)
        elif code == 0xA3:
            self.prints[rest] = self.scanned
        elif code == 0xA8:
            self.prints.pop(rest, None)
        frame = struct.pack(">HB", len(body) + 1, status) + body
        self.replies = deque([b"\2" + frame + bytes([functools.reduce(operator.xor, frame)])])


class Goodix(Chip):
    DRIVER, ID = "goodixmoc", (0x27C6, 0x5840)

    def write(self, data):
        def packet(code, body):
            start = struct.pack("<BBHHH", code, data[1], 0, len(body) + 4, 0) + body
            return start + struct.pack("<I", zlib.crc32(start))

        code, rest, found = data[0], data[8:-4], self.match()
        if code == 0xA4:
            self.prints[rest] = self.scanned
        elif code == 0xA7:
            self.prints.pop(rest, None)
        body = {
            0xA1: b"\0" + os.urandom(32),
            0xA2: bytes([0, 100, 100]),
            0xA3: b"\1" + found if found else b"\0",
            0xA5: bytes(8) + found if found else b"\1",
            0xA6: bytes([0, len(self.prints)]) + b"".join(self.prints),
            0xC0: bytes([0, 0, 20]),
            0xD0: b"\0\0\0APP".ljust(128, b"\0"),
        }.get(code, bytes(3))
        answer = packet(code, body)
        later = (lambda: self.feel() and answer) if code == 0xA2 else answer
        self.replies = deque([packet(0xAA, bytes([0, code, 0])), later])


class FPC(Chip):
    """While `is_slow`, it keeps back the image of a finger that it has felt."""

    DRIVER, ID = "fpcmoc", (0x10A5, 0xFFE0)
    is_slow, samples = False, 0

    def control(self, request, data):
        def event(kind, body=b""):
            return struct.pack("<III", kind, 12 + len(body), 0) + body

        name = data[16 : 16 + int.from_bytes(data[8:12], "little")]
        if request == 0x01:
            self.replies = deque([event(0x02, bytes(26))])
        elif request == 0x02:
            self.replies = deque([lambda: self.feel() and event(0x06)])
        elif request == 0x09:
            self.replies = deque([lambda: None if self.is_slow else event(0x08)])
        elif request == 0x70:
            listed = b"".join(struct.pack("<BII68s", 0xF5, 3, len(key), key) for key in self.prints)
            self.replies = deque([event(0x31, struct.pack("<II", 0, len(self.prints)) + listed)])
        elif request == 0x68:
            self.samples += 1
            return struct.pack("<II", self.samples % 4 != 0, 0)
        elif request == 0x6B and (found := self.match()):
            return struct.pack("<5I68s", 0, 3, 0, len(found), 0xF5, found)
        elif request == 0x6A:
            self.prints[name] = self.scanned
        elif request == 0x63:
            self.prints.pop(name, None)
        return data


CHIPS = {chip.DRIVER: chip for chip in (Egis, FocalTech, FPC, Goodix, Realtek)}
