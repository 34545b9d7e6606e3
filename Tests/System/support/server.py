"""The real account server in a folder of its own, and the calls that a client makes of it."""

import email
import email.policy
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing
from unittest.mock import ANY

import jwt
import requests
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from . import sandbox
from .waiting import PATIENCE, eventually

EMAIL, NAME, PASSWORD, NEW_PASSWORD = (
    "ada@example.com",
    "Ada Example",
    "Correct horse 7!",
    "Battery staple 8?",
)


class Server:
    def __init__(self, folder, database=None, clock=None, programs=sandbox.BIN):
        folder.mkdir(exist_ok=True)
        self.folder, self.database, self.clock, self.programs = folder, database, clock, programs
        self.state, self.log, self.config = folder / "state", folder / "log", folder / "server.conf"
        self.environment = dict(clock.environment) if clock else {}
        self.process, self.port, self.scheme, self.read, self.wrapper = None, 0, "http", set(), []
        self.http = requests.Session()
        self.http.trust_env = False
        self.configure()

    def configure(self, text=""):
        self.config.write_text((f"database = {self.database}\n" if self.database else "") + text + "\n")
        return self

    def command(self, *words):
        return [
            *self.wrapper,
            self.programs / "biod-server",
            *words,
            "--state",
            self.state,
            "--config",
            self.config,
        ]

    def start(self):
        """On the same port as before, if it has run before."""

        def port():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(rb'"port":(\d+)', self.log.read_bytes()[seen:])

        with self.log.open("a") as log:
            seen = log.tell()
            command = self.command("--listen", f"127.0.0.1:{self.port}")
            self.process = subprocess.Popen(command, env=os.environ | self.environment, stderr=log)
        self.port = int(eventually(port, "the server to start")[1])
        return self

    def stop(self):
        """Fails if the server had crashed, or does not end cleanly."""
        if process := self.process:
            self.process = None
            process.terminate()
            assert process.wait(PATIENCE) == 0, self.log.read_text()
        self.http.close()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None
        self.http.close()

    def restart(self):
        self.stop()
        return self.start()

    def reload(self):
        """Returns what the log says of it."""
        seen = self.log.stat().st_size
        self.process.send_signal(signal.SIGHUP)

        def outcome():
            assert self.process.poll() is None, "the server has died"
            lines = self.log.read_bytes()[seen:].splitlines()
            return next((json.loads(line) for line in lines if b'"event":"reload' in line), None)

        return eventually(outcome, "the reload")

    def allow_guests(self):
        self.config.write_text("guests = yes\n" + self.config.read_text())
        self.reload()
        return self

    @property
    def url(self):
        return f"{self.scheme}://127.0.0.1:{self.port}"

    def now(self):
        return int(time.time() + (self.clock.offset if self.clock else 0))

    def request(self, method, path, body=None, session=None, headers=None, **options):
        bearer = {"Authorization": f"Bearer {session['accessToken']}"} if session else {}
        # A connection of its own each time, as an idle one may be dropped under a slow test.
        headers = {"Connection": "close"} | bearer | (headers or {})
        return self.http.request(
            method,
            self.url + path,
            json=body,
            headers=headers,
            timeout=PATIENCE * 2,
            allow_redirects=False,
            **options,
        )

    def call(self, method, path, body=None, session=None, refused=None, **options):
        """The answer's JSON. It must be a success, or else the problem that `refused` names."""
        answer = self.request(method, "/v1/" + path, body, session, **options)
        if refused is None:
            assert answer.ok, answer.text
            return answer.json() if answer.content else None
        assert answer.headers.get("Content-Type") == "application/problem+json", answer.text
        problem = answer.json()
        assert (problem["type"], problem["status"]) == (f"urn:biod:problem:{refused}", answer.status_code), (
            problem
        )
        return problem

    def register(self, email=EMAIL, name=NAME, password=PASSWORD, refused=None, **more):
        form = {"email": email, "name": name, "password": password} | more
        return self.call("POST", "accounts", form, refused=refused)

    def register_verified(self, email=EMAIL, **form):
        session = self.register(email, **form)
        self.call("PUT", "account/verification", {"token": self.mailed_token(email)}, session)
        return session

    def stranger(self):
        """The session of another account."""
        return self.register("eve@example.com", "Eve", password=None)

    def sign_in(self, email=EMAIL, password=PASSWORD, refused=None, **more):
        return self.call(
            "POST", "sign-in/password", {"email": email, "password": password} | more, refused=refused
        )

    def check(self, session, refused=None):
        return self.call("GET", "session", session=session, refused=refused)

    def refresh(self, session, refused=None):
        return self.call(
            "POST", "session/refresh", {"refreshToken": session["refreshToken"]}, refused=refused
        )

    def ask_for_link(self, purpose, email=EMAIL):
        """Returns the mailed link's token."""
        self.call("POST", "links", {"email": email, "purpose": purpose})
        return self.mailed_token(email, purpose)

    def use_link(self, purpose, email=EMAIL, refused=None, **more):
        """Asks for a sign-in or reset link, and spends it."""
        form = {"token": self.ask_for_link(purpose, email), "password": NEW_PASSWORD} | more
        return self.call("POST", f"sign-in/{purpose}", form, refused=refused)

    def change_email(self, session, to):
        self.call("POST", "account/email", {"email": to}, session)
        return self.call("PUT", "account/verification", {"token": self.mailed_token(to)}, session)

    def mails(self):
        files = sorted((self.state / "outbox").glob("*"))
        return {
            path: email.message_from_bytes(path.read_bytes(), policy=email.policy.SMTPUTF8) for path in files
        }

    def mailed_link(self, to=EMAIL, purpose="verify"):
        """Waits for a mail that has not been read yet."""

        def find():
            for path, mail in self.mails().items():
                link = link_in(mail)
                if path not in self.read and mail["To"] == to and f"/{purpose}?" in link:
                    self.read.add(path)
                    return link

        return eventually(find, f"a {purpose} mail to {to}")

    def notice(self, subject, to=EMAIL):
        """Waits for a mail with no link to spend, and returns its text."""

        def find():
            for path, mail in self.mails().items():
                if path not in self.read and mail["To"] == to and subject in mail["Subject"]:
                    self.read.add(path)
                    return mail.get_content()

        return eventually(find, f"a mail about {subject} to {to}")

    def all_mail(self):
        eventually(lambda: not self.sql("SELECT 1 FROM outbox"), "the outbox to empty", interval=0.05)
        return list(self.mails().values())

    def mailed_token(self, to=EMAIL, purpose="verify"):
        return self.mailed_link(to, purpose).split("token=")[1]

    def operate(self, *words, expect=0):
        result = subprocess.run(
            self.command(*words),
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
        )
        assert result.returncode == expect, result
        return result

    def audit(self, *words):
        return json.loads(self.operate("audit", "--json", *words).stdout)

    def events(self, *words):
        return [event["type"] for event in self.audit(*words)]

    def sql(self, statement, *values):
        if self.database:
            from .postgres import query

            return query(self.database, statement, *values)
        with closing(sqlite3.connect(self.state / "accounts.db")) as database, database:
            return database.execute(statement, values).fetchall()


def dial(server, sending=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), PATIENCE * 2)
    connection.sendall(sending)
    return connection


def link_in(mail):
    return re.search(r"https?://\S+", mail.get_body(["plain"]).get_content())[0]


def signed_in_again(user):
    """What the user equals after another sign-in."""
    return user | {"lastSignIn": ANY}


def backend(session):
    """The session as a backend has it."""
    return {"accessToken": session["backendToken"]}


class Device:
    """A machine's key, signing with another library than biod's."""

    def __init__(self, server, session, method="finger", name="Front desk", refused=None):
        self.server, self.key = server, Ed25519PrivateKey.generate()
        self.jwk = json.loads(jwt.algorithms.OKPAlgorithm.to_jwk(self.key.public_key()))
        form = {"name": name, "method": method, "jwk": self.jwk}
        self.id = server.call("POST", "devices", form, session, refused=refused).get("id")

    def challenge(self):
        return self.server.call("POST", "challenges", {"device": self.id})["nonce"]

    def proof(self, nonce=None, **changes):
        now = self.server.now()
        claims = {
            "aud": self.server.url,
            "nonce": nonce or self.challenge(),
            "iat": now,
            "exp": now + 120,
            "amr": ["fpt"],
        }
        return {"device": self.id, "statement": jwt.encode(claims | changes, self.key, "EdDSA")}

    def sign_in(self, refused=None, **changes):
        return self.server.call("POST", "sign-in/device", self.proof(**changes), refused=refused)

    def assert_revoked(self):
        self.server.call("POST", "challenges", {"device": self.id}, refused="unknown-device")
