"""A stand-in for the desktop's notification service."""

import os
import subprocess
import sys

from gi.repository import GLib

from .desktop import MOCK
from .waiting import eventually

NAME, PATH = "org.freedesktop.Notifications", "/org/freedesktop/Notifications"


class Notifications:
    """python-dbusmock's notification server, on a bus that serves as the session's."""

    def __init__(self, bus):
        self.connection = bus.connection
        self.environment = {"DBUS_SESSION_BUS_ADDRESS": bus.address}
        server = [sys.executable, "-m", "dbusmock", "--template", "notification_daemon"]
        self.process = subprocess.Popen(server, env=os.environ | self.environment, stdout=subprocess.DEVNULL)
        eventually(lambda: self.connection.has_owner(NAME))

    def calls(self, method):
        return [
            arguments
            for _, arguments in self.connection.send(NAME, PATH, MOCK, "GetMethodCalls", "s", method)
        ]

    def press(self, number, action):
        arguments = [GLib.Variant("u", number), GLib.Variant("s", action)]
        self.connection.send(NAME, PATH, MOCK, "EmitSignal", "sssav", NAME, "ActionInvoked", "us", arguments)
