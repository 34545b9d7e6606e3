"""Changing the name and the email, and telling the owner of changes."""

from support.browser import user_of
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device

NEW_EMAIL = "ada@example.org"


def test_the_owner_is_mailed_about_each_change_and_no_typed_text_is_in_the_mail(
    make_server, database, scripted
):
    server = make_server(database).configure(scripted.settings()).start()
    session = server.register_verified()
    assert (
        server.call("PUT", "account/name", {"name": " Visit evil.example "}, session)["name"]
        == "Visit evil.example"
    )
    server.call("PUT", "account/name", {"name": "a\nb"}, session, refused="invalid-fields")
    Device(server, session, name="Visit evil.example")
    server.call("PUT", "account/two-step", {"mode": "fallback"}, session)
    session = server.call("PUT", "account/password", {"current": PASSWORD, "password": NEW_PASSWORD}, session)
    server.call("DELETE", "account/password", session=session)
    server.call("POST", "sign-in/reset", {"token": server.ask_for_link("reset"), "password": PASSWORD})
    for _ in range(2):
        user_of(server, scripted, email=EMAIL, email_verified=True)
    mails = [mail for mail in server.all_mail() if "token=" not in mail.get_content()]
    assert [mail["Subject"] for mail in mails] == [
        "Your name was changed",
        "A device was added to your account",
        "Your two-step sign-in was changed",
        "Your password was changed",
        "Your password was removed",
        "Your password was changed",
        "A sign-in provider was added to your account",
    ]
    assert all(mail["To"] == EMAIL and "evil" not in mail.as_string() for mail in mails)


def test_the_owner_is_told_when_two_steps_go_with_the_last_device(server):
    device = Device(server, session := server.register_verified())
    server.call("PUT", "account/two-step", {"mode": "required"}, session)
    server.call("DELETE", f"devices/{device.id}", session=session)
    assert sum("two-step" in mail["Subject"] for mail in server.all_mail()) == 2


def test_a_flood_of_one_change_is_limited_and_hides_neither_another_nor_a_link(server):
    session = server.register_verified()
    for number in range(8):
        server.call("PUT", "account/name", {"name": f"Ada {number}"}, session)
    Device(server, session)
    server.ask_for_link("reset")
    assert server.notice("device") and sum("name" in mail["Subject"] for mail in server.all_mail()) == 5


def test_a_new_email_is_confirmed_first_and_the_old_one_is_told(server):
    session, stranger = server.register_verified(), server.stranger()
    old_link = server.ask_for_link("link")
    for email, refused in (
        ("eve@example.com", "conflict"),
        ("a\u034f@example.org", "invalid-fields"),
        (NEW_EMAIL, None),
    ):
        server.call("POST", "account/email", {"email": email}, session, refused=refused)
    body = {"token": server.mailed_token(NEW_EMAIL)}
    assert server.check(session)["email"] == EMAIL
    assert EMAIL not in server.request("GET", "/verify?token=" + body["token"]).text
    server.call("PUT", "account/verification", body, stranger, refused="conflict")
    user = server.call("PUT", "account/verification", body, session)
    assert (user["id"], user["email"], user["verified"]) == (session["user"]["id"], NEW_EMAIL, True)
    assert server.notice("email address was changed") and server.sign_in(NEW_EMAIL)
    server.sign_in(refused="invalid-credentials")
    server.call("POST", "sign-in/link", {"token": old_link}, refused="invalid-link")


def test_a_change_of_email_takes_a_recent_sign_in_and_yields_to_a_new_password_or_a_new_holder(server, clock):
    session, tokens = server.register(), []
    for email in "mistyped@example.org", NEW_EMAIL:
        server.call("POST", "account/email", {"email": email}, session)
        tokens.append({"token": server.mailed_token(email)})
    server.register(NEW_EMAIL, password=None)
    server.call("PUT", "account/verification", tokens[0], session, refused="invalid-link")
    server.call("PUT", "account/verification", tokens[1], session, refused="conflict")
    for _ in range(2):
        clock.move(150)
        server.check(session)
    server.call(
        "POST", "account/email", {"email": "a@example.org"}, session, refused="recent-sign-in-required"
    )
    session = server.call("PUT", "account/password", {"current": PASSWORD, "password": NEW_PASSWORD}, session)
    server.call("PUT", "account/verification", tokens[1], session, refused="invalid-link")
