"""A private system bus with python-dbusmock's logind and polkit, and a client of fprintd's API."""

import itertools
import os
import pwd
import signal
import subprocess
import sys
from collections import deque
from contextlib import contextmanager
from pathlib import Path

from gi.repository import Gio, GLib

from . import pam
from .waiting import PATIENCE, eventually

FPRINT = "net.reactivated.Fprint"
VERIFY, ENROLL, SET_USERNAME = (
    f"net.reactivated.fprint.device.{name}" for name in ("verify", "enroll", "setusername")
)
MATCH = "VerifyStatus", "verify-match", True
MOCK, PROPERTIES = "org.freedesktop.DBus.Mock", "org.freedesktop.DBus.Properties"
BUS = "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus"
# The daemon learns a client's program only if its uid is the process's, so this covers root's clients alone.
LOCK_SCREEN = f"lock-screens = {Path(sys.executable).resolve().name}\n"

BUS_CONFIG = """<busconfig>
  <type>system</type>
  <listen>{address}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"""

# A program that calls the service in its argument without end, and prints a line for every 2000 calls.
FLOOD = """
import os, sys
from gi.repository import Gio, GLib
os.setuid(65534)
bus, path = Gio.bus_get_sync(Gio.BusType.SYSTEM), "/net/reactivated/Fprint/Device/0"
while True:
    for _ in range(2000):
        call = Gio.DBusMessage.new_method_call(sys.argv[1], path, None, "GetAll")
        call.set_interface("org.freedesktop.DBus.Properties")
        call.set_body(GLib.Variant("(s)", [sys.argv[1] + ".Device"]))
        call.set_flags(Gio.DBusMessageFlags.NO_REPLY_EXPECTED)
        bus.send_message(call, 0)
    bus.flush_sync()
    print(flush=True)
"""


class BusError(Exception):
    """Its text starts with the error's D-Bus name."""

    def __init__(self, error):
        self.name = Gio.DBusError.get_remote_error(error)
        super().__init__(error.message.removeprefix("GDBus.Error:"))


@contextmanager
def named_error(name, text=""):
    """The body must fail with this error of fprintd's API, and `text` in its message."""
    try:
        yield
    except BusError as error:
        assert error.name == f"{FPRINT}.Error.{name}" and text in str(error), error
    else:
        raise AssertionError(f"there was no {name}")


def configure(daemon, text):
    """Gives a daemon, not yet started, this biod.conf."""
    path = daemon.folder / "biod.conf"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    daemon.arguments = ["--config", path]
    return daemon


def finger_login(daemon, reader=None, touch="one", **options):
    """The result of a PAM login in which the finger is asked for at once, and given."""
    login = pam.Login(daemon, pam.alone(daemon, "mode=finger"), **options).expect("info", "finger")
    (reader or daemon.reader).touch(touch)
    return login.result()


class Connection:
    """One peer on the bus. The bus takes it for user `by`."""

    def __init__(self, address, by=None):
        flags = Gio.DBusConnectionFlags.AUTHENTICATION_CLIENT | Gio.DBusConnectionFlags.MESSAGE_BUS_CONNECTION
        os.seteuid(pwd.getpwnam(by or "root").pw_uid)
        try:
            self.bus = Gio.DBusConnection.new_for_address_sync(address, flags, None, None)
        finally:
            os.seteuid(0)

    def begin(self, service, path, interface, method, signature="", *arguments):
        """Sends a call. The function returned waits for its reply: nothing, or its one value."""
        results = []
        values = GLib.Variant(f"({signature})", arguments)
        done = lambda _, result: results.append(result)  # noqa: E731
        self.bus.call(service, path, interface, method, values, None, 0, PATIENCE * 1000, None, done)

        def reply():
            run_until(lambda: results, f"the reply to {method}")
            try:
                return next(iter(self.bus.call_finish(results[0]).unpack()), None)
            except GLib.Error as error:
                raise BusError(error) from None

        return reply

    def send(self, *call):
        return self.begin(*call)()

    def has_owner(self, name):
        return self.send(*BUS, "NameHasOwner", "s", name)

    def own(self, name):
        self.send(*BUS, "RequestName", "su", name, 0)

    def close(self):
        if not self.bus.is_closed():
            self.bus.close_sync()


def run_until(probe, what):
    """Delivers replies and signals until `probe` holds."""
    late = []
    timer = GLib.timeout_add_seconds(PATIENCE, lambda: late.append(True) or True)
    while not probe() and not late:
        GLib.MainContext.default().iteration(True)
    GLib.source_remove(timer)
    assert probe(), f"timed out waiting for {what}"


class Client(Connection):
    """A client of one device. `signals` holds (name, *arguments) of those heard and not yet taken."""

    def __init__(self, address, by=None, device=0):
        super().__init__(address, by)
        self.path = f"/net/reactivated/Fprint/Device/{device}"
        self.signals, self.changes = deque(), []
        self.bus.signal_subscribe(FPRINT, None, None, self.path, None, 0, self._hear)

    def _hear(self, _bus, _sender, _path, interface, name, arguments):
        if interface == PROPERTIES:
            self.changes.append(arguments.unpack()[1])
        else:
            self.signals.append((name, *arguments.unpack()))

    def manager(self, method):
        return self.send(FPRINT, "/net/reactivated/Fprint/Manager", f"{FPRINT}.Manager", method)

    def start(self, method, *words):
        """Calls a method of the device without waiting; see `begin`."""
        return self.begin(FPRINT, self.path, f"{FPRINT}.Device", method, "s" * len(words), *words)

    def call(self, method, *words):
        return self.start(method, *words)()

    def properties(self):
        return self.send(FPRINT, self.path, PROPERTIES, "GetAll", "s", f"{FPRINT}.Device")

    def next(self):
        run_until(lambda: self.signals, "a signal")
        return self.signals.popleft()

    def wait_for_change(self, change):
        """Takes the announced changes of properties up to this one."""
        run_until(lambda: change in self.changes, change)
        del self.changes[: self.changes.index(change) + 1]

    def heard(self):
        """Takes every signal sent so far. The bus keeps order, so they come before the reply to a call."""
        self.properties()
        return [self.signals.popleft() for _ in range(len(self.signals))]

    def listen(self, finger="any"):
        """Starts a verification, and returns the finger asked for once the reader listens."""
        self.call("VerifyStart", finger)
        name, *arguments = self.next()
        assert name == "VerifyFingerSelected", (name, arguments)
        return arguments[0]

    def verify(self, reader, touch):
        """One whole verification on a claimed device. Returns its result."""
        self.listen()
        reader.touch(touch)
        name, result, done = self.next()
        assert (name, done) == ("VerifyStatus", True), result
        self.call("VerifyStop")
        return result

    def enroll(self, reader, finger, touch):
        """One whole enrolment on a claimed device. Returns the result of each touch."""
        self.call("EnrollStart", finger)
        results, done = [], False
        while not done:
            reader.touch(touch)
            name, result, done = self.next()
            assert name == "EnrollStatus", result
            results.append(result)
        self.call("EnrollStop")
        return results


class Mock:
    """A python-dbusmock template, in a process of its own."""

    def __init__(self, desktop):
        self.connection = desktop.connection
        command = [sys.executable, "-m", "dbusmock", "--system", "--template", self.TEMPLATE]
        self.process = subprocess.Popen(
            command, env=os.environ | desktop.environment, stdout=subprocess.DEVNULL
        )

    def wait(self):
        eventually(lambda: self.connection.has_owner(self.NAME), self.NAME)

    def mock(self, method, *call, path=None):
        return self.connection.send(self.NAME, path or self.PATH, MOCK, method, *call)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Polkit(Mock):
    """It starts by allowing everything."""

    TEMPLATE, NAME, PATH = "polkitd", "org.freedesktop.PolicyKit1", "/org/freedesktop/PolicyKit1/Authority"

    def prepare(self):
        self.allow(VERIFY, ENROLL, SET_USERNAME)

    def allow(self, *actions):
        self.mock("SetAllowed", "as", actions)

    def prompt_for(self, action):
        """Allows that action only if polkit may prompt, as auth_self does, and all others at once."""
        code = f"may = args[1] != {action!r} or args[3] == 1; ret = (may, not may, {{'': ''}})"
        interface = f"{self.NAME}.Authority"
        self.mock(
            "AddMethod", "sssss", interface, "CheckAuthorization", "(sa{sv})sa{ss}us", "(bba{ss})", code
        )

    def hold(self, *actions):
        """Leaves questions about these actions unanswered, as while a prompt is up."""
        self.mock("SimulateHangActions", "as", actions)

    def wait_until_asked(self):
        eventually(lambda: self.mock("HaveHangingCalls"), "polkit to be asked")

    def answer(self):
        self.hold()
        self.mock("ReleaseHangingCalls")


class Logind(Mock):
    """It starts with an open lid and no session, and every process outside any session."""

    TEMPLATE, NAME, PATH = "logind", "org.freedesktop.login1", "/org/freedesktop/login1"
    MANAGER, SESSION = f"{NAME}.Manager", f"{NAME}.Session"

    def prepare(self):
        self.numbers = itertools.count()
        self.mock("AddProperty", "ssv", self.MANAGER, "LidClosed", GLib.Variant("b", False))
        self.put_callers_in(None)

    def put_callers_in(self, session, but=None):
        """Makes every process a member of that session, or of none. `but` maps pids to other sessions."""
        refusal = f"raise dbus.exceptions.DBusException('no session', name='{self.NAME}.NoSessionForPID')"
        code = f"ret = {but or {}!r}.get(args[0], {session!r})\nif not ret: {refusal}"
        self.mock("AddMethod", "sssss", self.MANAGER, "GetSessionByPID", "u", "o", code)

    def add_session(self, user, active=True, remote=False):
        """Returns its object path."""
        name = f"c{next(self.numbers)}"
        path = self.mock("AddSession", "ssusb", name, "seat0", pwd.getpwnam(user).pw_uid, user, active)
        if remote:
            self.update(path, Remote=True)
        self._emit("SessionNew", "so", name, path)
        return path

    def end_session(self, session):
        self.mock("RemoveObject", "s", session)
        self._emit("SessionRemoved", "so", session.rpartition("/")[2], session)

    def update(self, session, **flags):
        """Sets and announces properties, such as Active and LockedHint."""
        values = {name: GLib.Variant("b", flag) for name, flag in flags.items()}
        self.mock("UpdateProperties", "sa{sv}", self.SESSION, values, path=session)

    def request_lock(self, session):
        self.mock("EmitSignal", "sssav", self.SESSION, "Lock", "", [], path=session)

    def set_lid(self, shut):
        self.mock("UpdateProperties", "sa{sv}", self.MANAGER, {"LidClosed": GLib.Variant("b", shut)})

    def open_lid_after_one_look(self):
        code = "ret = not hasattr(self, 'looked'); self.looked = True"
        self.mock("AddMethod", "sssss", PROPERTIES, "Get", "ss", "v", code)

    def inhibitors(self):
        """(what, who, mode) of each."""
        held = self.connection.send(self.NAME, self.PATH, self.MANAGER, "ListInhibitors")
        return [(what, who, mode) for what, who, _, mode, *_ in held]

    def suspend(self):
        """Returns when the machine could sleep: once every inhibitor has been given up."""
        eventually(self.inhibitors, "an inhibitor")
        self._emit("PrepareForSleep", "b", True)
        eventually(lambda: not self.inhibitors(), "the inhibitor to be given up")

    def resume(self):
        self._emit("PrepareForSleep", "b", False)
        eventually(self.inhibitors, "the inhibitor to be taken again")

    def _emit(self, name, signature, *values):
        variants = [GLib.Variant(kind, value) for kind, value in zip(signature, values, strict=True)]
        self.mock("EmitSignal", "sssav", self.MANAGER, name, signature, variants)


class Desktop:
    """The bus, with the services asked for. Give `environment` to whatever should use it."""

    def __init__(self, folder, logind=False, polkit=True):
        self.address = f"unix:path={folder}/bus"
        self.environment = {"DBUS_SYSTEM_BUS_ADDRESS": self.address}
        (folder / "bus.conf").write_text(BUS_CONFIG.format(address=self.address))
        self.process = subprocess.Popen(
            ["dbus-daemon", "--nofork", "--print-address", f"--config-file={folder}/bus.conf"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        with self.process.stdout as announcement:
            assert announcement.readline(), "the bus did not start"
        self.connection = Connection(self.address)
        self.clients = []
        self.logind = Logind(self) if logind else None
        self.polkit = Polkit(self) if polkit else None
        self.mocks = [mock for mock in (self.logind, self.polkit) if mock]
        for mock in self.mocks:
            mock.wait()
            mock.prepare()

    def start_logind(self):
        """Starts one late, or again."""
        self.logind = Logind(self)
        self.mocks.append(self.logind)
        self.logind.wait()
        self.logind.prepare()
        return self.logind

    def attach(self, daemon):
        """Puts a daemon, not yet started, on this bus."""
        daemon.environment |= self.environment
        return daemon

    def client(self, by=None, device=0):
        self.clients.append(Client(self.address, by, device))
        return self.clients[-1]

    def claim(self, user="alice", device=0):
        """A client of that user's, which has claimed the device."""
        client = self.client(user, device)
        client.call("Claim", "")
        return client

    def lock_screen(self, user="alice"):
        """The same for a lock screen. The daemon needs `LOCK_SCREEN` in its biod.conf."""
        client = self.client()
        client.call("Claim", user)
        return client

    def stop(self):
        for connection in [*self.clients, self.connection]:
            connection.close()
        for mock in self.mocks:
            mock.stop()
        self.process.terminate()
        self.process.wait()
