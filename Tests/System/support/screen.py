"""A virtual display and session bus, whose windows are worked through AT-SPI, as a screen reader does."""

import os
import re
import shutil
import subprocess
from functools import cached_property

from gi.repository import GLib

from . import sandbox
from .desktop import PROPERTIES, BusError, Desktop, run_until
from .languages import without_isolates
from .waiting import PATIENCE, eventually

ATSPI, ROOT = "org.a11y.atspi", "/org/a11y/atspi/accessible/root"
# From AtspiRole, and the bits of AtspiStateType.
ROLES = {
    11: "choice", 16: "dialog", 27: "image", 29: "label", 32: "row", 37: "tab", 40: "password", 43: "button",
    7: "radio", 44: "radio",
    61: "text", 62: "button", 79: "text",
}  # fmt: skip
LEAVES = "button", "image", "label", "password", "radio", "tab", "text"
STATES = {"busy": 3, "checked": 4, "focused": 12, "selected": 23, "sensitive": 24, "showing": 25}


def until(probe, what, patience=PATIENCE):
    """Like `eventually`, for a tree whose nodes come and go."""

    def attempt():
        try:
            return probe()
        except BusError:
            return None

    return eventually(attempt, what, patience, interval=0.02)


class Node:
    """One accessible object."""

    def __init__(self, screen, service, path):
        self.screen, self.place = screen, (service, path)

    def send(self, interface, method, signature=None, *arguments):
        """Blocking, which is several times as fast: a walk makes thousands of calls."""
        values = signature and GLib.Variant(f"({signature})", arguments)
        try:
            reply = self.screen.bus.connection.bus.call_sync(
                *self.place, interface, method, values, None, 0, -1
            )
        except GLib.Error as error:
            raise BusError(error) from None
        return reply.get_child_value(0).unpack() if reply.n_children() else None

    def call(self, interface, *call):
        return self.send(f"{ATSPI}.{interface}", *call)

    def property(self, name):
        return self.send(PROPERTIES, "Get", "ss", f"{ATSPI}.Accessible", name)

    def name(self):
        return without_isolates(self.property("Name"))

    @cached_property
    def role(self):
        return ROLES.get(self.call("Accessible", "GetRole"))

    def has(self, state):
        return bool(self.call("Accessible", "GetState")[0] >> STATES[state] & 1)

    def children(self):
        return [Node(self.screen, *place) for place in self.call("Accessible", "GetChildren")]

    def walk(self, seen=None):
        """Each node once: later versions of libadwaita list the visible page under every tab."""
        seen = set() if seen is None else seen
        if self.place not in seen:
            seen.add(self.place)
            yield self
            for child in [] if self.role in LEAVES else self.children():
                yield from child.walk(seen)

    def labels(self):
        return until(lambda: [[node.name() for node in self.walk() if node.role == "label"]], "the labels")[0]

    def names(self):
        return until(lambda: [[node.name() for node in self.walk() if node.role]], "the names")[0]

    def tabs(self, name):
        """There is a set of tabs for each width, and only the one on the screen acts."""
        return until(lambda: [n for n in self.walk() if n.role == "tab" and n.name() == name], "the tabs")

    def open_tab(self, name):
        for tab in (tabs := self.tabs(name)):
            tab.call("Action", "DoAction", "i", 0)
        until(lambda: any(tab.has("selected") for tab in tabs), f"the page {name!r}")
        return self

    def go_back(self, name="Back"):
        self.press(name)
        until(lambda: name not in self.names(), "the tabs to be back")

    def open_row(self, name):
        self.screen.wait_for_keyboard(self.name())
        self.screen.tab_to(self.find(name, "row"))
        self.screen.keys("Return")
        return self

    def shows(self, text):
        """Waits for a label that holds `text`, and returns all of it."""
        try:
            return until(lambda: next((label for label in self.labels() if text in label), None), repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error} among {self.labels()}") from None

    def find(self, name, *roles):
        def found():
            return next((node for node in self.walk() if node.role in roles and node.name() == name), None)

        return until(found, f"the {roles[0]} {name!r}")

    def field(self, name):
        return self.find(name, "text", "password")

    def fill(self, fields):
        for name, text in fields.items():
            self.field(name).call("EditableText", "SetTextContents", "s", text)
        return self

    def press(self, name):
        button = self.find(name, "button")
        until(lambda: button.has("sensitive"), f"{name!r} to be sensitive")
        assert button.call("Action", "DoAction", "i", 0)

    def focused(self):
        return until(lambda: [node for node in self.walk() if node.has("focused")], "the focus")[-1]

    def unnamed_controls(self):
        roles = "button", "choice", "radio", "text", "password", "row", "tab"
        return until(lambda: [[n.role for n in self.walk() if n.role in roles and not n.name()]], "the tree")[
            0
        ]

    def size(self):
        return self.call("Component", "GetExtents", "u", 1)[2:]

    def left(self):
        return self.call("Component", "GetExtents", "u", 1)[0]


class Screen:
    """Alice's graphical session. `spoken` collects what a screen reader would be told unasked."""

    SIZE = 1366, 768

    def __init__(self, daemon, wayland=False):
        self.daemon, self.processes, self.spoken = daemon, [], []
        if not (sandbox.BIN / "biod-desktop").exists():
            shutil.copy(sandbox.BUILD / "biod-desktop", sandbox.BIN)
        self.folder = daemon.folder / "session"
        self.folder.mkdir()
        sandbox.run("chown", "alice:", self.folder)
        self.log = (self.folder / "log").open("a")
        self.bus = Desktop(self.folder, polkit=False)
        self.environment = daemon.client_environment | {
            "HOME": str(self.folder),
            "XDG_RUNTIME_DIR": str(self.folder),
            "DBUS_SESSION_BUS_ADDRESS": self.bus.address,
            "DBUS_SYSTEM_BUS_ADDRESS": daemon.environment["DBUS_SYSTEM_BUS_ADDRESS"],
            "AT_SPI_BUS_ADDRESS": self.bus.address,
            "GSETTINGS_BACKEND": "memory",
            "G_DEBUG": "fatal-criticals",
            "LC_ALL": "C.UTF-8",
        }
        self.configure()
        self.start_wayland() if wayland else self.start_x11()
        self.start("/usr/libexec/at-spi2-registryd")
        eventually(lambda: self.bus.connection.has_owner(f"{ATSPI}.Registry"), "AT-SPI's registry")
        # Later versions of GTK send only the events that somebody has asked for.
        registry = f"{ATSPI}.Registry", "/org/a11y/atspi/registry", f"{ATSPI}.Registry"
        self.bus.connection.send(*registry, "RegisterEvent", "sass", "object:", [], "")
        for name, detail in ("PropertyChange", "accessible-description"), ("Announcement", None):
            self.bus.connection.bus.signal_subscribe(
                None, f"{ATSPI}.Event.Object", name, None, detail, 0, self._hear
            )

    def start_x11(self):
        command = [
            "Xvfb",
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-screen",
            "0",
            "{}x{}x24".format(*self.SIZE),
        ]
        command += ["-nocursor", "-fbdir", self.folder]
        self.processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self.log, text=True))
        self.environment["DISPLAY"] = ":" + self.processes[-1].stdout.readline().strip()
        self.start("openbox", "--startup", f"touch {self.folder}/managed")
        eventually((self.folder / "managed").exists, "the window manager")

    def start_wayland(self):
        self.start("weston", "--backend=headless-backend.so", "--use-pixman", "--socket=wayland-0")
        eventually((self.folder / "wayland-0").exists, "the compositor")
        self.environment["WAYLAND_DISPLAY"] = "wayland-0"

    def configure(self, text_scale=1, dark=False):
        """For programs that start from now on. The font is GNOME's."""
        settings = self.folder / "config/gtk-4.0/settings.ini"
        settings.parent.mkdir(parents=True, exist_ok=True)
        sandbox.run("chown", "-R", "alice:", self.folder / "config")
        settings.write_text("[Settings]\ngtk-font-name=Cantarell 11\ngtk-enable-animations=false\n")
        (self.folder / ".Xdefaults").write_text(f"Xft.dpi: {96 * text_scale}\nXft.hintstyle: hintslight\n")
        self.environment["XDG_CONFIG_HOME"] = str(self.folder / "config")
        self.environment["ADW_DEBUG_COLOR_SCHEME"] = "prefer-dark" if dark else "default"

    def start(self, *command):
        words = [*sandbox.as_user("alice"), *command]
        self.processes.append(subprocess.Popen(words, env=self.environment, cwd="/", stderr=self.log))
        return self.processes[-1]

    def start_dialog(self):
        process = self.start(sandbox.BIN / "biod-desktop", "--dialog")
        self.wait_for_dialog()
        return process

    def dialog_pid(self):
        bus = "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus"
        return until(
            lambda: self.bus.connection.send(*bus, "GetConnectionUnixProcessID", "s", "org.biod.Dialog"),
            "the dialog to start",
        )

    def wait_for_dialog(self):
        """Returns its pid once it waits for the daemon's answer, which it does in a thread of its own."""
        pid = self.dialog_pid()

        def is_watching():
            try:
                waits = [
                    open(f"/proc/{pid}/task/{task}/wchan").read() for task in os.listdir(f"/proc/{pid}/task")
                ]
            except OSError:
                return False
            return any("unix_stream" in wait for wait in waits)

        eventually(is_watching, "the dialog to call the daemon", interval=0.02)
        return pid

    def windows(self):
        programs = Node(self, f"{ATSPI}.Registry", ROOT).children
        return until(lambda: [[window for each in programs() for window in each.children()]], "the windows")[
            0
        ]

    def window(self, name):
        return until(lambda: next((each for each in self.windows() if each.name() == name), None), repr(name))

    def wait_until_closed(self, name, patience=PATIENCE):
        until(
            lambda: name not in [window.name() for window in self.windows()], f"{name!r} to close", patience
        )

    def xdotool(self, *words):
        return subprocess.check_output(["xdotool", *map(str, words)], env=self.environment, timeout=PATIENCE)

    def wait_for_keyboard(self, title):
        def has_it():
            command = ["xdotool", "getwindowfocus", "getwindowname"]
            return (
                subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout
                == title + "\n"
            )

        eventually(has_it, f"{title!r} to get the keyboard")

    def keys(self, *keys):
        self.xdotool("key", *keys)

    def tab_to(self, node):
        """It is slow enough that the focus has moved before the next look."""
        eventually(lambda: node.has("focused") or self.keys("Tab"), "Tab to reach it", interval=0.1)

    def type(self, text):
        """A newline is the Enter key."""
        self.xdotool("type", text.replace("\n", "\r"))

    def hears(self, text):
        run_until(lambda: any(text in said for said in self.spoken), f"{text!r} to be spoken")

    def picture(self):
        """Of the active window."""
        from PIL import ImageGrab

        lines = self.xdotool("getactivewindow", "getwindowgeometry", "--shell").decode().split()
        x, y, width, height = (int(line.split("=")[1]) for line in lines[1:5])
        return ImageGrab.grab((x, y, x + width, y + height), xdisplay=self.environment["DISPLAY"])

    def stop(self):
        for process in reversed(self.processes):
            process.terminate()
            process.wait()
        self.bus.stop()
        self.log.close()
        said = (self.folder / "log").read_text()
        assert not re.search("CRITICAL|Fatal error|GObject-WARNING|parsing markup|Theme parser", said), said

    def _hear(self, _bus, _sender, _path, _interface, _name, arguments):
        self.spoken.append(arguments.unpack()[3])
