"""The test machine. qemu's monitor gives its keyboard and screen, and agent.py the rest."""

import base64
import io
import json
import os
import re
import string
import subprocess
import time

from PIL import Image, ImageChops, ImageFilter, ImageOps
from support import waiting
from support.reader import connect, must_connect

PATIENCE = int(os.environ.get("PATIENCE", 120))
KEYS = {"\n": "ret", " ": "spc", "\b": "backspace", "\t": "tab", ".": "dot", "@": "shift 2", "!": "shift 1"}
KEYS |= {letter: f"shift {letter.lower()}" for letter in string.ascii_uppercase}


def eventually(probe, what, patience=PATIENCE):
    return waiting.eventually(probe, what, patience, interval=0.25)


def boot(folder):
    """Starts qemu in the background. The disk's image is left as it was."""
    (kernel,), (initrd,) = folder.glob("base/boot/vmlinuz-*"), folder.glob("base/boot/initrd.img-*")
    options = f"""-accel {os.environ.get("ACCEL") or "tcg"} -cpu Nehalem -m 3072 -smp 2
        -nodefaults -display none -no-reboot -daemonize -pidfile qemu.pid
        -kernel {kernel.relative_to(folder)} -initrd {initrd.relative_to(folder)}
        -drive file=disk,format=raw,if=virtio,snapshot=on -serial file:console.log
        -device VGA,xres=800,yres=600 -device virtio-keyboard -device qemu-xhci
        -qmp unix:{folder}/monitor,server=on,wait=off
        -chardev socket,id=agent,path={folder}/agent,server=on,wait=off
        -device virtio-serial -device virtserialport,chardev=agent,name=agent"""
    line = "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off"
    subprocess.run(["qemu-system-x86_64", *options.split(), "-append", line], cwd=folder, check=True)


class Machine:
    def __init__(self, folder):
        """Boots it, unless an earlier run has kept it."""
        self.folder = folder
        if not (monitor := connect(folder / "monitor")):
            boot(folder)
            monitor = must_connect(folder / "monitor")
        self.monitor_lines = monitor.makefile("rw")
        self.monitor("qmp_capabilities")
        self.monitor("cont")
        self.agent_lines = must_connect(folder / "agent").makefile("rw")

    def monitor(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self.monitor_lines, flush=True)
        for answer in map(json.loads, self.monitor_lines):
            assert "error" not in answer, answer
            if "return" in answer:
                return answer["return"]

    def call(self, function, *arguments):
        """Calls a function of agent.py. Answers to calls that were interrupted are passed over."""
        number = time.time_ns()
        print(json.dumps([number, function, *arguments]), file=self.agent_lines, flush=True)
        answer = next(
            json.loads(line) for line in self.agent_lines if line.startswith(f'{{"number": {number}')
        )
        assert "error" not in answer, f"{function}: {answer['error']}"
        return answer["result"]

    def sh(self, command, check=True):
        status, output = self.call("run", command)
        assert status == 0 or not check, f"{command} exited with {status}:\n{output}"
        return output

    def read(self, path):
        return self.call("read", path)

    def write(self, path, data):
        self.call("write", path, base64.b64encode(data.encode() if isinstance(data, str) else data).decode())

    def session(self):
        return self.call("active_session")

    def move_lid(self, shut):
        eventually(lambda: self.call("move_lid", shut), "logind to see the lid move")

    def sleep_and_wake(self):
        """The kernel freezes every process and thaws them 5 s later. The emulated devices stay on."""
        before = self.read("/sys/power/suspend_stats/success")
        self.sh("echo freezer >/sys/power/pm_test; systemctl suspend --check-inhibitors=no")
        eventually(lambda: self.read("/sys/power/suspend_stats/success") != before, "the machine to wake")
        eventually(lambda: self.sh("systemctl is-active suspend.target", check=False) == "inactive", "logind")
        self.settle()

    def is_running(self, program):
        return self.call("run", f"pidof {program}")[0] == 0

    def press(self, *keys):
        """Presses the keys together, and lets go in the same step, so that a slow machine repeats none."""
        events = [
            {"type": "key", "data": {"down": down, "key": {"type": "qcode", "data": key}}}
            for down in (True, False)
            for key in keys
        ]
        self.monitor("input-send-event", events=events)

    def type(self, text):
        for character in text:
            self.press(*KEYS.get(character, character).split())
            self.read("/dev/null")  # Goes no faster than the machine does.

    def picture(self):
        self.monitor("screendump", filename=str(self.folder / "screen.ppm"))
        return Image.open(io.BytesIO((self.folder / "screen.ppm").read_bytes()))

    def settle(self, patience=PATIENCE):
        """Gives the machine time to finish: returns once its processors were mostly idle for a moment."""

        def idle_and_all():
            ticks = [int(word) for word in self.read("/proc/stat").split()[1:9]]
            return ticks[3], sum(ticks)

        last = idle_and_all()

        def is_idle():
            nonlocal last
            before, last = last, idle_and_all()
            return last[0] - before[0] > 0.75 * (last[1] - before[1]) > 30

        deadline = time.monotonic() + patience
        waiting.eventually(
            lambda: is_idle() or time.monotonic() > deadline, patience=patience + 1, interval=0.5
        )

    def console(self):
        """The text on the virtual console that is showing."""
        return re.sub(" +", " ", self.read("/dev/vcs")).strip()

    def see(self, pattern, patience=PATIENCE):
        """Waits for words on a graphical screen, which is read again whenever it has changed."""
        last = None

        def shows():
            nonlocal last
            previous, last = last, self.picture()
            return last != previous and re.search(pattern, words_in(last), re.IGNORECASE)

        waiting.eventually(shows, f"{pattern!r} on the screen", patience, interval=1)


def words_in(picture):
    # Whatever differs from its surroundings becomes black on white, be it light or dark.
    grey, enlarged = picture.convert("L"), io.BytesIO()
    surroundings = grey.filter(ImageFilter.MedianFilter(13))
    edges = ImageChops.difference(ImageOps.scale(grey, 2), ImageOps.scale(surroundings, 2))
    edges.point(lambda level: 0 if level > 50 else 255).save(enlarged, "PPM")
    command = ["tesseract", "-", "-", "--psm", "6"]
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(
        command, input=enlarged.getvalue(), env=environment, capture_output=True, check=True
    )
    return " ".join(done.stdout.decode().split())
