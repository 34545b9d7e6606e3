"""Times the dialog and the settings window until their pixels show, and measures the hidden dialog."""

import math
import mmap
import statistics
import struct
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from contenders import private_memory, wake_ups
from support import sandbox
from support.daemon import Daemon, finish
from support.reader import VirtualReader
from support.screen import Screen
from support.waiting import eventually


class Framebuffer:
    """The middle row of Xvfb's screen, read from the file that it draws in."""

    def __init__(self, screen):
        with open(screen.folder / "Xvfb_screen0", "rb") as file:
            self.file = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        # XWD's header is followed by its colours, of 12 bytes each.
        header = struct.unpack_from(">20I", self.file)
        self.length = header[12]
        self.start = header[0] + 12 * header[19] + self.length * (header[5] // 2)

    def shades(self):
        """One or two on the empty screen, and many once the dialog is drawn."""
        return len(set(self.file[self.start : self.start + self.length]))


def request_to_screen(daemon, pixels):
    """It counts the start of the biodctl that asks."""
    start = time.perf_counter()
    request = daemon.begin("verify", "--reason", "Open the vault", by="alice")
    eventually(lambda: pixels.shades() > 4, "the dialog", interval=0.001)
    taken = (time.perf_counter() - start) * 1000
    request.kill()
    finish(request)
    eventually(lambda: pixels.shades() <= 2, "the dialog to close")
    time.sleep(0.2)
    return taken


@contextmanager
def session(name):
    """Alice's, with a finger enrolled."""
    folder = Path("/run", name)
    folder.mkdir(mode=0o755)
    daemon = Daemon(folder, [VirtualReader(folder)]).start()
    daemon.enroll()
    screen = Screen(daemon)
    try:
        yield daemon, screen
    finally:
        screen.stop()
        daemon.stop()


def work_until_idle(pid, action):
    """In milliseconds of its main thread's processor time."""

    def spent():
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e6

    start = spent()
    action()
    last = -math.inf
    while spent() - last > 5:
        last = spent()
        time.sleep(0.3)
    return last - start


def click_each(nodes):
    for node in nodes:
        node.call("Action", "DoAction", "i", 0)


def time_settings(keys, secrets):
    with session(f"settings-{keys}") as (daemon, screen), daemon.varlink() as call:
        for number in range(keys):
            assert "error" not in call("CreateKey", user="alice", key=f"ssh/{number}", purpose="ssh")
        for number in range(secrets):
            assert "error" not in call("SetSecret", user="alice", name=f"app/{number}", value="AAAA")
        print(f"\nThe settings window, with {keys} keys and {secrets} secrets")
        pixels, start = Framebuffer(screen), time.perf_counter()
        program = screen.start(sandbox.BIN / "biod-desktop")
        eventually(lambda: pixels.shades() > 4, "the window", interval=0.001)
        row("Start to screen", (time.perf_counter() - start) * 1000, "ms")
        work_until_idle(program.pid, lambda: None)
        window = screen.window("Fingers and Keys")
        tabs = {name: window.tabs(name) for name in ("Keys", "History")}
        for name, alike in tabs.items():
            work = work_until_idle(program.pid, partial(click_each, alike))
            row(f"Work to show the page {name}", work, "ms")


def time_dialog(rounds):
    with session("dialog") as (daemon, screen):
        agent = screen.start(sandbox.BIN / "biodctl", "agent")
        dialog, pixels = screen.wait_for_dialog(), Framebuffer(screen)
        time.sleep(1)
        unused = private_memory(dialog)
        first, *later = [request_to_screen(daemon, pixels) for _ in range(rounds)]
        print("\nThe dialog")
        row("Request to screen: the first", first, "ms", 150)
        row("Request to screen: median of the rest", statistics.median(later), "ms", 150)
        row("Request to screen: slowest of the rest", max(later), "ms", 150)
        row("Hidden dialog's private memory, before any request", unused, "MB")
        row("Hidden dialog's private memory, after them all", private_memory(dialog), "MB")
        row("biod-agent's private memory", private_memory(agent.pid), "MB")
        # GLib keeps idle threads for 15 s, and GTK its caches for about as long.
        time.sleep(20)
        before = wake_ups(dialog) + wake_ups(agent.pid)
        time.sleep(10)
        row("Wake-ups of both in 10 hidden seconds", wake_ups(dialog) + wake_ups(agent.pid) - before, "", 0)


def row(title, value, unit, limit=None):
    goal = "" if limit is None else f"at most {limit} {unit:6}{'met' if value <= limit else 'MISSED'}"
    print(f"{title:52}{value:10.1f} {unit:3}   {goal}".rstrip(), flush=True)
