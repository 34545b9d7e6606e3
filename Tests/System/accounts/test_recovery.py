"""Getting an account back from a thief: by the old address, and through the operator."""

import json

import pytest
from support.browser import Visitor, connect, user_of
from support.passkeys import Passkey
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device

THIEFS, LATER = "thief@example.org", "later@example.org"


def undo(server, token, refused=None):
    return server.call("POST", "account/email/undo", {"token": token}, refused=refused)


def test_the_old_address_undoes_a_change_with_all_that_the_thief_added(
    make_server, database, scripted, clock
):
    server = make_server(database).configure(scripted.settings()).start()
    owner = server.register_verified()
    devices = [Device(server, server.sign_in())]
    clock.move(60)
    thief = devices[0].sign_in()
    server.change_email(thief, THIEFS)
    server.change_email(thief, LATER)
    devices.append(Device(server, thief))
    passkey = Passkey(server).add(thief)
    connect(server, scripted, thief, sub="thief")
    squatter = server.register(password=None)
    link, visitor = server.mailed_link(purpose="undo"), Visitor(server)
    assert EMAIL in visitor.get(link).text and server.check(owner)["email"] == LATER
    assert "Your email is back" in visitor.post("/undo", token=link.split("token=")[1]).text
    server.check(owner, refused="sign-in-required")
    undo(server, server.mailed_token(THIEFS, "undo"), refused="invalid-link")
    assert visitor.get(link).status_code == 410
    server.sign_in(refused="invalid-credentials")
    for device in devices:
        device.assert_revoked()
    passkey.sign_in(refused="unknown-device")
    assert user_of(server, scripted, sub="thief")["id"] != owner["user"]["id"]
    assert server.use_link("reset")["user"]["id"] == owner["user"]["id"]
    assert "email" not in server.check(squatter)


def test_changing_the_email_back_leaves_the_thief_no_link(server):
    owner = server.register_verified()
    for email in THIEFS, LATER, EMAIL:
        server.change_email(owner, email)
    assert "token=" not in server.notice("email address was changed", LATER)
    undo(server, server.mailed_token(THIEFS, "undo"), refused="invalid-link")
    assert server.check(owner)["email"] == EMAIL


@pytest.mark.parametrize("purpose", ["link", "reset"])
def test_a_thief_cannot_use_up_the_links_that_the_owner_needs_after_undoing(server, purpose):
    server.change_email(server.register_verified(), THIEFS)
    for _ in range(5):
        server.call("POST", "links", {"email": EMAIL, "purpose": purpose})
    undo(server, server.mailed_token(EMAIL, "undo"))
    server.use_link(purpose)


def test_no_later_change_ends_the_link_within_its_week(server, clock):
    thief = server.register_verified()
    for email in THIEFS, LATER:
        server.change_email(thief, email)
    server.call("PUT", "account/password", {"current": PASSWORD, "password": NEW_PASSWORD}, thief)
    undo(server, server.mailed_token(THIEFS, "undo"))
    server.use_link("reset", THIEFS)
    server.operate("rotate-master-key")
    clock.move(7 * 86400 - 300)
    undo(server, server.mailed_token(EMAIL, "undo"))
    session = server.use_link("reset")
    assert session["user"]["id"] == thief["user"]["id"]
    server.change_email(session, LATER)
    token = server.mailed_token(EMAIL, "undo")
    clock.move(7 * 86400)
    undo(server, token, refused="invalid-link")


def test_an_address_that_was_never_verified_undoes_nothing(server):
    server.change_email(server.register(), LATER)
    assert "token=" not in server.notice("email address was changed")


def test_the_operator_recovers_an_account_whose_password_and_email_are_lost(server):
    device = Device(server, thief := server.register_verified())
    server.change_email(thief, THIEFS)
    server.register_verified("taken@example.org", password=None)
    server.operate("account", "lock", THIEFS)
    server.operate("account", "recover", THIEFS, LATER, expect=1)
    server.operate("account", "recover", THIEFS, "taken@example.org", "--yes", expect=1)
    assert json.loads(server.operate("account", "show", THIEFS, "--json").stdout)["formerEmails"] == [EMAIL]
    server.operate("account", "recover", THIEFS, LATER, "--yes")
    device.assert_revoked()
    server.sign_in(LATER, refused="invalid-credentials")
    undo(server, server.mailed_token(EMAIL, "undo"), refused="invalid-link")
    form = {"token": server.mailed_token(LATER, "reset"), "password": NEW_PASSWORD}
    assert server.call("POST", "sign-in/reset", form)["user"]["id"] == thief["user"]["id"]
