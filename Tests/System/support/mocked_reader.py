"""One of `chips` on a USB bus of umockdev's, behind the kernel's usbfs calls.

umockdev's testbed works only in a process that preloads its library, so this file is also that program.
"""

import errno
import json
import os
import select
import struct
import subprocess
import sys
import threading
from pathlib import Path

from .chips import CHIPS
from .waiting import eventually

HUB = "/devices/usb1"
PORT, NODE = f"{HUB}/1-1", "/dev/bus/usb/001/002"
GET_DRIVER, SUBMIT, DISCARD, REAP = 8, 10, 11, 13
# The start of struct usbdevfs_urb: type, endpoint, status, flags, buffer, its length, and the length used.
URB = struct.Struct("BBiIPii")
CONTROL, SETUP_SIZE, GET_DESCRIPTOR = 2, 8, b"\x80\x06"


class MockedReader:
    """It starts plugged in. Set BIOD_LIBFPRINT to the folder of a libfprint other than the system's."""

    def __init__(self, driver):
        self.driver = driver
        self.process = subprocess.Popen(
            ["umockdev-wrapper", sys.executable, "-m", __name__, driver],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.environment = {
            "LD_PRELOAD": "libumockdev-preload.so.0",
            "LD_LIBRARY_PATH": os.environ.get("BIOD_LIBFPRINT", ""),
            "UMOCKDEV_DIR": self.tell("plug"),
            "G_DEBUG": "",  # These drivers log ordinary events as critical.
        }

    @staticmethod
    def is_supported(driver):
        folder = os.environ.get("BIOD_LIBFPRINT")
        libraries = Path(folder or "/usr/lib").glob("libfprint-2.so.2" if folder else "*/libfprint-2.so.2")
        return f"{driver}\0".encode() in next(libraries).read_bytes()

    def tell(self, *command):
        print(json.dumps(command), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def touch(self, finger):
        """Returns once the chip has felt it."""
        self.tell("touch", finger)
        eventually(lambda: not self.tell("touches"), "the chip to feel the finger")

    def set(self, **values):
        """Sets attributes of the chip, such as `resting`."""
        self.tell("set", values)

    def fingers(self):
        """The finger of each print on the chip."""
        return sorted(self.tell("fingers"))

    def close(self):
        self.process.communicate()


def describe(path, number, usb_id, endpoints):
    """A device with one interface, in umockdev's format."""
    rest = struct.pack("9B", 9, 4, 0, 0, len(endpoints), 0xFF, 0, 0, 0)
    rest += b"".join(struct.pack("<4BHB", 7, 5, address, kind, 64, 1) for address, kind in endpoints)
    device = struct.pack("<BBH4B3H4B", 18, 1, 0x200, 0xFF, 0, 0, 64, *usb_id, 1, 1, 2, 3, 1)
    descriptors = (
        (device + struct.pack("<BBH5B", 9, 2, 9 + len(rest), 1, 1, 0, 0xA0, 50) + rest).hex().upper()
    )
    node = f"bus/usb/001/{number:03}"
    properties = {"DEVNAME": f"/dev/{node}", "DEVTYPE": "usb_device", "SUBSYSTEM": "usb"}
    attributes = {"busnum": 1, "devnum": number, "speed": 12, "bConfigurationValue": 1, "power/persist": 0}
    lines = [f"P: {path}", f"N: {node}={descriptors}", f"H: descriptors={descriptors}"]
    lines += [f"E: {name}={value}" for name, value in properties.items()]
    return "\n".join(lines + [f"A: {name}={value}\\n" for name, value in attributes.items()]) + "\n"


class Transfer:
    """A request block that a driver has submitted."""

    def __init__(self, client):
        self.block = client.get_arg().resolve(0, client.get_request() >> 16 & 0x3FFF)
        self.kind, self.endpoint, _, _, _, self.size, _ = URB.unpack_from(bytes(self.block.retrieve()))
        self.buffer = self.block.resolve(struct.calcsize("BBiI0P"), self.size)
        self.is_done = False

    def offer(self, chip):
        data = bytes(self.buffer.retrieve())
        if self.kind == CONTROL:
            is_string = data.startswith(GET_DESCRIPTOR)
            reply = b"\4\3A\0" if is_string else chip.control(data[1], data[SETUP_SIZE:])
            self.buffer.update(SETUP_SIZE, list(reply))
            self.finish(0, len(reply))
        elif not self.endpoint & 0x80:
            chip.write(data)
            self.finish(0, self.size)
        elif reply := chip.read(self.endpoint):
            self.buffer.update(0, list(reply))
            self.finish(0, len(reply))

    def finish(self, error, length=0):
        self.block.update(struct.calcsize("BB0i"), list(struct.pack("i", -error)))
        self.block.update(struct.calcsize("BBiIPi"), list(struct.pack("i", length)))
        self.is_done = True


def serve(driver):
    import gi

    gi.require_version("UMockdev", "1.0")
    from gi.repository import UMockdev

    chip, is_plugged_in, transfers = CHIPS[driver](), False, {}
    is_answering = threading.Event()
    is_answering.set()

    class Node(UMockdev.IoctlBase):
        def do_handle_ioctl(self, client):
            is_answering.wait()
            error = self.answer(client, client.get_request() & 0xFF, transfers.setdefault(client, []))
            client.complete(-1 if error else 0, error)
            return True

        def answer(self, client, call, waiting):
            if call == REAP:
                for transfer in waiting:
                    if not transfer.is_done:
                        transfer.offer(chip) if is_plugged_in else transfer.finish(errno.ESHUTDOWN)
                    if transfer.is_done:
                        waiting.remove(transfer)
                        client.get_arg().resolve(0, struct.calcsize("P")).set_ptr(0, transfer.block)
                        return 0
                select.select([], [], [], 0.002)  # The node always looks ready, so libusb asks without pause.
                return errno.EAGAIN
            if not is_plugged_in:
                return errno.ENODEV
            if call == SUBMIT:
                waiting.append(Transfer(client))
            elif call == DISCARD:
                [address] = struct.unpack("P", bytes(client.get_arg().retrieve()))
                for transfer in waiting:
                    if transfer.block.client_addr == address and not transfer.is_done:
                        transfer.finish(errno.ENOENT)
            return errno.ENODATA if call == GET_DRIVER else 0

    testbed, node = UMockdev.Testbed.new(), Node()
    testbed.add_from_string(describe(HUB, 1, (0x1D6B, 2), [(0x81, 3)]))
    testbed.attach_ioctl(NODE, node)
    for line in sys.stdin:
        answer = None
        match json.loads(line):
            case ["plug"]:
                is_plugged_in, answer = True, testbed.get_root_dir()
                testbed.add_from_string(describe(PORT, 2, chip.ID, chip.ENDPOINTS))
            case ["unplug"]:
                is_plugged_in = False
                testbed.uevent(f"/sys{PORT}", "remove")
                testbed.remove_device(f"/sys{PORT}")
            case ["stall"]:
                is_answering.clear()
            case ["go on"]:
                is_answering.set()
            case ["touch", finger]:
                chip.touches.append(finger)
            case ["touches"]:
                answer = len(chip.touches)
            case ["set", values]:
                vars(chip).update(values)
            case ["fingers"]:
                answer = list(chip.prints.values())
        print(json.dumps(answer), flush=True)
    is_answering.set()


if __name__ == "__main__":
    serve(*sys.argv[1:])
