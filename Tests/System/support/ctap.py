"""python-fido2 and libfido2's tools on ctap.sock, and a site that checks what they return."""

import os
import pty
import select
import socket
import subprocess
import threading
import tty
from contextlib import contextmanager

from fido2.client import DefaultClientDataCollector, Fido2Client
from fido2.ctap import CtapError
from fido2.ctap2 import Ctap2
from fido2.ctap2.extensions import CredProtectExtension, HmacSecretExtension
from fido2.hid import CtapHidDevice
from fido2.hid.base import HidDescriptor
from fido2.server import Fido2Server

from . import sandbox
from .waiting import PATIENCE

KEEP_ALIVE = 0xBB


# Connects the socket that it inherits, and stays: the daemon looks at the process that connected.
PLUG = "import os, socket, sys; "
PLUG += "socket.socket(fileno=0).connect(sys.argv[1]); print(flush=True); os.read(2, 1)"


class Plug(socket.socket):
    """A connection that a process of `user`'s has made."""

    def __init__(self, daemon, user="alice", name="ctap.sock"):
        super().__init__(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.life, theirs = socket.socketpair()
        command = [*sandbox.as_user(user), "/usr/bin/python3", "-Sc", PLUG, daemon.runtime / name]
        with theirs:
            self.process = subprocess.Popen(command, stdin=self, stdout=subprocess.PIPE, stderr=theirs)
        assert self.process.stdout.readline()
        self.settimeout(PATIENCE)

    def close(self):
        super().close()
        self.life.close()
        self.process.communicate()


class Wire:
    """A connection, as python-fido2 wants it. Each request that waits gets one call of `answer`."""

    def __init__(self, connection, answer):
        self.connection, self.answer = connection, answer
        self.is_answered = False

    def write_packet(self, packet):
        self.is_answered = self.is_answered and packet[4] == 0x91
        self.connection.send(packet)

    def read_packet(self):
        if not (packet := self.connection.recv(64)):
            raise ConnectionResetError("the daemon hung up")
        if packet[4] == KEEP_ALIVE and not self.is_answered and self.answer():
            self.is_answered = True
        return packet

    def close(self):
        self.connection.close()


class Key:
    """biod as a user's security key. By default each waiting request is answered by the finger "one"."""

    def __init__(self, daemon, user="alice", connection=None):
        self.daemon, self.user, self.shown = daemon, user, []
        self.answer = lambda request: daemon.reader.touch("one")
        self.wire = Wire(connection or Plug(daemon, user), self._answer)
        self.device = CtapHidDevice(HidDescriptor("biod", 0, 0, 64, 64, None, None), self.wire)
        self.ctap = Ctap2(self.device)

    def _answer(self):
        """On a busy machine a request that needs no touch may be slow enough for a keep-alive too."""
        waiting = self.daemon.ask("ListRequests", user=self.user)["parameters"]["requests"]
        if waiting:
            self.shown.append(waiting[0])
            self.answer(waiting[0])
        return bool(waiting)

    def close(self):
        self.device.close()

    @property
    def touches(self):
        return len(self.shown)


class Site:
    """A website, with python-fido2's client as the browser and its server as the relying party."""

    def __init__(self, key, name="example.org"):
        self.server, self.credentials = Fido2Server({"id": name, "name": "Example"}), []
        extensions = [HmacSecretExtension(), CredProtectExtension()]
        self.browser = Fido2Client(
            key.device, DefaultClientDataCollector(f"https://{name}"), extensions=extensions
        )

    def register(self, account="alice@example.org", verification="required", **options):
        user = {"id": account.encode()[:64], "name": account}
        options = {"resident_key_requirement": "required"} | options
        request, state = self.server.register_begin(user, user_verification=verification, **options)
        self.credentials.append(
            self.server.register_complete(
                state, self.browser.make_credential(request.public_key)
            ).credential_data
        )
        return self.credentials[-1]

    def sign_in(self, allowed=None, verification="required", **options):
        """Returns the response for each account offered, once the server has accepted it."""
        request, state = self.server.authenticate_begin(allowed, verification, **options)
        offered = self.browser.get_assertion(request.public_key)
        responses = [offered.get_response(index) for index in range(len(offered.get_assertions()))]
        for response in responses:
            self.server.authenticate_complete(state, self.credentials, response)
        return responses


@contextmanager
def refused(name):
    try:
        yield
    except CtapError as error:
        assert error.code == CtapError.ERR[name], error
    else:
        raise AssertionError(f"there was no {name}")


@contextmanager
def as_terminal(key):
    """Yields the path of a raw pty that relays to the key, which libfido2 takes for a device."""
    near, far = pty.openpty()
    tty.setraw(far)
    stop, stopping = os.pipe()

    def relay():
        pending = b""
        while stop not in (ready := select.select([near, key.wire.connection, stop], [], [])[0]):
            if near in ready:
                pending += os.read(near, 4096)
            while len(pending) >= 65:
                key.wire.write_packet(pending[1:65])
                pending = pending[65:]
            if key.wire.connection in ready:
                os.write(near, key.wire.read_packet())

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield os.ttyname(far)
    finally:
        os.write(stopping, b"!")
        thread.join()
        for descriptor in near, far, stop, stopping:
            os.close(descriptor)
