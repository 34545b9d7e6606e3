"""Making an account, and which emails, names and passwords are taken."""

import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.server import EMAIL, NAME, PASSWORD, signed_in_again


def faults(problem):
    return [(fault["field"], fault["detail"]) for fault in problem["errors"]]


def test_email_name_and_password_make_an_account_and_sign_it_in(server):
    session = server.register(confirmation=PASSWORD)
    user = server.check(session)
    assert (user["email"], user["name"], user["verified"], user["guest"]) == (EMAIL, NAME, False, False)
    assert server.restart().sign_in()["user"] == signed_in_again(user)


@pytest.mark.parametrize(
    "typed, again",
    [
        ("  Ada+Tag@Example.COM \r\n", "ada+tag@example.com"),
        ("ada@example.com", '"a\\da"@ｅxample.com'),
        ("o'neil@example.ie", "O'Neil@example.ie"),
        ("jo@Bücher.example", "jo@xn--bcher-kva.example"),
        ("josé@example.com", unicodedata.normalize("NFD", "JOSÉ@example.com")),
        ('"a b"@example.com', '"A b"@example.com'),
    ],
)
def test_every_spelling_of_an_email_is_one_account(plain, typed, again):
    account = plain.register(typed)["user"]["id"]
    assert plain.sign_in(again)["user"]["id"] == account
    assert plain.register(again, refused="conflict")["detail"] == "An account with this email already exists"


def test_what_is_no_address_is_refused(plain):
    wrong = [
        "",
        "ada",
        "ada@localhost",
        "a..b@example.com",
        "a b@example.com",
        "ada@-example.com",
        "a@b@example.com",
    ]
    wrong += [
        "ada@example.com\r\nBcc: eve@example.com",
        "a\0@example.com",
        "\u212a@example.com",
        "a" * 65 + "@example.com",
    ]
    for email in wrong:
        assert faults(plain.register(email, refused="invalid-fields")) == [
            ("email", "Please enter a valid email address")
        ]


def test_an_email_with_an_invisible_character_is_refused(server):
    server.register(password=None)
    for hidden in "\u034f\u115f\u17b4\u180b\u3164\ufe0f\uffa0\U000e0100\u200b\u200d\u00ad":
        for email in f"ada{hidden}@example.com", f'"a{hidden}da"@example.com', f"bea@exam{hidden}ple.com":
            server.register(email, password=None, refused="invalid-fields")


def test_a_guessable_password_is_refused_with_advice_wherever_one_is_set(server):
    for password, reason in [
        ("Password1234!", "common password"),
        ("P@ssw0rd2027!", "common password"),
        ("\uff30assword1234!", "common password"),
        ("Aa1!" + "a" * 200, "repeats itself"),
        ("Aa1!Aa1!Aa1!", "repeats itself"),
        ("Abcdefghijk1!", "sequence"),
        ("Zbigniewqx123!", "your name"),
    ]:
        [(field, advice)] = faults(
            server.register(name="Zbigniewqx Ada", password=password, refused="invalid-fields")
        )
        assert field == "password" and reason in advice and "unrelated words" in advice
    session, form = server.register(), {"current": PASSWORD, "password": "Password1234!"}
    server.call("PUT", "account/password", form, session, refused="invalid-fields")
    server.call(
        "POST", "sign-in/reset", form | {"token": server.ask_for_link("reset")}, refused="invalid-fields"
    )


def test_racing_registrations_make_one_account(pair):
    form = {"email": EMAIL, "name": NAME}
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: pair[n % 2].request("POST", "/v1/accounts", form).status_code, range(8))
    assert sorted(answers) == [201] + [409] * 7
    assert pair[0].sql("SELECT count(*) FROM account") == [(1,)]


def test_every_unmet_rule_is_named_and_nothing_is_stored(server):
    problem = server.register(name=" ", password="abc", confirmation="abd", refused="invalid-fields")
    assert faults(problem) == [
        ("name", "Please enter a name"),
        ("password", "Password must be at least 12 characters"),
        ("password", "Password must contain an upper-case letter"),
        ("password", "Password must contain a digit"),
        ("password", "Password must contain a symbol"),
        ("confirmation", "Passwords do not match"),
    ]
    assert server.sql("SELECT count(*) FROM account") == [(0,)]


def test_an_operator_may_lower_the_policy_to_eight_and_drop_the_symbol(make_server):
    server = make_server().configure("password-length = 8\npassword-symbol = no").start()
    assert server.register(password="Abcdef1", refused="invalid-fields")["detail"].endswith(
        "at least 8 characters"
    )
    server.register(password="k7Rq2xZp")
    assert (
        "from 8 to"
        in server.configure("password-length = 7")
        .operate("serve", "--listen", "127.0.0.1:0", expect=2)
        .stderr
    )


def test_a_password_matches_in_another_normal_form(plain):
    composed, decomposed = (unicodedata.normalize(form, "Crème brûlée 42!") for form in ["NFC", "NFD"])
    plain.register(password=composed, confirmation=decomposed)
    plain.sign_in(password=decomposed)
    plain.sign_in(password="Creme brulee 42!", refused="invalid-credentials")


def test_a_password_does_not_end_at_a_nul(plain):
    plain.register(password="Crème brûlée 42!\0one")
    plain.sign_in(password="Crème brûlée 42!\0two", refused="invalid-credentials")


def test_a_storage_failure_leaves_no_half_made_account_and_is_audited(server):
    server.sql("ALTER TABLE session RENAME TO away")
    assert server.register(refused="unavailable")["detail"] == "Unable to create account. Please try again."
    server.sql("ALTER TABLE away RENAME TO session")
    for table in "account", "handle", "ticket", "outbox":
        assert server.sql(f"SELECT count(*) FROM {table}") == [(0,)]
    assert server.events() == ["registration_failed"]
    server.register()


def test_a_key_failure_leaves_no_account(server):
    server.sql("UPDATE anchor SET name = 'lost ' || name")
    assert server.register(refused="unavailable")["detail"] == "Security setup failed. Please try again."
    server.sql("UPDATE anchor SET name = substr(name, 6)")
    assert "is not the key of this database" in server.log.read_text()
    server.register()


def test_a_guest_keeps_its_id_on_adding_an_email_however_late(server, clock):
    guest = server.allow_guests().call("POST", "guests")
    assert guest["user"]["guest"] and "email" not in guest["user"]
    for _ in range(2):
        clock.move(200)
        server.check(guest)
    server.register("taken@example.com", password=None)
    form = {"email": EMAIL, "name": NAME, "password": PASSWORD}
    server.call("POST", "account/upgrade", form | {"email": "taken@example.com"}, guest, refused="conflict")
    assert not server.call("POST", "account/upgrade", form, guest)["guest"]
    session = server.sign_in()
    assert session["user"]["id"] == guest["user"]["id"]
    server.call("POST", "account/upgrade", form | {"email": "other@example.com"}, session, refused="conflict")


def test_registration_mails_a_verification_link_that_can_be_sent_again(server):
    session = server.register(password=None)
    first = server.mailed_token()
    server.call("POST", "account/verification", session=session)
    assert (second := server.mailed_token()) != first
    assert server.call("PUT", "account/verification", {"token": second}, session)["verified"]
    assert server.check(session)["verified"]
    server.call("POST", "account/verification", session=session, refused="conflict")


def test_an_owner_can_delete_the_account(server):
    session = server.register(password=None)
    server.call("DELETE", "account", session=session)
    server.check(session, refused="sign-in-required")
    assert server.sql('SELECT count(*) FROM sealed WHERE "user" = ?', session["user"]["id"]) == [(0,)]
    server.register(password=None)
