"""Who may make an account: guests, listed domains and invitations."""

import json

import pytest
from support.browser import Visitor, user_of, visit
from support.server import EMAIL, NAME, PASSWORD, Device, signed_in_again
from support.waiting import eventually


def accounts(server):
    return server.sql("SELECT count(*) FROM account")[0][0]


def test_guests_are_off_unless_allowed_and_those_that_exist_go_on(server):
    server.call("POST", "guests", refused="not-allowed")
    assert accounts(server) == 0 and server.call("GET", "server")["guests"] is False
    guest = server.allow_guests().call("POST", "guests")
    server.configure().restart().call("POST", "guests", refused="not-allowed")
    Device(server, server.refresh(guest)).sign_in()


def test_a_guest_with_no_device_loses_nothing_by_being_idle(server, clock):
    guest, other = server.allow_guests().call("POST", "guests"), server.stranger()
    clock.move(90 * 86400)
    eventually(lambda: server.events("--type", "session_expired"), "the upkeep", interval=0.2)
    server.refresh(other, refused="session-expired")
    guest = server.refresh(guest)
    server.call("DELETE", "session?reason=idle", session=guest)
    assert server.check(guest)["guest"] and guest["idleLimit"] > 10**9


@pytest.mark.parametrize("way_back", ["device", "email", "a device that is revoked"])
def test_the_idle_limit_holds_for_as_long_as_a_guest_has_a_way_back(server, clock, way_back):
    guest = server.allow_guests().call("POST", "guests")
    if way_back == "email":
        server.call("POST", "account/upgrade", {"email": EMAIL, "name": NAME}, guest)
    else:
        device = Device(server, guest)
    if is_lasting := "revoked" in way_back:
        server.call("DELETE", f"devices/{device.id}", session=guest)
    clock.move(300)
    server.check(guest, refused=None if is_lasting else "session-expired")


def test_with_listed_domains_there_is_no_account_until_such_an_email_is_proved(make_server, database):
    server = make_server(database).configure("registration = Bücher.example, @Example.COM").start()
    routed = "eve%example.org@example.com", "example.org!eve@example.com", '"eve@example.org"@example.com'
    for email in "eve@example.org", "eve@sub.example.com", '"eve@example.com"@example.org', *routed:
        assert "example.com" in server.register(email, refused="not-allowed")["detail"]
    server.register("jo@bücher.example", refused="link-required")
    server.register(refused="link-required")
    server.register(token="made up", refused="invalid-link")
    token = server.mailed_token(purpose="join")
    server.register("eve@example.com", token=token, refused="invalid-link")
    assert accounts(server) == 0
    session = server.register("", token=token)
    assert (session["user"]["email"], session["user"]["verified"]) == (EMAIL, True) and server.sign_in()
    server.register("", token=token, refused="invalid-link")
    server.call("POST", "account/email", {"email": "ada@example.org"}, session, refused="not-allowed")


def test_an_invitation_admits_its_email_once_for_a_week_unless_it_is_withdrawn(make_server, database, clock):
    server = make_server(database).configure("registration = Invitation").start()
    tokens = {}
    for email in EMAIL, "late@example.com", "withdrawn@example.com":
        server.operate("account", "invite", f" {email.upper()}")
        tokens[email] = server.mailed_token(email, "join")
    server.operate("account", "invite", "withdrawn@example.com", "--withdraw")
    server.operate("account", "invite", "withdrawn@example.com", "--withdraw", expect=1)
    server.operate("account", "invite", "nobody", expect=2)
    server.operate("rotate-master-key")
    server.register("", token=tokens["withdrawn@example.com"], refused="not-allowed")
    assert server.request("GET", "/join?token=" + tokens["withdrawn@example.com"]).status_code == 403
    server.register(refused="link-required")
    server.call("DELETE", "account", session=server.register("", token=tokens[EMAIL]))
    server.register("", token=server.mailed_token(purpose="join"), refused="not-allowed")
    clock.move(7 * 86400)
    server.register("", token=tokens["late@example.com"], refused="invalid-link")


@pytest.mark.parametrize("setting", ["invitation", "example.com"])
def test_providers_and_guests_meet_the_same_rule(make_server, database, scripted, setting):
    server = make_server(database).configure(scripted.settings()).start()
    earlier = user_of(server, scripted, sub="earlier")
    server.configure(f"guests = yes\nregistration = {setting}\n" + scripted.settings()).restart()
    if setting == "invitation":
        server.operate("account", "invite", EMAIL)
    for claims in {}, {"email": EMAIL}, {"email": "eve@example.org", "email_verified": True}:
        answer = visit(server, scripted, **claims)[1]
        assert answer.status_code == 403 and "Registration here is" in answer.text
    guest = server.call("POST", "guests")
    for email, refused in (
        ("eve@example.org", "link-required" if setting == "invitation" else "not-allowed"),
        (EMAIL, "link-required"),
    ):
        server.call("POST", "account/upgrade", {"email": email, "name": NAME}, guest, refused=refused)
    assert user_of(server, scripted, email=EMAIL, email_verified=True)["verified"]
    assert user_of(server, scripted, sub="earlier") == signed_in_again(earlier) and accounts(server) == 3


@pytest.mark.parametrize("in_the_app", [False, True])
def test_a_guest_keeps_the_id_wherever_the_link_to_join_is_opened(make_server, database, in_the_app):
    server = make_server(database).configure("guests = yes\nregistration = example.com").start()
    guest, form = server.call("POST", "guests"), {"email": EMAIL, "name": NAME, "password": PASSWORD}
    server.call("POST", "account/upgrade", form, guest, refused="link-required")
    form["token"] = server.mailed_token(purpose="join")
    server.call("POST", *(("account/upgrade", form, guest) if in_the_app else ("accounts", form)))
    assert server.sign_in()["user"]["id"] == guest["user"]["id"]
    server.check(guest, refused=None if in_the_app else "sign-in-required")


def test_a_guest_who_comes_back_and_adds_a_device_stays_signed_in_at_every_instance(pair, clock):
    guest = pair[0].allow_guests().call("POST", "guests")
    clock.move(40 * 86400)
    Device(pair[0], guest := pair[0].refresh(guest))
    pair[1].check(guest)


@pytest.mark.parametrize("setting", ["invitation", "example.com", "example.net"])
def test_asking_to_join_tells_nobody_who_is_a_member_or_is_invited(make_server, database, scripted, setting):
    server = make_server(database).start()
    server.register_verified(member := "member@example.com", password=None)
    server.configure(f"registration = {setting}\n" + scripted.settings()).reload()
    server.operate("account", "invite", invited := "invited@example.com")

    def answers(email):
        found = [
            server.request("POST", "/v1/links", {"email": email, "purpose": "join"}),
            server.request("POST", "/v1/accounts", {"email": email, "name": NAME}),
            server.request("POST", "/v1/accounts", {"email": email, "name": NAME, "token": "made up"}),
            (visitor := Visitor(server)).post("/sign-up", email=email),
            visit(server, scripted, email=email)[1],
        ]
        texts = [one.text.replace(email, "").replace(visitor.cookies["biod-form"], "") for one in found]
        return [one.status_code for one in found], [
            json.loads(text) if text[:1] == "{" else text for text in texts
        ]

    assert answers(member) == answers(invited) == answers("stranger@example.com")
    assert server.notice("You have an account already", member)
    assert ("stranger@example.com" in [mail["To"] for mail in server.all_mail()]) == (
        setting == "example.com"
    )


def test_the_sign_up_page_asks_only_for_the_email_and_a_scanner_does_not_spend_the_link(
    make_server, database
):
    server = make_server(database).configure("registration = example.com").start()
    visitor = Visitor(server)
    assert 'type="password"' not in visitor.get("/sign-up").text
    assert visitor.post("/sign-up", email="eve@example.org", name="Eve", password=PASSWORD).status_code == 403
    visitor.post("/sign-up", email=EMAIL)
    link = server.mailed_link(purpose="join")
    assert EMAIL in Visitor(server).get(link).text
    visitor.post("/join", token=link.split("=")[1], name=NAME, password=PASSWORD, confirmation=PASSWORD)
    assert server.check(visitor.session)["verified"] and "no longer works" in visitor.get(link).text
