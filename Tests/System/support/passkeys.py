"""A passkey and its browser, written from WebAuthn's text with another library than the server's."""

import base64
import hashlib
import json
import os

from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from fido2 import cbor, cose

from .browser import Visitor

ES256, EDDSA, RS256 = -7, -8, -257
PRESENT, VERIFIED, HAS_CREDENTIAL, HAS_EXTENSIONS = 0x01, 0x04, 0x40, 0x80
# For each algorithm: what makes a key, and what its `sign` takes after the message.
ALGORITHMS = {
    ES256: (lambda: ec.generate_private_key(ec.SECP256R1()), [ec.ECDSA(SHA256())]),
    EDDSA: (ed25519.Ed25519PrivateKey.generate, []),
    RS256: (lambda: rsa.generate_private_key(65537, 2048), [padding.PKCS1v15(), SHA256()]),
}


def text(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def cose_key(key, algorithm):
    return dict(cose.CoseKey.for_alg(algorithm).from_cryptography_key(key.public_key()))


class Script(Visitor):
    """Calls the server as the pages' script does. It may start with a session of the API's."""

    def __init__(self, server, session=None):
        super().__init__(server)
        self.cookies = {"biod-form": text(os.urandom(32))}
        if session:
            self.cookies["biod-session"] = session["accessToken"]

    def call(self, path, refused=None, **fields):
        form = {"csrf": self.cookies["biod-form"]} | fields
        answer = self.send("POST", path, {"Accept": "*/*"}, data=form)
        if refused:
            assert answer.headers["Content-Type"] == "application/problem+json", answer.text
            assert answer.json()["type"] == f"urn:biod:problem:{refused}", answer.text
        else:
            assert answer.ok, answer.text
        return answer.json()


class Passkey:
    def __init__(self, server, algorithm=ES256):
        self.server, self.algorithm, self.key = server, algorithm, ALGORITHMS[algorithm][0]()
        self.credential, self.holder = os.urandom(32), None

    def said(self, kind, request, flags, site="localhost", counter=0, **client):
        """The client's data, and the start of the authenticator's."""
        origin = f"http://localhost:{self.server.port}"
        client = {"type": kind, "challenge": request["challenge"], "origin": origin} | client
        data = hashlib.sha256(site.encode()).digest() + bytes([flags]) + counter.to_bytes(4)
        return json.dumps(client).encode(), data

    def creation(
        self, script, flags=PRESENT | VERIFIED | HAS_CREDENTIAL, key=None, extensions=b"", **changes
    ):
        request = script.call("/account/passkey/challenge", name="Laptop")
        self.holder = request["user"]["id"]
        client, data = self.said("webauthn.create", request, flags, **changes)
        data += bytes(16) + len(self.credential).to_bytes(2) + self.credential
        data += cbor.encode(key or cose_key(self.key, self.algorithm)) + extensions
        return {
            "name": "Laptop",
            "id": text(self.credential),
            "clientDataJSON": text(client),
            "authenticatorData": text(data),
        }

    def add(self, session):
        script = Script(self.server, session)
        script.call("/account/passkey", **self.creation(script))
        self.id = self.server.call("GET", "passkeys", session=session)[-1]["id"]
        return self

    def assertion(self, script, flags=PRESENT | VERIFIED, extensions=b"", **changes):
        client, data = self.said("webauthn.get", script.call("/sign-in/passkey/challenge"), flags, **changes)
        data += extensions
        signature = self.key.sign(data + hashlib.sha256(client).digest(), *ALGORITHMS[self.algorithm][1])
        return {
            "id": text(self.credential),
            "clientDataJSON": text(client),
            "authenticatorData": text(data),
            "signature": text(signature),
            "userHandle": self.holder,
        }

    def sign_in(self, refused=None, **changes):
        """Returns the session, or else the problem."""
        script = Script(self.server)
        answer = script.call("/sign-in/passkey", refused, **self.assertion(script, **changes))
        assert ("biod-session" in script.cookies) == (refused is None)
        return answer if refused else script.session
