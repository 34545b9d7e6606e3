"""A USB bus of umockdev's, on which a recorded reader can be plugged and unplugged.

umockdev's testbed works only in a process that preloads its library, so this file is also that program.
"""

import subprocess
import sys


class USBPort:
    """It starts with the reader plugged in. Give `environment` to whatever should see it."""

    def __init__(self, description, recording=""):
        self.process = subprocess.Popen(
            ["umockdev-wrapper", sys.executable, __file__, description, recording],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.environment = {
            "LD_PRELOAD": "libumockdev-preload.so.0",
            "UMOCKDEV_DIR": self._tell("plug"),
            "FP_DEVICE_EMULATION": "1",
        }

    def plug(self):
        self._tell("plug")

    def unplug(self):
        self._tell("unplug")

    def add(self, description):
        """Adds the devices that another file describes."""
        self._tell(f"add {description}")

    def close(self):
        self.process.communicate()

    def _tell(self, command):
        print(command, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        assert answer, "umockdev's testbed has ended"
        return answer


def serve(description, recording):
    import gi

    gi.require_version("UMockdev", "1.0")
    from gi.repository import UMockdev

    testbed = UMockdev.Testbed.new()
    with open(description) as file:
        # The reader comes first, and then the hubs above it, which stay.
        reader, _, hubs = file.read().partition("\n\n")
    path = "/sys" + reader.split()[1]
    if hubs.strip():
        testbed.add_from_string(hubs)
    for command in sys.stdin:
        if command == "plug\n":
            testbed.add_from_string(reader + "\n")
            if recording:
                testbed.load_ioctl(None, recording)
                recording = None
        elif command.startswith("add "):
            testbed.add_from_file(command.removeprefix("add ").strip())
        else:
            testbed.uevent(path, "remove")
            testbed.remove_device(path)
        print(testbed.get_root_dir(), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
