"""What the server keeps of an account and its doings, and what it must not."""

import json
import re
from datetime import datetime
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from support.account import account, register, whoami
from support.browser import Visitor
from support.certificates import make_certificate
from support.server import EMAIL, NEW_PASSWORD, PASSWORD
from support.waiting import eventually

pytestmark = pytest.mark.usefixtures("home")


def test_an_account_shows_when_it_was_made_and_last_signed_in(biod, server, clock):
    register(biod, server)
    clock.move(100)
    user = server.sign_in()["user"]
    made, last = (datetime.fromisoformat(user[name]).timestamp() for name in ["created", "lastSignIn"])
    assert made + 100 <= last <= server.now() + 1 and made > server.now() - 200
    assert whoami(biod).items() >= user.items()
    assert re.search(r"\nAccount made: \d.*\nLast sign-in: \d", account(biod, "whoami").stdout)
    assert f"signed in {user['lastSignIn'][:10]}" in server.operate("account", "list").stdout
    (visitor := Visitor(server)).post("/sign-in", email=EMAIL, password=PASSWORD)
    assert f'account made <time datetime="{user["created"]}"' in visitor.get("/account").text


def test_no_reader_and_a_failing_biod_are_audited(make_daemon, plain):
    daemon = make_daemon().start()
    register(daemon, plain)
    account(daemon, "device", "enable", expect=3)
    daemon.stop()
    account(daemon, "device", "enable", typing=[PASSWORD], expect=3)
    assert [name for name in plain.events() if "biometric" in name] == [
        "biometric_not_available",
        "biometric_temporarily_unavailable",
    ]


def test_every_event_from_an_enabled_machine_names_its_device(biod, plain):
    register(biod, plain)
    account(biod, "open", plain.mailed_link())
    device = json.loads(account(biod, "device", "enable", "--json").stdout)["id"]
    seen = len(plain.events())
    account(biod, "logout")
    account(biod, "login", "--with", "password", typing=["Wrong"], expect=1)
    account(biod, "login", "--with", "password", typing=[PASSWORD])
    account(biod, "name", "change", "Ada Two")
    account(biod, "login", "--with", "link")
    account(biod, "open", plain.mailed_link(purpose="link"))
    events = plain.audit()[seen:]
    assert {event.get("device") for event in events} == {device}
    assert {event["type"] for event in events} >= {
        "invalid_password",
        "login_succeeded",
        "name_changed",
        "link_requested",
    }

    # Naming a device proves nothing, and another account's is ignored.
    named = {"Biod-Device": device}
    plain.register("eve@example.com")
    plain.call("POST", "sign-in/password", {"email": "eve@example.com", "password": PASSWORD}, headers=named)
    assert not plain.audit()[-1].get("device")
    account(biod, "two-step", "required")
    form = {"email": EMAIL, "password": PASSWORD}
    plain.call("POST", "sign-in/password", form, headers=named, refused="two-step-required")


def writable_memory(process):
    with open(f"/proc/{process.pid}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines():
            start, end = (int(number, 16) for number in line.split()[0].split("-"))
            if line.split()[1].startswith("rw"):
                try:
                    memory.seek(start)
                    yield memory.read(end - start)
                except OSError:  # It has just been unmapped.
                    continue


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.release_build
def test_no_password_stays_in_the_servers_memory(make_server, folder, scheme):
    server = make_server()
    if scheme == "https":
        certificate, key = make_certificate(folder)
        server.configure(f"tls-certificate = {certificate}\ntls-key = {key}")
        server.scheme, server.http.verify = scheme, str(certificate)
    server.start()
    # Swift keeps the first within the String itself. The others are on the heap, and one is normalised.
    marks = ["Zq7#kvXw2pLm", "Wj4%hgTr9dNs", "Yb8&fcUe3oAi"]
    passwords = [marks[0], "Twenty-four bytes, then é " + marks[1], "Twenty-four bytes and then " + marks[2]]
    options = {"headers": {"Connection": "keep-alive"}}

    def assert_gone():
        def is_gone():
            wanted = [form.encode() for mark in marks for form in (mark, quote_plus(mark))]
            return not any(text in part for part in writable_memory(server.process) for text in wanted)

        eventually(is_gone, "the password to be wiped", patience=5, interval=0.1)

    form = {"email": EMAIL, "name": "Ada", "password": passwords[0]}
    session = server.call("POST", "accounts", form, **options)
    assert any(str(server.state).encode() in part for part in writable_memory(server.process))
    assert_gone()
    server.call(
        "PUT", "account/password", {"current": passwords[0], "password": passwords[1]}, session, **options
    )
    assert_gone()
    server.call(
        "POST",
        "sign-in/password",
        form | {"password": passwords[2]},
        refused="invalid-credentials",
        **options,
    )
    assert_gone()
    if scheme == "http":
        assert Visitor(server).post("/sign-in", email=EMAIL, password=passwords[1]).status_code == 303
        assert_gone()


@pytest.mark.parametrize("purpose", ["link", "reset"])
def test_a_mailed_links_page_hands_it_to_the_app_that_asked(biod, plain, purpose):
    plain.register_verified()
    form = {"email": EMAIL, "purpose": purpose}
    for scheme in "https", "javascript", "web+mail.example", "a.b://c/", "a." + "b" * 63:
        problem = plain.call(
            "POST", "links", form, headers={"Biod-Link-Scheme": scheme}, refused="invalid-request"
        )
        assert "Biod-Link-Scheme" in problem["detail"]
    plain.call("POST", "links", form, headers={"Biod-Link-Scheme": "org.example.clinic"})
    link = plain.mailed_link(purpose=purpose)
    assert "Open in the app" not in Visitor(plain).get(link).text
    plain.configure("link-schemes = Org.Example.Clinic").reload()
    for other in "javascript", "org.example.other":
        assert "Open in the app" not in Visitor(plain).get(link.replace("org.example.clinic", other)).text
    handed = re.search(r'href="([^"]*)">Open in the app', Visitor(plain).get(link).text)[1].replace(
        "&#38;", "&"
    )
    assert handed.startswith(f"org.example.clinic:/{purpose}?")
    account(biod, "open", handed, typing=[NEW_PASSWORD] * 2)
    assert whoami(biod)["email"] == EMAIL
