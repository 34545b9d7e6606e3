"""Runs in the test machine: another security key, on /dev/uhid, with CTAP 2.0 and one credential.

It blinks while /run/second-key/blinking exists, and is being touched while /run/second-key/touched does.
"""

import itertools
import os
import select
import struct
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from fido2 import cbor
from fido2.cose import ES256
from fido2.ctap import CtapError
from fido2.utils import sha256
from fido2.webauthn import AttestedCredentialData, AuthenticatorData

BLINKING, TOUCHED = Path("/run/second-key/blinking"), Path("/run/second-key/touched")
UHID_OUTPUT, UHID_CREATE2, UHID_INPUT2, BUS_USB = 6, 11, 12, 3
INIT, CBOR, CANCEL, KEEP_ALIVE, ERROR = 0x86, 0x90, 0x91, 0xBB, 0xBF
DESCRIPTOR = bytes.fromhex(
    "06d0f1 0901 a101 0920 1500 26ff00 7508 9540 8102 0921 1500 26ff00 7508 9540 9102 c0"
)
FLAG, ERR = AuthenticatorData.FLAG, CtapError.ERR


class Device:
    def __init__(self):
        self.file = os.open("/dev/uhid", os.O_RDWR)
        fields = b"Second key", b"", b"", len(DESCRIPTOR), BUS_USB, 0xFFFF, 1, 0, 0
        os.write(self.file, struct.pack("=I128s64s64sHHIIII", UHID_CREATE2, *fields) + DESCRIPTOR)

    def report(self, patience=None):
        """The next that a program writes, or None."""
        while select.select([self.file], [], [], patience)[0]:
            event = os.read(self.file, 8192)
            if int.from_bytes(event[:4], "little") == UHID_OUTPUT:
                return event[5:69]
        return None

    def receive(self):
        first = self.report()
        self.channel, length, body = first[:4], int.from_bytes(first[5:7]), first[7:]
        while len(body) < length:
            body += self.report()[5:]
        return first[4], body[:length]

    def send(self, command, body):
        parts = [struct.pack(">BH", command, len(body)) + body[:57]]
        parts += [bytes([number]) + body[at : at + 59] for number, at in enumerate(range(57, len(body), 59))]
        for part in parts:
            os.write(self.file, struct.pack("=IH64s", UHID_INPUT2, 64, self.channel + part))

    def await_touch(self):
        BLINKING.touch()
        try:
            while not TOUCHED.exists():
                self.send(KEEP_ALIVE, b"\2")
                if (self.report(0.3) or b"")[:5] == self.channel + bytes([CANCEL]):
                    raise CtapError(ERR.KEEPALIVE_CANCEL)
        finally:
            BLINKING.unlink()


class Authenticator:
    def __init__(self, device):
        self.device, self.key = device, ec.generate_private_key(ec.SECP256R1())
        self.descriptor = {"id": os.urandom(96), "type": "public-key"}
        self.site = self.user = None

    def answer(self, request):
        methods = {1: self.make_credential, 2: self.get_assertion, 4: self.get_info}
        if request[0] not in methods:
            return bytes([ERR.INVALID_COMMAND])
        try:
            return b"\0" + cbor.encode(methods[request[0]](cbor.decode(request[1:] or b"\xa0")))
        except CtapError as error:
            return bytes([error.code])

    def get_info(self, _):
        return {1: ["FIDO_2_0"], 3: bytes(16), 4: {"rk": True, "up": True, "uv": True}}

    def make_credential(self, request):
        self.device.await_touch()
        site = request[2]["id"]
        if site not in (".dummy", "make.me.blink"):
            self.site, self.user = site, request[3]["id"]
        public_key = ES256.from_cryptography_key(self.key.public_key())
        credential = AttestedCredentialData.create(bytes(16), self.descriptor["id"], public_key)
        data, signature = self.sign(site, FLAG.UP | FLAG.UV | FLAG.AT, request[1], credential)
        return {1: "packed", 2: data, 3: {"alg": ES256.ALGORITHM, "sig": signature}}

    def get_assertion(self, request):
        allowed, is_present = (
            [entry["id"] for entry in request.get(3, [])],
            request.get(5, {}).get("up", True),
        )
        if is_present:
            self.device.await_touch()
        if request[1] != self.site or (allowed and self.descriptor["id"] not in allowed):
            raise CtapError(ERR.NO_CREDENTIALS)
        data, signature = self.sign(self.site, FLAG.UP | FLAG.UV if is_present else 0, request[2])
        return {1: self.descriptor, 2: data, 3: signature} | (
            {} if allowed else {4: {"id": self.user}, 6: True}
        )

    def sign(self, site, flags, client_hash, credential=b""):
        data = bytes(AuthenticatorData.create(sha256(site.encode()), flags, 0, credential))
        return data, self.key.sign(data + client_hash, ec.ECDSA(SHA256()))


def main():
    device, channels = Device(), itertools.count(1)
    authenticator = Authenticator(device)
    while True:
        command, body = device.receive()
        if command == INIT:
            device.send(INIT, body + next(channels).to_bytes(4) + bytes([2, 1, 0, 0, 0x0C]))
        elif command == CBOR:
            device.send(CBOR, authenticator.answer(body))
        elif command != CANCEL:
            device.send(ERROR, bytes([ERR.INVALID_COMMAND]))


main()
