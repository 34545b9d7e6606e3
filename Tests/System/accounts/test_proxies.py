"""Whose word is taken for a client's address, and what an address may do."""

import re
import socket
import subprocess

import pytest
from support import sandbox
from support.certificates import make_certificate
from support.server import EMAIL, PASSWORD, dial
from support.waiting import PATIENCE, eventually

PUBLIC = "public-url = https://accounts.example.org\n"


@pytest.mark.parametrize(
    "proxies, believed",
    [
        ("", "127.0.0.1"),
        ("10.0.0.0/8", "127.0.0.1"),
        ("127.0.0.1", "10.1.2.3"),
        ("127.0.0.1, 10.0.0.0/8", "2001:db8::7"),
    ],
)
def test_forwarded_addresses_are_believed_only_from_configured_proxies(make_server, proxies, believed):
    server = make_server().configure("guests = yes\n" + (proxies and f"trusted-proxies = {proxies}")).start()
    lines = b"X-Forwarded-For: 192.0.2.1, 2001:db8::7\r\nx-forwarded-for: 10.1.2.3\r\n"
    with dial(server, b"POST /v1/guests HTTP/1.1\r\nHost: x\r\n" + lines + b"\r\n") as connection:
        assert connection.recv(12) == b"HTTP/1.1 201"
    assert server.audit()[0]["detail"] == f"guest, from {believed}"


def test_each_address_may_ask_only_so_much_without_signing_in(make_server, clock):
    server = make_server().configure("guests = yes\ntrusted-proxies = 127.0.0.1\naddress-limit = 3").start()
    clock.move(61 - server.now() % 60)

    def guest(address, refused=None):
        return server.call("POST", "guests", headers={"X-Forwarded-For": address}, refused=refused)

    sessions = [guest(f"2001:db8::{n}") for n in range(3)]
    guest("2001:db8::99", refused="too-many-attempts")
    guest("2001:db8:1::1")
    server.call("GET", "session", session=sessions[0], headers={"X-Forwarded-For": "2001:db8::1"})
    clock.move(60)
    guest("2001:db8::99")


def test_each_form_that_proxies_write_is_understood(make_server, database):
    server = make_server(database).configure("guests = yes\ntrusted-proxies = 127.0.0.1, 10.0.0.0/8").start()
    forms = [
        ("X-Forwarded-For", "192.0.2.1:5000", "192.0.2.1"),
        ("X-Forwarded-For", "203.0.113.9, 192.0.2.2:5000 ,10.0.0.1:443", "192.0.2.2"),
        ("X-Forwarded-For", "[2001:db8::3]:5000", "2001:db8::3"),
        ("X-Forwarded-For", "[2001:db8::4]", "2001:db8::4"),
        ("X-Forwarded-For", "2001:db8::5:50000", "2001:db8::5"),
        ("X-Forwarded-For", "::ffff:192.0.2.6", "192.0.2.6"),
        ("X-Forwarded-For", "fe80::7%eth0", "fe80::7"),
        ("X-Forwarded-For", "192.0.2.8, unknown", "127.0.0.1"),
        ("Forwarded", 'for=203.0.113.9, proto=https; For="[2001:db8::9]:5000";by=10.0.0.1', "2001:db8::9"),
        ("X-Real-IP", "192.0.2.10", "192.0.2.10"),
    ]
    for header, value, _ in forms:
        server.call("POST", "guests", headers={header: value})
    assert [event["detail"] for event in server.audit("--type", "account_created")] == [
        f"guest, from {address}" for *_, address in forms
    ]


@pytest.mark.parametrize(
    "settings", [PUBLIC, "public-url = https://localhost\n", "trusted-proxies = 127.0.0.1\n"]
)
def test_behind_a_proxy_loopback_is_limited_and_gets_no_metrics(make_server, database, clock, settings):
    server = make_server(database).configure(settings + "address-limit = 2").start()
    assert server.request("GET", "/metrics").status_code == 404
    clock.move(61 - server.now() % 60)
    for refused in ["unknown-device"] * 2 + ["too-many-attempts"]:
        server.call("POST", "challenges", {"device": "none"}, refused=refused)
    assert ("trusted-proxies is not set" in server.log.read_text()) == ("public-url" in settings)
    server.configure(settings + "metrics-from = 127.0.0.1").reload()
    assert server.request("GET", "/metrics").ok
    for hop in "192.0.2.1", "unknown", "127.0.0.1":
        assert server.request("GET", "/metrics", headers={"X-Forwarded-For": hop}).status_code == 404


def from_the_manual(language):
    section = (sandbox.PROJECT / "docs/server.md").read_text().split("### Behind a proxy")[1]
    return re.search(f"```{language}\n(.*?)```", section, re.S)[1]


def nginx(folder, port, certificate, key):
    block = from_the_manual("nginx").replace("listen 443", f"listen 127.0.0.1:{port}")
    block = re.sub(r"/etc/\S+\.pem", str(certificate), re.sub(r"/etc/\S+\.key", str(key), block))
    paths = "".join(
        f"{kind}_temp_path {folder}; " for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    text = f"daemon off; user root; pid {folder}/pid; events {{}} http {{ access_log off; {paths} {block} }}"
    return text, [sandbox.UNPACKED / "usr/sbin/nginx", "-e", "stderr", "-c"]


def caddy(folder, port, certificate, key):
    block = from_the_manual("caddyfile").replace(
        " {", f":{port} {{\nbind 127.0.0.1\ntls {certificate} {key}", 1
    )
    text = "{\nadmin off\nauto_https off\n}\n" + block
    return text, [sandbox.UNPACKED / "usr/bin/caddy", "run", "--adapter", "caddyfile", "--config"]


@pytest.mark.parametrize("proxy", [nginx, caddy])
def test_the_manuals_set_up_behind_a_real_proxy(make_server, database, folder, clock, proxy):
    server = make_server(database).configure(from_the_manual("ini") + "address-limit = 4").start()
    certificate, key = make_certificate(folder, host="accounts.example.org")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    text, command = proxy(folder, port, certificate, key)
    (folder / "proxy.conf").write_text(text.replace(":8484", f":{server.port}"))

    def curl(path, *options, source="127.0.0.2"):
        """The status, or 000, and the body."""
        route = ["--connect-to", f"accounts.example.org:443:127.0.0.1:{port}", "--interface", source]
        jar = ["--cookie", folder / "jar", "--cookie-jar", folder / "jar"]
        command = [
            "curl",
            "-s",
            "--noproxy",
            "*",
            "--cacert",
            certificate,
            "-w",
            "%{http_code}",
            *route,
            *jar,
        ]
        said = subprocess.run(
            [*command, *options, "https://accounts.example.org" + path], capture_output=True, text=True
        ).stdout
        return said[-3:], said[:-3]

    with subprocess.Popen([*command, folder / "proxy.conf"], env={"HOME": str(folder)}) as process:
        try:
            eventually(lambda: curl("/healthz")[0] == "200", "the proxy", interval=0.05)
            clock.move(61 - server.now() % 60)
            token = re.search('name="csrf" value="(.*?)"', curl("/sign-up")[1])[1]
            fields = {
                "csrf": token,
                "email": EMAIL,
                "name": "Ada",
                "password": PASSWORD,
                "confirmation": PASSWORD,
            }
            form = [word for pair in fields.items() for word in ("--data-urlencode", "=".join(pair))]
            assert curl("/sign-up", *form, "-H", "X-Forwarded-For: 192.0.2.1")[0] == "303"
            assert EMAIL in curl("/account")[1]
            assert (
                curl("/sign-in", "-H", "Cookie: " + "; ".join(f"c{n}={'x' * 3000}" for n in range(4)))[0]
                == "200"
            )
            assert server.audit()[0]["detail"] == "password, from 127.0.0.2"
            assert server.mailed_link().startswith("https://accounts.example.org/verify?")
            for forged in [], ["-H", "X-Forwarded-For: 127.0.0.1"]:
                assert {
                    curl("/metrics", *forged, source=source)[0] for source in ["127.0.0.1", "127.0.0.2"]
                } == {"404"}
            asking = "/v1/challenges", "--json", '{"device": "none"}'
            assert [curl(*asking)[0] for _ in range(4)] == ["401"] * 3 + ["429"]
            assert curl(*asking, source="127.0.0.3")[0] == "401"
        finally:
            process.terminate()
            process.wait(PATIENCE)
