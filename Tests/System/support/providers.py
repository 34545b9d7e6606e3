"""OpenID Connect providers on loopback: an independent one, and one that can be told to misbehave."""

import json
import re
import subprocess
import threading
import time
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import requests
from cryptography.hazmat.primitives.asymmetric import rsa

from . import sandbox
from .waiting import PATIENCE, eventually


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def fetch(method, url, **options):
    with requests.Session() as http:
        http.trust_env = False
        return http.request(method, url, allow_redirects=False, timeout=PATIENCE * 2, **options)


class IndependentProvider:
    """oidc-provider-mock, which is built on Authlib. It makes a new signing key at each start."""

    def __init__(self, folder):
        self.log, self.port = folder / "provider.log", 0
        self.start()

    def start(self):
        command = [
            sandbox.PROJECT / ".build/peers/bin/oidc-provider-mock",
            f"--port={self.port}",
            "--require-nonce=true",
        ]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env={})
        found = eventually(
            lambda: re.search(r"running on http://127.0.0.1:(\d+)", self.log.read_text()), patience=60
        )
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def settings(self, name="google"):
        return f"[provider {name}]\nissuer = {self.url}\nclient-id = clinic\nclient-secret = hush\n"

    def add_user(self, subject, **claims):
        assert fetch("PUT", f"{self.url}/users/{subject}", json=claims).ok

    def authorize(self, url, subject):
        """What the user does on the provider's page. Returns where the browser is sent next."""
        return fetch("POST", url, data={"sub": subject}).headers["Location"]


class ScriptedProvider:
    """Says what `claims` holds, signed by `sign`. As Apple does, it posts its answer if asked to."""

    def __init__(self):
        self.key = rsa.generate_private_key(65537, 2048)
        self.claims, self.posted, self.user_info, self.exchanges, self.asked = {}, {}, {}, [], {}
        self.is_asked, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        self.sign = lambda claims: jwt.encode(claims, self.key, "RS256", {"kid": "one"})
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
                answer = provider.answer(urlsplit(self.path).path, query_of(self.path) | form)
                self.send_response(200)
                self.send_header(
                    "Content-Type", "text/html" if isinstance(answer, str) else "application/json"
                )
                self.end_headers()
                self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        # To a browser, this is another site than 127.0.0.1.
        self.url = f"http://localhost:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.may_answer.set()
        self.http.shutdown()
        self.http.server_close()

    def settings(self, name="google", secret="client-secret = hush"):
        return f"[provider {name}]\nissuer = {self.url}\nclient-id = clinic\n{secret}\n"

    def authorize(self, url):
        self.asked = query_of(url)
        return self.asked["redirect_uri"] + "?" + urlencode({"code": "code", "state": self.asked["state"]})

    def answer(self, path, fields):
        if path == "/authorize":
            self.asked = fields
            posted = {"code": "code", "state": fields["state"]} | self.posted
            inputs = "".join(
                f'<input type=hidden name={name} value="{escape(value)}">' for name, value in posted.items()
            )
            return f'<form method=post action="{fields["redirect_uri"]}">{inputs}<button>Continue</button>'
        if path == "/token":
            self.exchanges.append(fields)
            self.is_asked.set()
            self.may_answer.wait()
            now = int(time.time())
            claims = {
                "iss": self.url,
                "aud": "clinic",
                "sub": "one",
                "nonce": self.asked["nonce"],
                "iat": now,
                "exp": now + 600,
            }
            claims = {name: value for name, value in (claims | self.claims).items() if value is not None}
            return {"id_token": self.sign(claims), "access_token": "token"}
        if path == "/keys":
            return {
                "keys": [
                    json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key())) | {"kid": "one"}
                ]
            }
        if path == "/userinfo":
            return {"sub": self.claims.get("sub", "one")} | self.user_info
        endpoints = {
            "authorization_endpoint": "authorize",
            "token_endpoint": "token",
            "jwks_uri": "keys",
            "userinfo_endpoint": "userinfo",
        }
        return {"issuer": self.url} | {name: f"{self.url}/{path}" for name, path in endpoints.items()}
