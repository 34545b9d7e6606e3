"""Debian's glewlwyd, unpacked and not installed, set up to be as fast as it can while doing the same job."""

import json
import secrets
import socket
import sqlite3
import subprocess
from contextlib import closing

import jwt
import requests
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from load import Load
from support import sandbox
from support.postgres import query
from support.waiting import PATIENCE, eventually

MODULES = sandbox.UNPACKED / "usr/lib/glewlwyd"
SCHEMAS = sandbox.UNPACKED / "usr/share/dbconfig-common/data/glewlwyd/install"
FORM = "application/x-www-form-urlencoded"
# Fewer than biod-server has, since each must first sign in by password.
USERS = 100
# Its schema lacks these, and without them each request scans tables that grow with every token.
INDEXES = [
    "gpo_access_token_scope (gpoa_id)",
    "gpo_refresh_token_scope (gpor_id)",
    "gpo_access_token (gpor_id)",
    "gpo_subject_identifier (gposi_username)",
    "g_user_scope_user (gu_id)",
    "g_user_property (gu_id)",
    "g_user_password (gu_id)",
]
PLUGIN = {
    "iss": "http://127.0.0.1",
    # HMAC is the cheapest of its signatures.
    "jwt-type": "sha",
    "jwt-key-size": "256",
    "key": secrets.token_hex(32),
    "access-token-duration": 900,
    "refresh-token-duration": 86400,
    "code-duration": 600,
    "refresh-token-rolling": False,
    "refresh-token-one-use": "always",
    "allow-non-oidc": True,
    "auth-type-password-enabled": True,
    "auth-type-refresh-enabled": True,
    "subject-type": "public",
    "introspection-revocation-allowed": True,
    "introspection-revocation-auth-scope": ["g_profile"],
}
KEY = Ed25519PrivateKey.generate()
# A second instance, which signs as biod-server does. Its cheapest grant keeps the refresh token.
SIGNING_PLUGIN = PLUGIN | {
    "jwt-type": "eddsa",
    "key": KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
    "cert": KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode(),
    "refresh-token-one-use": "never",
}


class Glewlwyd:
    """With its users signed in. `database` is a PostgreSQL URL, or None for SQLite."""

    def __init__(self, folder, database):
        folder.mkdir()
        self.database, self.file, self.log = database, folder / "glewlwyd.db", folder / "log"
        self.make_store()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.config = folder / "glewlwyd.conf"
        self.config.write_text(self.settings(port))

    def __enter__(self):
        command = [sandbox.UNPACKED / "usr/bin/glewlwyd", f"--config-file={self.config}"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            self.sign_in()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def settings(self, port):
        store = (
            f'type = "postgre"; conninfo = "{self.database}"'
            if self.database
            else f'type = "sqlite3"; path = "{self.file}"'
        )
        return f"""
            port = {port}; bind_address = "127.0.0.1"; external_url = "{self.url}"; api_prefix = "api"
            login_url = "login.html"; log_mode = "console"; log_level = "ERROR"; hash_algorithm = "SHA256"
            admin_scope = "g_admin"; profile_scope = "g_profile"
            user_module_path = "{MODULES}/user"; client_module_path = "{MODULES}/client"
            user_auth_scheme_module_path = "{MODULES}/scheme"; plugin_module_path = "{MODULES}/plugin"
            database = {{ {store} }}
            """

    def script(self, text):
        if self.database:
            query(self.database, text)
        else:
            with closing(sqlite3.connect(self.file)) as database:
                database.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {text}; COMMIT")

    def make_store(self):
        if self.database:
            self.script("CREATE EXTENSION pgcrypto")
        for name in ["pgsql", "postgre.default.sql"] if self.database else ["sqlite3"]:
            self.script((SCHEMAS / name).read_text())
        if self.database:
            # Its query hashes a password once for each user, and signing in is not what is measured.
            self.script("UPDATE g_user_password SET guw_password = crypt('password', gen_salt('des'))")
        indexes = "".join(f"CREATE INDEX added{number} ON {on};" for number, on in enumerate(INDEXES))
        users = ", ".join(f"('user{n}', 'User {n}', 'user{n}@example.com', 1)" for n in range(USERS))
        # Each has the password that the schema gives its first user.
        self.script(f"""
            {indexes}
            INSERT INTO g_plugin_module_instance (gpmi_module, gpmi_name, gpmi_parameters)
              VALUES ('oidc', 'oidc', '{json.dumps(PLUGIN)}'),
                ('oidc', 'eddsa', '{json.dumps(SIGNING_PLUGIN)}');
            INSERT INTO g_user (gu_username, gu_name, gu_email, gu_enabled) VALUES {users};
            INSERT INTO g_user_password (gu_id, guw_password)
              SELECT g_user.gu_id, guw_password FROM g_user, g_user_password WHERE gu_username <> 'admin';
            INSERT INTO g_user_scope_user (gu_id, gus_id) SELECT gu_id, gus_id FROM g_user, g_user_scope
              WHERE gu_username <> 'admin' AND gus_name = 'g_profile';
            ANALYZE
            """)

    def sign_in(self):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            try:
                return http.get(self.url + "/config", timeout=PATIENCE).ok
            except requests.ConnectionError:
                return False

        def grant(user, plugin="oidc"):
            form = {"grant_type": "password", "username": user, "password": "password", "scope": "g_profile"}
            answer = http.post(f"{self.url}/api/{plugin}/token", data=form, timeout=PATIENCE)
            assert answer.ok, (answer, answer.text, self.log.read_text())
            return answer.json()

        with requests.Session() as http:
            http.trust_env = False
            eventually(answers, "glewlwyd to start", interval=0.05)
            grants = [grant(f"user{number}") for number in range(USERS)]
            signed = [grant(f"user{number}", "eddsa") for number in range(USERS)]
        self.script("ANALYZE")
        jwt.decode(signed[0]["access_token"], KEY.public_key(), ["EdDSA"], {"verify_aud": False})
        forms = [f"grant_type=refresh_token&refresh_token={grant['refresh_token']}" for grant in signed]
        self.jwts = Load(self.url, "post", ["/api/eddsa/token", FORM], forms, "access_token")
        # Of its checks that see a revocation, introspection is the fastest: /userinfo also loads the user.
        asker = [FORM, "Bearer " + grants[0]["access_token"]]
        forms = [f"token_type_hint=access_token&token={grant['access_token']}" for grant in grants]
        self.checks = Load(self.url, "post", ["/api/oidc/introspect", *asker], forms, '"active":true')
        chain = ["/api/oidc/token", FORM, "grant_type=refresh_token&refresh_token=%s", "refresh_token"]
        tokens = [grant["refresh_token"] for grant in grants]
        self.refreshes = Load(self.url, "refresh", chain, tokens, "access_token")
