"""`biodctl account`, between the real daemon and the real server."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import jwt
import pexpect
import pytest
from support import sandbox
from support.account import account, register, session_of, whoami
from support.browser import Visitor
from support.certificates import make_certificate
from support.daemon import finish
from support.providers import query_of
from support.server import EMAIL, NAME, NEW_PASSWORD, PASSWORD, Device
from support.terminal import on_terminal
from support.waiting import PATIENCE

pytestmark = pytest.mark.usefixtures("home")


def items(daemon, kind):
    return [item for item in daemon.json(kind, "list", by="alice") if item["name"] != "device"]


def talk(daemon, words, *dialogue):
    """Runs a command on a terminal. The dialogue is what to expect, and what to type or do, in turn."""
    terminal = on_terminal(
        sandbox.BIN / "biodctl", "account", *words, environment=daemon.client_environment, by="alice"
    )
    said = ""
    for expected, answer in zip(dialogue[::2], dialogue[1::2], strict=True):
        terminal.expect_exact(expected)
        said += terminal.before + expected
        answer() if callable(answer) else terminal.sendline(answer)
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert terminal.exitstatus == 0, said + terminal.before
    return said + terminal.before


@pytest.fixture
def enabled(biod, plain):
    """The daemon, with an account whose device signs in by finger, and signed out."""
    register(biod, plain)
    account(biod, "device", "enable")
    account(biod, "logout")
    return biod


def test_register_enable_the_finger_sign_out_and_sign_in_with_one_touch(biod, server):
    register(biod, server)
    assert whoami(biod)["email"] == EMAIL
    account(biod, "device", "enable")
    [key], [device] = items(biod, "key"), json.loads(account(biod, "device", "list", "--json").stdout)
    assert (key["policy"], device["name"]) == ("finger", os.uname().nodename)
    session = session_of(biod)
    account(biod, "logout")
    server.check(session, refused="sign-in-required")
    assert items(biod, "secret") == []
    assert "Please log in to continue" in account(biod, "whoami", expect=1).stderr
    assert EMAIL in account(biod, "login", touches=["one"]).stdout
    assert server.check(session_of(biod))["email"] == EMAIL
    signed = biod.json("audit", "--type", "statement_signed")[-1]["detail"]
    assert f"audience {server.url}" in signed and "Sign in to your account" in signed
    assert {"method_chosen", "device_added", "session_resumed", "signed_out"} <= set(server.events())


def test_the_printed_token_passes_the_check_and_can_change_nothing(biod, server):
    register(biod, server)
    session = session_of(biod)
    assert server.check(session)["email"] == EMAIL
    Device(server, session, refused="not-allowed")
    server.call("DELETE", "account", session=session, refused="not-allowed")


def test_with_an_audience_the_token_is_a_jwt_for_it_alone(biod, plain):
    register(biod, plain)
    audience = "https://api.example.org"
    token = account(biod, "token", "--audience", audience).stdout.strip()
    [key] = jwt.PyJWKSet.from_dict(plain.request("GET", "/.well-known/jwks.json").json()).keys
    claims = jwt.decode(token, key.key, ["EdDSA"], audience=audience, issuer=plain.url)
    assert claims["sub"] == whoami(biod)["id"]
    for bad in "", "a.example":
        assert "audience must be a URL" in account(biod, "token", "--audience", bad, expect=2).stderr


def test_a_session_that_an_earlier_version_kept_gives_a_backends_token_too(biod, plain):
    register(biod, plain)
    [name] = [item["name"] for item in items(biod, "secret")]
    kept = json.loads(biod.ctl("secret", "get", name, by="alice").stdout)
    del kept["grant"]["backendToken"]
    biod.ctl("secret", "set", name, by="alice", input=json.dumps(kept))
    plain.call("DELETE", "account", session=session_of(biod), refused="not-allowed")


def test_an_idle_guest_keeps_the_account_until_they_have_a_way_back(biod, plain, timed):
    account(biod, "register", "--server", plain.allow_guests().url, "--guest")
    guest = whoami(biod)
    for seconds in 40 * 86400, -3600:
        timed.move(seconds)
        assert whoami(biod) == guest
    timed.move(3600)
    account(biod, "device", "enable")
    plain.stop()
    timed.move(300)
    assert "expired" in account(biod, "whoami", expect=1).stderr


def test_a_guest_is_neither_made_nor_lost_while_biod_is_down(biod, plain):
    account(biod, "register", "--server", plain.allow_guests().url, "--guest")
    guest = whoami(biod)
    biod.stop()
    for command in ["whoami"], ["register", "--guest"]:
        assert "biod" in account(biod, *command, expect=3).stderr
    assert whoami(biod.start()) == guest and plain.sql("SELECT count(*) FROM account") == [(1,)]


def test_where_registration_is_not_open_the_mailed_link_is_pasted_or_opened(biod, make_server):
    server = make_server().configure("registration = example.com").start()
    assert "account open LINK" in register(biod, server).stdout
    account(biod, "open", server.mailed_link(purpose="join"), "--name", NAME, typing=[PASSWORD])
    assert whoami(biod)["verified"]
    terminal = on_terminal(
        sandbox.BIN / "biodctl", "account", "register", "--email", "bea@example.com", "--name", "Bea",
        environment=biod.client_environment, by="alice",
    )  # fmt: skip
    for expected, typed in [
        ("New password: ", "Password1234!"), ("Repeat it: ", "Password1234!"),
        ("unrelated words\r\nNew password: ", PASSWORD), ("Repeat it: ", PASSWORD),
    ]:  # fmt: skip
        terminal.expect_exact(expected)
        terminal.sendline(typed)
    terminal.expect_exact("Paste the link here")
    terminal.sendline(server.mailed_link("bea@example.com", "join"))
    terminal.expect_exact("Signed in as Bea")
    terminal.close(force=True)


def test_the_name_and_the_email_are_changed(biod, plain):
    register(biod, plain)
    account(biod, "name", "change", "Ada L")
    account(biod, "email", "change", "ada@example.org")
    account(biod, "open", plain.mailed_link("ada@example.org"))
    account(biod, "logout")
    assert "Ada L <ada@example.org>" in account(biod, "login", typing=[PASSWORD]).stdout


def test_a_newcomer_is_led_through_registration_with_hidden_input_and_inline_errors(biod, plain):
    plain.register("taken@example.com", password=None)
    said = talk(
        biod, ["register"],
        "Server: ", plain.url,
        "Email: ", "ada@example",
        "Please enter a valid email address", "taken@example.com",
        "Full name: ", NAME,
        "New password: ", "Shortish 1!",
        "Password must be at least 12 characters\r\nNew password: ", PASSWORD,
        "Repeat it: ", NEW_PASSWORD,
        "Passwords do not match\r\nNew password: ", PASSWORD,
        "Repeat it: ", PASSWORD,
        "An account with this email already exists", EMAIL,
        "With my finger (recommended)", "",
    )  # fmt: skip
    assert PASSWORD not in said and "takes just your finger" in said
    assert "Choose" not in talk(biod, ["login"], "Swipe your", lambda: biod.reader.touch("one"))


def test_not_now_is_asked_again_and_never_is_not_and_both_are_audited(biod, plain):
    register(biod, plain)
    for answer in "3", "never":
        talk(biod, ["login"], "Password for", PASSWORD, "Choose 1 to 4", answer)
    assert "Choose" not in talk(biod, ["login"], "Password for", PASSWORD)
    assert [event["detail"].split(",")[0] for event in plain.audit("--type", "method_chosen")] == [
        "not-now",
        "never",
    ]


def test_with_no_reader_the_passcode_is_offered_and_the_offer_returns_with_a_reader(make_daemon, plain):
    daemon = make_daemon().start()
    register(daemon, plain)
    assert (
        "Biometric authentication not available on this device"
        in account(daemon, "device", "enable", expect=3).stderr
    )
    said = talk(
        daemon, ["login"],
        "Password for", PASSWORD,
        "Choose 1 to 3", "1",
        "Password for alice: ", sandbox.PASSWORDS["alice"],
        "New passcode: ", "234567",
        "Passcode cannot be sequential digits\r\nNew passcode: ", "271828",
        "Repeat it: ", "271829",
        "Passcodes do not match\r\nNew passcode: ", "271828",
        "Repeat it: ", "271828",
    )  # fmt: skip
    assert "Biometric authentication not available on this device" in said and "finger" not in said
    assert items(daemon, "key")[0]["policy"] == "owner"
    assert (
        "Incorrect passcode"
        in account(daemon, "login", "--with", "device", typing=["314159"], expect=1).stderr
    )
    assert "Choose" not in talk(daemon, ["login"], "Passcode: ", "271828")
    daemon.stop()
    daemon = make_daemon("device").start()
    talk(daemon, ["login"], "Passcode: ", "271828", "With my finger (recommended)", "3")


def test_a_wrong_finger_offers_another_try_the_password_or_a_link(enabled, plain):
    def miss():
        enabled.reader.touch("stranger")

    assert (
        "Biometric authentication failed"
        in account(enabled, "login", "--with", "device", touches=["stranger"] * 3, expect=1).stderr
    )
    account(enabled, "login", touches=["one"])
    misses = ["Swipe your", miss] * 3
    said = talk(
        enabled, ["login"], *misses, "Choose 1 to 3", "1", "Swipe your", lambda: enabled.reader.touch("one")
    )
    assert re.search("authentication failed.*Try again.*password.*link", said, re.S)
    account(enabled, "login", touches=["stranger"] * 3, typing=[PASSWORD])


def test_a_lockout_says_so_and_leads_to_the_password(enabled):
    enabled.lock_out()
    assert "Fingers are locked" in account(enabled, "login", typing=[PASSWORD]).stderr


def test_a_new_finger_leads_to_the_password_and_then_to_a_new_registration(enabled, plain):
    enabled.ctl("enroll", "left-index", "--user", "alice", "--yes", touches=["two"] * 20)
    said = talk(enabled, ["login"], "Choose 1 to 2", "1", "Password for", PASSWORD, "With my finger", "1")
    assert "A finger has been added" in said
    assert len(json.loads(account(enabled, "device", "list", "--json").stdout)) == 1
    account(enabled, "login", "--with", "device", touches=["two"])


def test_a_device_revoked_elsewhere_says_so_without_asking_for_a_touch(enabled, plain):
    session = plain.sign_in()
    plain.call("DELETE", "devices/" + plain.call("GET", "devices", session=session)[0]["id"], session=session)
    assert "not registered" in account(enabled, "login", typing=[PASSWORD]).stderr
    account(enabled, "device", "enable")
    assert len(items(enabled, "key")) == 1


def test_turning_the_device_off_removes_the_key_and_the_registration(enabled, plain):
    account(enabled, "login", touches=["one"])
    account(enabled, "device", "disable", touches=["one"])
    assert items(enabled, "key") == plain.call("GET", "devices", session=plain.sign_in()) == []


def test_enabling_long_after_the_sign_in_asks_for_the_password_again(biod, plain, timed):
    register(biod, plain)
    for _ in range(2):
        timed.move(200)
        whoami(biod)
    assert "log in again first" in account(biod, "device", "enable", typing=[PASSWORD]).stderr


def test_a_guest_can_change_method_long_after_signing_in_and_still_keep_the_account(biod, plain, timed):
    biod.set_passcode()
    account(biod, "register", "--server", plain.allow_guests().url, "--guest")
    account(biod, "device", "enable", "--with", "passcode")
    for _ in range(2):
        timed.move(150)
        guest = whoami(biod)
    account(biod, "device", "enable", "--with", "finger", typing=["271828"])
    assert sorted(key["policy"] for key in items(biod, "key")) == ["finger", "owner"]
    account(biod, "logout")
    register(biod, plain, touches=["one"])
    assert whoami(biod)["id"] == guest["id"]


def test_a_guest_who_has_stayed_long_registers_with_a_touch(biod, plain, timed):
    account(biod, "register", "--server", plain.allow_guests().url, "--guest")
    account(biod, "device", "enable")
    for _ in range(2):
        timed.move(200)
        guest = whoami(biod)
    register(biod, plain, touches=["one"])
    assert whoami(biod)["id"] == guest["id"]


def test_signing_in_again_for_a_change_is_to_the_same_account(enabled, plain, timed):
    session = plain.sign_in()
    plain.call("DELETE", "devices/" + plain.call("GET", "devices", session=session)[0]["id"], session=session)
    account(enabled, "register", "--email", "bea@example.com", "--name", "Bea", typing=[PASSWORD])
    # This fails, and leaves Ada as the account last used while Bea is signed in.
    account(enabled, "login", "--with", "device", "--email", EMAIL, expect=1)
    for _ in range(2):
        timed.move(200)
        whoami(enabled)
    account(enabled, "delete", "--yes", typing=[PASSWORD])
    assert plain.sign_in() and plain.sql("SELECT count(*) FROM account") == [(1,)]


def test_signing_out_while_biod_is_down_holds_when_it_is_back(biod, plain):
    register(biod, plain)
    session = session_of(biod)
    biod.stop()
    assert "biod is not running" in account(biod, "logout").stdout
    account(biod.start(), "whoami", expect=1)
    plain.check(session, refused="sign-in-required")
    assert items(biod, "secret") == []


def test_two_steps_take_one_touch_and_the_password_in_either_order(enabled, plain):
    account(enabled, "login", touches=["one"])
    account(enabled, "open", plain.mailed_link())
    account(enabled, "two-step", "required")
    account(enabled, "login", touches=["one"], expect=1)
    account(enabled, "login", touches=["one"], typing=[PASSWORD])
    account(enabled, "login", "--with", "password", touches=["one"], typing=[PASSWORD])
    account(enabled, "two-step", "fallback")
    account(enabled, "login", "--with", "password", typing=[PASSWORD])


def test_a_statement_is_bound_to_the_address_that_was_dialled(enabled, plain):
    """The server now passes for another, as one that relays another's challenge would."""
    plain.configure("public-url = https://accounts.example.org").restart()
    assert (
        "another address" in account(enabled, "login", "--with", "device", touches=["one"], expect=1).stderr
    )


def test_plain_http_is_refused_except_to_loopback_and_tls_is_checked(biod, make_server, folder, monkeypatch):
    for url in (
        "http://accounts.example",
        "http://127.0.0.1.example",
        "http://localhost@accounts.example",
        "ftp://localhost",
        "http://[127.0.0.1]",
        "localhost:" + "4" * 30,
    ):
        assert "only for loopback" in account(biod, "login", "--server", url, expect=2).stderr
    certificate, key = make_certificate(folder)
    server = make_server().configure(f"tls-certificate = {certificate}\ntls-key = {key}").start()
    server.scheme = "https"
    assert "cannot be trusted" in register(biod, server, expect=3).stderr
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    register(biod, server)


def test_the_address_works_as_people_type_it_and_no_proxy_gets_the_password(enabled, plain, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    account(
        enabled,
        "login",
        "--server",
        f" HTTP://LocalHost:{plain.port}/ ",
        "--email",
        EMAIL.upper(),
        typing=[PASSWORD + "\r"],
    )
    account(enabled, "device", "enable")
    account(enabled, "login", touches=["one"])


def test_with_no_account_yet_registration_is_offered(biod, plain):
    assert "account register" in account(biod, "whoami", expect=1).stderr
    assert "account register" in account(biod, "whoami", "--server", plain.url, expect=1).stderr


def test_an_expired_session_is_deleted_even_offline(biod, plain, timed):
    register(biod, plain)
    plain.stop()
    timed.move(300)
    said = account(biod, "whoami", expect=1).stderr
    assert "Your session has expired for security." in said and "Please log in to continue" in said
    assert items(biod, "secret") == []


def test_offline_a_token_still_says_who_is_signed_in_and_signing_in_offers_a_retry(biod, plain):
    register(biod, plain)
    plain.stop()
    assert (whoami(biod)["email"], whoami(biod)["offline"]) == (EMAIL, True)
    assert "No internet connection" in account(biod, "login", typing=[PASSWORD], expect=3).stderr
    talk(
        biod,
        ["login"],
        "Password for",
        PASSWORD,
        "No internet connection",
        plain.start,
        "Try again?",
        "y",
        "Choose",
        "3",
    )
    assert not whoami(biod)["offline"]


def test_processes_that_refresh_at_once_do_not_sign_the_user_out(biod, make_server, timed):
    server = make_server().configure("idle-seconds = 3600").start()
    register(biod, server)
    first = session_of(biod)
    timed.move(700)
    with ThreadPoolExecutor(6) as pool:
        tokens = set(pool.map(lambda _: session_of(biod)["accessToken"], range(6)))
    assert (
        len(tokens) == 1
        and first["accessToken"] not in tokens
        and server.events().count("token_refreshed") == 1
    )


def test_with_no_biod_the_password_still_signs_in_for_that_process(make_daemon, plain, home):
    absent = make_daemon()
    assert "biod is not running" in register(absent, plain).stderr
    assert "Biometric authentication temporarily unavailable" in talk(
        absent, ["login"], "Password for", PASSWORD
    )
    token = account(absent, "token", typing=[PASSWORD]).stdout.strip()
    assert plain.check({"accessToken": token})["email"] == EMAIL
    account(absent, "whoami", expect=1)
    assert not any(token[37:].encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_keychain_that_fails_at_registration_leaves_no_account(biod, plain):
    biod.sql("CREATE TRIGGER full BEFORE INSERT ON sealed BEGIN SELECT RAISE(FAIL, 'no room'); END")
    assert "Security setup failed. Please try again." in register(biod, plain, expect=3).stderr
    assert plain.sql("SELECT count(*) FROM account") == [(0,)] and "registration_failed" in plain.events()


def test_a_keychain_that_fails_later_signs_out_cleanly(biod, plain):
    register(biod, plain)
    biod.sql("UPDATE sealed SET box = x'00' WHERE name LIKE 'biodctl/%' AND kind <> 'secret'")
    assert "Please log in to continue" in account(biod, "whoami", expect=1).stderr
    assert items(biod, "secret") == []
    account(biod, "login", typing=[PASSWORD])
    whoami(biod)


def test_after_a_link_has_cleared_the_account_its_lost_ways_are_not_asked_for(enabled, plain):
    account(enabled, "login", "--with", "link")
    link = plain.mailed_link(purpose="link")
    assert "--made-account" in account(enabled, "open", link, expect=1).stderr
    assert "has no password" in account(enabled, "open", link, "--made-account", "yes").stderr
    account(enabled, "logout")
    assert "a link is on its way" in account(enabled, "login").stderr
    assert "password, device, link" in account(enabled, "login", "--with", "pasword", expect=2).stderr


def test_signing_out_says_when_the_server_was_not_told_and_asks_a_guest_first(biod, plain):
    account(biod, "register", "--server", plain.allow_guests().url, "--guest")
    guest = whoami(biod)
    account(biod, "register", "--guest")
    for command in ["logout"], ["login", "--email", EMAIL]:
        assert "would be lost" in account(biod, *command, expect=1).stderr
    assert whoami(biod) == guest
    plain.stop()
    assert "could not be told" in account(biod, "logout", "--yes").stdout
    assert items(biod, "secret") == []


def test_a_sign_out_that_the_server_turned_away_is_not_reported_as_done(biod, plain):
    class Limiting(BaseHTTPRequestHandler):
        def do_DELETE(self):
            problem = {"type": "urn:biod:problem:too-many-attempts", "title": "", "status": 429, "detail": ""}
            self.wfile.write(b"HTTP/1.0 429 Too Many Requests\r\n\r\n" + json.dumps(problem).encode())

    register(biod, plain)
    plain.stop()
    with HTTPServer(("127.0.0.1", urlsplit(plain.url).port), Limiting) as http, ThreadPoolExecutor() as pool:
        http.timeout = PATIENCE
        pool.submit(http.handle_request)
        assert "could not be told" in account(biod, "logout").stdout


def test_json_keeps_the_joiners_in_a_name_and_escapes_them_for_the_terminal(biod, plain):
    name = "علی\u200cرضا"
    register(biod, plain, "--name", name)
    shown = account(biod, "whoami", "--json").stdout
    assert json.loads(shown)["name"] == name and "\u200c" not in shown
    assert json.loads(plain.operate("account", "list", "--json").stdout)[0]["user"]["name"] == name


def test_an_owner_deletes_the_account(biod, plain):
    register(biod, plain)
    account(biod, "delete", expect=1)
    account(biod, "delete", "--yes")
    assert plain.sql("SELECT count(*) FROM account") == [(0,)] and items(biod, "secret") == []


def test_deleting_the_account_deletes_the_devices_key(biod, server):
    register(biod, server)
    account(biod, "device", "enable")
    account(biod, "delete", "--yes", "--with", "password", typing=[sandbox.PASSWORDS["alice"]])
    assert server.sql("SELECT count(*) FROM account") == [(0,)] and items(biod, "key") == []


def test_a_first_proof_is_asked_about_at_a_terminal(biod, server):
    adam = server.register()["user"]["id"]
    account(biod, "login", "--server", server.url, "--email", EMAIL, "--with", "link")
    words = ["open", server.mailed_link(purpose="link")]
    assert "Did you make it?" in talk(biod, words, "yes or no", "", "yes or no", "no", "Choose 1", "never")
    assert whoami(biod)["id"] != adam


def test_a_strangers_guesses_do_not_stop_this_machine_and_it_undoes_a_change_of_email(biod, server):
    thief = server.register_verified()
    account(biod, "login", "--server", server.url, "--email", EMAIL, typing=[PASSWORD])
    account(biod, "logout")
    for _ in range(5):
        server.sign_in(password="Wrong", refused="invalid-credentials")
    account(biod, "login", typing=[PASSWORD])
    server.change_email(thief, "thief@example.org")
    account(biod, "login", "--email", "thief@example.org", typing=[PASSWORD])
    account(biod, "open", server.mailed_link(purpose="undo"), "--yes")
    server.check(thief, refused="sign-in-required")
    account(biod, "password", "reset")
    server.mailed_link(purpose="reset")


def test_no_thread_tries_to_change_its_priority_which_syslog_would_hear_of(biod, server, folder):
    register(biod, server)
    tracing = f"strace -f -o {folder}/xdg/calls -e trace=setpriority,connect"
    (folder / "biodctl").write_text(f'#!/bin/sh\nexec {tracing} {biod.programs}/biodctl "$@"\n')
    (folder / "biodctl").chmod(0o755)
    biod.programs = folder
    whoami(biod)
    calls = (folder / "xdg/calls").read_text()
    assert "connect(" in calls and "setpriority" not in calls and "/dev/log" not in calls


def test_a_guest_who_registers_keeps_the_account(biod, plain):
    account(biod, "register", "--server", plain.allow_guests().url, "--guest")
    guest = whoami(biod)
    register(biod, plain)
    assert guest["guest"] and (whoami(biod)["id"], whoami(biod)["email"]) == (guest["id"], EMAIL)


def test_open_takes_each_kind_of_mailed_link(biod, plain, make_server):
    register(biod, plain, "--no-password", typing=[])
    account(biod, "open", f" <{plain.mailed_link()}>\n")
    assert whoami(biod)["verified"]
    account(biod, "logout")
    account(biod, "login", "--with", "link")
    account(biod, "open", link := plain.mailed_link(purpose="link"))
    assert "already used" in account(biod, "open", link, expect=1).stderr
    account(biod, "password", "reset")
    account(biod, "open", plain.mailed_link(purpose="reset"), typing=[NEW_PASSWORD])
    plain.sign_in(password=NEW_PASSWORD)
    assert (
        "add --server"
        in account(biod, "open", link.replace(plain.url, make_server().start().url), expect=1).stderr
    )
    account(biod, "open", "https://example.com/", expect=2)


def test_changing_the_password_keeps_this_device_and_sessions_can_be_ended(enabled, plain):
    account(enabled, "login", "--with", "password", typing=[PASSWORD])
    account(enabled, "password", "change", typing=[PASSWORD, NEW_PASSWORD])
    other = plain.sign_in(password=NEW_PASSWORD)
    account(enabled, "login", "--with", "device", touches=["one"])
    [name] = [
        entry["id"]
        for entry in json.loads(account(enabled, "session", "list", "--json").stdout)
        if not entry["current"]
    ]
    account(enabled, "session", "revoke", name)
    plain.check(other, refused="sign-in-required")


@pytest.mark.parametrize("subject, has_state", [("ada", True), (None, True), (None, False)])
def test_a_provider_opens_the_browser_and_returns_over_loopback(
    biod, make_server, independent, folder, monkeypatch, subject, has_state
):
    server = make_server().configure(independent.settings()).start()
    independent.add_user("ada", email=EMAIL, email_verified=True)
    (opener := folder / "browser").write_text('#!/bin/sh\necho "opened $1"\n')
    opener.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(opener))
    process = biod.begin("account", "login", "--server", server.url, "--with", "Google", by="alice")
    url = next(line for line in process.stderr if line.startswith("opened ")).split()[1]
    visitor = Visitor(server)
    url = visitor.get(url).headers["Location"]
    # This provider sends its own with no state.
    denial = "/callback/google?error=access_denied" + f"&state={query_of(url)['state']}" * has_state
    back = visitor.get(independent.authorize(url, subject) if subject else denial).headers["Location"]
    assert visitor.get(re.sub(r"/[\w-]+\?", "/guess?", back)).status_code == 404
    assert "close this tab" in visitor.get(back).text
    result = finish(process)
    if subject:
        assert result.returncode == 0 and whoami(biod)["providers"] == ["google"]
    else:
        assert result.returncode == 1 and "cancelled" in result.stderr
