"""A passkey's assertion beside soft-fido2's, and among few and many passkeys. One client times each side."""

import os
import socket
import struct
import subprocess
import time
from contextlib import closing
from pathlib import Path

from contenders import private_memory
from fido2 import cbor
from fido2.ctap2 import AssertionResponse, AttestationResponse
from support import sandbox
from support.ctap import KEEP_ALIVE, Plug
from support.reader import connect
from support.waiting import PATIENCE
from timing import race, report, timed

INIT, CBOR = 0x86, 0x90
MAKE_CREDENTIAL, GET_ASSERTION, GET_INFO = b"\1", b"\2", b"\4"
UHID_OUTPUT, UHID_INPUT2 = 6, 12


class Authenticator:
    """A subclass has a `connection` that carries reports. `side` is the fingerprint daemon behind it."""

    def __init__(self, side, connection):
        self.side, self.connection, self.settle = side, connection, side.settle
        self.open_channel()

    def write(self, report):
        self.connection.send(report)

    def read(self):
        return self.connection.recv(64)

    def touch_once_open(self):
        deadline = time.monotonic() + PATIENCE
        while not (reader := connect(self.side.reader.path)):
            assert time.monotonic() < deadline, "the reader did not open"
            time.sleep(0.00005)
        with reader:
            reader.sendall(b"SCAN one")

    def exchange(self, command, body, touch=False):
        self.write((self.channel + struct.pack(">BH", command, len(body)) + body[:57]).ljust(64, b"\0"))
        for number, start in enumerate(range(57, len(body), 59)):
            self.write((self.channel + bytes([number]) + body[start : start + 59]).ljust(64, b"\0"))
        if touch:
            self.touch_once_open()
        # soft-fido2 leaves the top bit out of its keep-alives.
        while (first := self.read())[4] | 0x80 == KEEP_ALIVE:
            pass
        length, answer = int.from_bytes(first[5:7]), first[7:]
        while len(answer) < length:
            answer += self.read()[5:]
        return answer[:length]

    def open_channel(self):
        self.channel = b"\xff" * 4
        self.channel = self.exchange(INIT, bytes(8))[8:12]

    def call(self, command, body=b""):
        answer = self.exchange(CBOR, command + body, touch=command in self.takes_touch)
        assert answer[0] == 0, answer
        return answer[1:]

    def register(self, site):
        request = {
            1: bytes(32),
            2: {"id": site},
            3: {"id": b"alice", "name": "alice"},
            4: [{"type": "public-key", "alg": -7}],
            7: {"rk": True},
        }
        made = AttestationResponse.from_dict(cbor.decode(self.call(MAKE_CREDENTIAL, cbor.encode(request))))
        self.site, self.credential = site, made.auth_data.credential_data
        self.settle()

    def get_assertion(self, is_named=True):
        """The signature is checked once the clock has stopped."""
        request, answers = {1: self.site, 2: os.urandom(32)}, []
        if is_named:
            request[3] = [{"type": "public-key", "id": self.credential.credential_id}]
        body = cbor.encode(request)
        elapsed = timed(lambda: answers.append(self.call(GET_ASSERTION, body)))
        AssertionResponse.from_dict(cbor.decode(answers[0])).verify(request[2], self.credential.public_key)
        return elapsed

    def sign_in(self):
        return timed(self.open_channel) + timed(lambda: self.call(GET_INFO)) + self.get_assertion()


class BiodKey(Authenticator):
    takes_touch = MAKE_CREDENTIAL, GET_ASSERTION

    def __init__(self, biod, passkeys):
        super().__init__(biod, Plug(biod.daemon))
        for number in range(passkeys):
            self.register(f"site{number}.example")

    def close(self):
        self.connection.close()


class SoftFido2(Authenticator):
    """It asks fprintd for a finger at getInfo, and remembers the answer for the channel."""

    takes_touch = ()  # soft_fido2_host.py gives it.

    def __init__(self, fprintd, folder):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        ours.settimeout(PATIENCE)
        command = [
            sandbox.PROJECT / ".build/peers/bin/python",
            Path(__file__).with_name("soft_fido2_host.py"),
        ]
        environment = fprintd.environment | {"FIDO_HOME": str(folder)}
        with theirs:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command, fprintd.reader.path],
                stdin=theirs,
                env=environment,
            )
        ours.recv(8192)  # It asks for its device to be made.
        super().__init__(fprintd, ours)
        self.call(GET_INFO)
        self.register("site0.example")

    def write(self, report):
        self.connection.send(struct.pack("=I4096sHB", UHID_OUTPUT, b"\0" + report, 65, 1))

    def read(self):
        kind, _, report = struct.unpack_from("=IH64s", self.connection.recv(8192))
        assert kind == UHID_INPUT2
        return report

    def close(self):
        self.process.kill()
        self.process.wait()


def compare_passkeys(fprintd, biod, folder, rounds):
    with closing(SoftFido2(fprintd, folder)) as peer, closing(BiodKey(biod, 1)) as key:
        for title, measure in (
            ("Passkey sign-in, instant touch, beside soft-fido2", Authenticator.sign_in),
            ("Its getAssertion alone, with a touch only for biod", Authenticator.get_assertion),
        ):
            theirs, ours = race(rounds // 2, measure, peer, key)
            report(title, theirs, ours, "ms", "10x", theirs / ours >= 10)
        theirs, ours = fprintd.private_memory() + private_memory(peer.process.pid), biod.private_memory()
    report("Idle private memory after those", theirs, ours, "MB", "under 8 MB", ours < 8)


def compare_passkey_counts(large, small, rounds):
    with closing(BiodKey(large, 1000)) as many, closing(BiodKey(small, 1)) as one:
        for title, is_named in (
            ("Assertion among 1,000 passkeys, and one", True),
            ("The same, found by its site", False),
        ):
            of_many, of_one = race(
                rounds, lambda key, is_named=is_named: key.get_assertion(is_named), many, one
            )
            report(title, of_many, of_one, "ms", "within 1.2x", of_many / of_one <= 1.2)
