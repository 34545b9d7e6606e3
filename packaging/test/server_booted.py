"""The server's package under real systemd. These are steps of booted.py."""

import json
from pathlib import Path
from shlex import quote

from steps import ACCOUNT_PASSWORD, SERVER_SETTINGS, SERVER_STATE, eventually, expect, passed, sh

LOOPBACK = "http://127.0.0.1:8484"
CERTIFICATE, KEY = "/etc/ssl/certs/accounts.pem", "/etc/biod-server.key"
EMAIL = "ada@example.com"
FORM = {"email": EMAIL, "password": ACCOUNT_PASSWORD}


def unit(name):
    return sh(f"systemctl show --value --property {name} biod-server")


def curl(url, options=""):
    trust = f"--cacert {CERTIFICATE}" if url.startswith("https") else ""
    return sh(f"curl -sS {trust} {options} {url}", check=False)


def post(url, form):
    return json.loads(curl(url, f"--json {quote(json.dumps(form))}"))


def await_server(url=LOOPBACK):
    eventually(lambda: '"ok"' in curl(f"{url}/healthz"), lambda: f"the server at {url}")


def register(url=LOOPBACK):
    return post(f"{url}/v1/accounts", FORM | {"name": "Ada"})["accessToken"]


def signs_in(url=LOOPBACK):
    return "accessToken" in post(f"{url}/v1/sign-in/password", FORM)


def restart_with(settings):
    SERVER_SETTINGS.write_text(settings + "\n")
    sh("systemctl restart biod-server", check=False)


def serve():
    sh("dpkg -i /srv/biod-server.deb")
    await_server()
    assert sh(f"stat -c %U /proc/{unit('MainPID')}") == "biod-server"
    assert sh(f"stat -c '%U %a' {SERVER_STATE}") == "biod-server 700"
    token = register()
    eventually(lambda: list(SERVER_STATE.glob("outbox/*.eml")), lambda: "the verification mail")
    sh("systemctl restart biod-server")
    await_server()
    expect(EMAIL, f"curl -sS --oauth2-bearer {token} {LOOPBACK}/v1/session")
    passed("the server starts as its own user, and an account and its session outlast a restart")

    sh(f"kill -KILL {unit('MainPID')}")
    await_server()
    assert signs_in()
    passed(f"it comes back after kill -9; {sh('systemd-analyze security biod-server | tail -n 1')}")


def operate():
    expect(EMAIL, "biod-server account list")
    sh(f"biod-server account lock {EMAIL}")
    assert not signs_in()
    sh(f"biod-server account unlock {EMAIL}")
    sh("biod-server backup /var/backups/accounts")
    expect(EMAIL, "biod-server account list --state /var/backups/accounts")
    sh("systemctl stop biod-server && biod-server rotate-master-key")
    expect("intact", "biod-server audit verify")
    assert not sh(f"find {SERVER_STATE} ! -user biod-server")
    sh("systemctl start biod-server")
    await_server()
    assert signs_in()
    expect("Permission denied", f"runuser -u nobody -- cat {SERVER_SETTINGS}")
    passed("root lists, locks, backs up and rotates, and leaves no file of its own")


def change_settings():
    sh(f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \\
        -out {CERTIFICATE} -keyout {KEY} && chgrp biod-server {KEY} && chmod 640 {KEY}""")
    restart_with(
        f"listen = [::]:443\npublic-url = https://test\ntls-certificate = {CERTIFICATE}\ntls-key = {KEY}"
    )
    await_server("https://test")
    assert signs_in("https://test")
    passed("it serves TLS on port 443")

    restart_with("listen = nowhere")
    # A unit that is to be started again is "activating" meanwhile.
    eventually(lambda: unit("ActiveState") == "failed", lambda: "the server to give up")
    assert (unit("ExecMainStatus"), unit("NRestarts")) == ("2", "0")
    passed("wrong settings stop it for good")

    sh(f"mv {SERVER_STATE} {SERVER_STATE}.sqlite")
    # By name, so that the resolver runs in the sandbox too.
    restart_with("database = postgresql://biod-server:secret@localhost/accounts")
    eventually(lambda: unit("ExecMainStatus") == "3", lambda: "the server to miss its database")
    sh("""set -e; systemctl start postgresql; cd /
        runuser -u postgres -- psql -c "CREATE USER \\"biod-server\\" PASSWORD 'secret'"
        runuser -u postgres -- createdb --owner biod-server accounts""")
    await_server()
    assert not signs_in()
    register()
    restart_with("database = postgresql:///accounts")
    await_server()
    assert signs_in()
    expect(EMAIL, "biod-server account list")
    sh("biod-server backup /var/backups/postgres && pg_restore --list /var/backups/postgres/accounts.pgdump")
    passed("it waits for PostgreSQL, and reaches it by password and by socket, as root's commands do")
    sh(f"systemctl stop biod-server && rm -r {SERVER_STATE} && mv {SERVER_STATE}.sqlite {SERVER_STATE}")
    restart_with("")
    sh("systemctl stop postgresql")


def upgrade_remove_and_purge():
    before = unit("MainPID")
    sh("dpkg -i /srv/biod-server.deb")
    await_server()
    assert unit("MainPID") != before
    sh("dpkg --remove biod-server")
    assert not sh("pidof biod-server", check=False)
    expect(f"{SERVER_STATE} are kept", "dpkg --purge biod-server")
    assert not SERVER_SETTINGS.exists() and not Path("/usr/sbin/biod-server").exists()
    sh("dpkg -i /srv/biod-server.deb")
    await_server()
    assert signs_in()
    passed("an upgrade restarts the server, removal stops it, and accounts outlast a purge")
