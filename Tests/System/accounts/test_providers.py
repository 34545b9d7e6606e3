"""Signing in through an OpenID Connect provider."""

import base64
import hashlib
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.browser import Visitor, user_of, visit
from support.providers import IndependentProvider, query_of
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device, signed_in_again
from support.waiting import PATIENCE

VERIFIED = {"email": EMAIL, "email_verified": True, "name": "Ada From Google"}


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def s256(verifier):
    return encode(hashlib.sha256(verifier.encode()).digest())


@pytest.fixture
def google(make_server, database, scripted):
    return make_server(database).configure(scripted.settings()).start()


def assert_turned_away(server, visitor, answer, reason):
    assert (
        answer.status_code >= 400
        and 'href="/sign-in"' in answer.text
        and "biod-session" not in visitor.cookies
    )
    assert reason in server.audit("--type", "provider_rejected")[-1]["detail"]


def test_an_independent_provider_signs_in_before_and_after_it_rotates_its_key(make_server, database, folder):
    provider = IndependentProvider(folder)
    try:
        server, users = make_server(database).configure(provider.settings("clinic-sso")).start(), []
        for is_rotated in False, True:
            if is_rotated:
                provider.stop()
                provider.start()
            provider.add_user("ada", **VERIFIED)
            visitor = Visitor(server)
            visitor.get(provider.authorize(visitor.get("/auth/clinic-sso").headers["Location"], "ada"))
            users.append(server.check(visitor.session))
    finally:
        provider.stop()
    assert users[1] == signed_in_again(users[0])
    assert (users[0]["name"], users[0]["verified"], users[0]["providers"]) == (
        "Ada From Google",
        True,
        ["clinic-sso"],
    )
    assert server.register(refused="conflict")["detail"] == "An account with this email already exists"


def test_the_flow_has_pkce_state_and_nonce_and_asks_only_for_email_and_name(google, scripted):
    user_of(google, scripted, **VERIFIED)
    asked, [exchange] = scripted.asked, scripted.exchanges
    assert (asked["scope"], asked["response_type"], asked["code_challenge_method"]) == (
        "openid email profile",
        "code",
        "S256",
    )
    assert asked["code_challenge"] == s256(exchange["code_verifier"])
    assert asked["redirect_uri"] == exchange["redirect_uri"] == google.url + "/callback/google"
    # With Basic authentication, some providers take a client_id in the body for a second credential.
    assert "client_id" not in exchange and "prompt" not in asked
    user_of(google, scripted)
    assert all(asked[name] != scripted.asked[name] for name in ["state", "nonce", "code_challenge"])


def test_a_token_with_any_wrong_claim_gets_a_plain_page_and_an_audit_entry(google, scripted):
    wrong = [
        ("issuer", {"iss": "https://evil.example"}),
        ("issuer", {"iss": "accounts.google.com"}),
        ("audience", {"aud": "other"}),
        ("audience", {"aud": ["clinic", "other"]}),
        ("audience", {"azp": "other"}),
        ("nonce", {"nonce": "other"}),
        ("nonce", {"nonce": None}),
        ("lifetime", {"exp": int(time.time()) - 120}),
        ("lifetime", {"exp": None}),
        ("lifetime", {"nbf": int(time.time()) + 600}),
        ("subject", {"sub": ""}),
        ("malformed", {"sub": 7}),
    ]
    for reason, claims in wrong:
        assert_turned_away(google, *visit(google, scripted, **VERIFIED | claims), reason)
    assert google.sql("SELECT count(*) FROM account") == [(0,)]
    assert user_of(google, scripted, aud=["clinic"], **VERIFIED)


def test_a_token_with_the_wrong_key_or_algorithm_is_refused(google, scripted):
    def by_hand(algorithm, secret):
        def sign(claims):
            text = ".".join(
                encode(json.dumps(part).encode()) for part in [{"alg": algorithm, "kid": "one"}, claims]
            )
            return f"{text}.{encode(hmac.digest(secret, text.encode(), 'sha256')) if secret else ''}"

        return sign

    public = scripted.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    stranger = rsa.generate_private_key(65537, 2048)
    signers = [
        by_hand("none", None),
        by_hand("RS256", None),
        by_hand("ES256", b"x"),
        by_hand("HS256", public),
        by_hand("HS256", b"hush"),
    ]
    for scripted.sign in [
        *signers,
        lambda claims: jwt.encode(claims, stranger, "RS256", {"kid": "one"}),
        lambda _: "rubbish",
    ]:
        assert_turned_away(google, *visit(google, scripted, **VERIFIED), "signature or algorithm")


def test_a_forged_replayed_late_or_foreign_callback_is_refused(make_server, database, scripted, clock):
    server = make_server(database).configure(scripted.settings() + scripted.settings("other")).start()

    def set_out():
        visitor = Visitor(server)
        return visitor, scripted.authorize(visitor.get("/auth/google").headers["Location"])

    visitor, callback = set_out()
    replayer = Visitor(server)
    replayer.cookies = dict(visitor.cookies)
    assert visitor.get(callback).status_code == 303
    assert_turned_away(server, replayer, replayer.get(callback), "state")
    visitor, callback = set_out()
    assert_turned_away(server, visitor, visitor.get(callback + "x"), "state")
    assert_turned_away(server, visitor, visitor.get(callback.replace("/google", "/other")), "state")
    victim, _ = set_out()
    assert_turned_away(server, victim, victim.get(set_out()[1]), "state")
    visitor, callback = set_out()
    clock.move(600)
    assert_turned_away(server, visitor, visitor.get(callback), "state")
    assert len(scripted.exchanges) == 1


def test_a_verified_email_links_two_accounts_and_an_unverified_one_never(google, scripted):
    session = google.register_verified()
    for flag in False, "false", None:
        visitor, answer = visit(google, scripted, **VERIFIED | {"email_verified": flag})
        assert_turned_away(google, visitor, answer, "the email is taken")
        assert "An account with this email already exists" in answer.text
    assert user_of(google, scripted, **VERIFIED) == signed_in_again(session["user"]) | {
        "verified": True,
        "providers": ["google"],
    }
    assert google.check(session) and google.sign_in()


def test_a_squatters_provider_link_is_cleared_when_the_email_is_proved(google, scripted):
    claimed = VERIFIED | {"email_verified": False}
    assert not user_of(google, scripted, **claimed)["verified"]
    owner = google.use_link("link", madeAccount=True)
    assert owner["user"]["providers"] == []
    assert_turned_away(google, *visit(google, scripted, **claimed), "the email is taken")


def test_a_provider_that_an_intruder_connected_goes_with_a_reset_or_by_hand(google, scripted):
    owner = google.register_verified()["user"]["id"]

    def intrude(password):
        visitor = Visitor(google)
        visitor.post("/sign-in", email=EMAIL, password=password)
        visit(google, scripted, visitor, "/connect/google?csrf=" + visitor.cookies["biod-form"], sub=password)
        assert user_of(google, scripted, sub=password)["id"] == owner
        return visitor

    intrude(PASSWORD)
    session = google.call(
        "POST", "sign-in/reset", {"token": google.ask_for_link("reset"), "password": NEW_PASSWORD}
    )
    assert user_of(google, scripted, sub=PASSWORD)["id"] != owner
    intruder = intrude(NEW_PASSWORD)
    assert google.call("DELETE", "providers/google", session=session)["providers"] == []
    google.check(intruder.session, refused="sign-in-required")
    only_way_in, _ = visit(google, scripted, sub=NEW_PASSWORD)
    assert google.check(only_way_in.session)["id"] != owner
    google.call("DELETE", "providers/google", session=only_way_in.session, refused="conflict")


def test_a_provider_does_not_get_round_two_steps_or_a_lock(google, scripted):
    session = google.register_verified()
    Device(google, session)
    google.call("PUT", "account/two-step", {"mode": "required"}, session)
    assert visit(google, scripted, **VERIFIED)[1].status_code == 403
    assert google.call("PUT", "account/two-step", {"mode": "off"}, session)["providers"] == []
    google.operate("account", "lock", EMAIL)
    assert "locked" in visit(google, scripted, **VERIFIED)[1].text


def test_an_email_that_only_the_user_info_has_is_taken_if_the_subject_agrees(google, scripted):
    scripted.user_info = VERIFIED | {"sub": "two"}
    assert_turned_away(google, *visit(google, scripted), "subject")
    scripted.user_info = VERIFIED
    assert user_of(google, scripted)["email"] == EMAIL


@pytest.mark.parametrize(
    "in_token, in_user_info, is_verified",
    [
        ({}, VERIFIED | {"email": EMAIL.upper()}, True),
        ({}, VERIFIED | {"email": "other@example.com"}, False),
        ({}, VERIFIED | {"sub": "two"}, False),
        ({"email_verified": False}, VERIFIED, False),
        ({"xms_edov": True}, {}, True),
        ({"xms_edov": "1"}, {}, True),
        ({"xms_edov": False}, {}, False),
    ],
)
def test_oktas_and_entras_ways_to_say_that_an_email_is_verified(
    google, scripted, in_token, in_user_info, is_verified
):
    owner, scripted.user_info = google.register_verified()["user"]["id"], in_user_info
    visitor, answer = visit(google, scripted, email=EMAIL, **in_token)
    if is_verified:
        assert google.check(visitor.session)["id"] == owner
    else:
        assert_turned_away(google, visitor, answer, "the email is taken")


def test_an_accounts_own_identity_that_comes_to_vouch_for_its_email_takes_nothing_away(google, scripted):
    visitor, _ = visit(google, scripted, email=EMAIL, auth_time=google.now())
    device = Device(google, visitor.session)
    assert user_of(google, scripted, **VERIFIED)["verified"] and device.sign_in()


@pytest.mark.parametrize("meanwhile", ["nothing", "a reset", "disconnecting"])
def test_a_second_person_at_the_provider_never_enters_an_account_by_its_email(google, scripted, meanwhile):
    session = google.register_verified()
    user_of(google, scripted, **VERIFIED)
    if meanwhile == "a reset":
        google.call(
            "POST", "sign-in/reset", {"token": google.ask_for_link("reset"), "password": NEW_PASSWORD}
        )
    elif meanwhile == "disconnecting":
        google.call("DELETE", "providers/google", session=session)
    assert_turned_away(google, *visit(google, scripted, sub="newcomer", **VERIFIED), "a second subject")
    assert user_of(google, scripted, **VERIFIED)["id"] == session["user"]["id"]


@pytest.mark.parametrize("purpose", ["link", "reset"])
def test_a_mailed_link_does_not_get_round_the_only_provider_unless_the_operator_allows_it(
    google, scripted, purpose
):
    user_of(google, scripted, **VERIFIED)
    google.call("POST", "links", {"email": EMAIL, "purpose": purpose})
    [mail] = google.all_mail()
    assert "signs in with Google" in mail.get_content() and "token" not in mail.get_content()
    google.configure(scripted.settings() + "email-links = yes").reload()
    first, second = ({"token": google.ask_for_link(purpose), "password": NEW_PASSWORD} for _ in range(2))
    google.configure(scripted.settings()).reload()
    google.call("POST", f"sign-in/{purpose}", first, refused="invalid-link")
    google.configure(scripted.settings() + "email-links = yes").reload()
    google.call("POST", f"sign-in/{purpose}", second)


def test_a_provider_that_says_nothing_of_the_email_is_not_got_round_either(google, scripted):
    visitor, _ = visit(google, scripted, email=EMAIL)
    assert "signs in with Google" in google.use_link("link", madeAccount=True, refused="conflict")["detail"]
    google.call("PUT", "account/verification", {"token": google.mailed_token()}, visitor.session)
    google.call("DELETE", "providers/google", session=visitor.session, refused="conflict")


def test_a_squatter_cannot_keep_the_links_from_the_owner_by_connecting_a_provider(google, scripted):
    visitor = Visitor(google)
    visitor.get("/sign-in")
    visitor.cookies["biod-session"] = google.register(password=None)["accessToken"]
    visit(google, scripted, visitor, "/connect/google?csrf=" + visitor.cookies["biod-form"])
    assert google.check(visitor.session)["providers"] == ["google"]
    assert google.use_link("link", madeAccount=True)["user"]["providers"] == []


@pytest.mark.parametrize("age", [30 * 86400, 301, None])
def test_a_sign_in_is_as_old_as_the_providers_and_signing_in_again_asks_for_a_fresh_one(
    google, scripted, age
):
    claims = VERIFIED | {"auth_time": age and google.now() - age}
    visitor, _ = visit(google, scripted, **claims)
    for _ in range(2):
        Device(google, visitor.session, refused="recent-sign-in-required")
        visit(google, scripted, visitor, **claims)  # The provider pays no heed.
        assert scripted.asked["max_age"] == "60"
    google.sql("UPDATE session SET proof_age = 0")
    google.check(visitor.session, refused="sign-in-required")
    Device(google, visit(google, scripted, **VERIFIED, auth_time=google.now() - 10)[0].session)
    assert "max_age" not in scripted.asked
    assert "auth_time" in json.loads(scripted.asked["claims"])["id_token"]  # Google sends it only if asked.


def test_a_provider_that_never_sends_auth_time_is_believed_only_when_it_was_told_to_ask(
    make_server, scripted
):
    server = make_server().configure(scripted.settings() + "sends-auth-time = no").start()
    visitor, _ = visit(server, scripted, **VERIFIED)
    Device(server, visitor.session, refused="recent-sign-in-required")
    Device(server, visit(server, scripted, visitor, **VERIFIED)[0].session)


def test_connecting_a_provider_takes_our_own_page_and_a_recent_sign_in(google, scripted, clock):
    user_of(google, scripted, sub="taken")
    google.register()
    visitor = Visitor(google)
    visitor.post("/sign-in", email=EMAIL, password=PASSWORD)
    assert visitor.get("/connect/google").status_code == 400
    start = "/connect/google?csrf=" + visitor.cookies["biod-form"]
    assert "another account" in visit(google, scripted, visitor, start, sub="taken")[1].text
    visit(google, scripted, visitor, start, email="elsewhere@example.com", email_verified=True)
    user = user_of(google, scripted)
    assert (user["email"], user["verified"], user["hasPassword"]) == (EMAIL, False, True)
    for _ in range(2):
        clock.move(150)
        google.check(visitor.session)
    assert visitor.get(start).headers["Location"] == "/sign-in?notice=recent"


def test_an_app_cannot_have_another_browser_finish_the_visit_that_it_began(make_server, scripted):
    """It could otherwise take `prompt` out of the provider's URL, and so be let in with no question asked."""
    public = "https://accounts.example.org"
    server = make_server().configure(f"public-url = {public}\n" + scripted.settings()).start()
    form = {"provider": "google", "redirect": "http://127.0.0.1:9/back", "challenge": s256("verifier")}
    for is_same_browser, status in (False, 410), (True, 303):
        visitor = Visitor(server)
        left = visitor.get(server.call("POST", "provider-visits", form)["url"].removeprefix(public))
        callback = scripted.authorize(left.headers["Location"]).removeprefix(public)
        assert (visitor if is_same_browser else Visitor(server)).get(callback).status_code == status


def test_an_app_gets_its_session_over_loopback_only_with_its_verifier(google, scripted):
    def code(session=None):
        form = {"provider": "google", "redirect": "http://127.0.0.1:9/back", "challenge": s256("verifier")}
        url = google.call("POST", "provider-visits", form, session)["url"]
        visitor = Visitor(google)
        back = visitor.get(scripted.authorize(visitor.get(url).headers["Location"])).headers["Location"]
        assert visitor.get(url).status_code == 410
        assert back.startswith("http://127.0.0.1:9/back?")
        assert (scripted.asked["prompt"], scripted.asked["max_age"]) == ("login", "60")
        return query_of(back)["code"]

    scripted.claims, guest = VERIFIED, google.allow_guests().call("POST", "guests")
    google.call(
        "POST", "sign-in/provider", {"code": code(guest), "verifier": "guess"}, refused="invalid-link"
    )
    assert google.check(guest)["guest"]
    form = {"code": code(guest), "verifier": "verifier"}
    user = google.call("POST", "sign-in/provider", form)["user"]
    assert (user["id"], user["guest"], user["name"], user["email"]) == (
        guest["user"]["id"],
        False,
        "Ada From Google",
        EMAIL,
    )
    google.call("POST", "sign-in/provider", form, refused="invalid-link")
    for redirect in (
        "https://evil.example/",
        "http://127.0.0.1@evil.example/",
        "http://127.0.0.1.evil.example/",
        "http://127.0.0.1/\r\nX: y",
    ):
        form = {"provider": "google", "redirect": redirect, "challenge": s256("verifier")}
        google.call("POST", "provider-visits", form, refused="invalid-fields")


def test_apples_form_post_signed_secret_one_time_name_and_relay_address_work(make_server, scripted, apple):
    server, relay = make_server().configure(apple).start(), "x7k2@privaterelay.appleid.com"
    scripted.claims = {"email": relay, "email_verified": "true", "is_private_email": "true"}

    def post(**fields):
        visitor = Visitor(server)
        leaving = visitor.get("/auth/apple")
        assert (
            "SameSite=None" in leaving.headers["Set-Cookie"]
            and "openid%20email%20name" in leaving.headers["Location"]
        )
        answer = query_of(scripted.authorize(leaving.headers["Location"]))
        return visitor, visitor.send(
            "POST", "/callback/apple", {"Sec-Fetch-Site": "cross-site"}, data=answer | fields
        )

    user = json.dumps({"name": {"firstName": "Ada", "lastName": "Apple"}, "email": "unsigned@example.com"})
    first, again = server.check(post(user=user)[0].session), server.check(post()[0].session)
    assert again == signed_in_again(first)
    assert (first["name"], first["email"], first["verified"]) == ("Ada Apple", relay, True)
    assert scripted.asked["response_mode"] == "form_post"
    secret = scripted.exchanges[0]["client_secret"]
    claims = jwt.decode(secret, scripted.developer_key, ["ES256"], audience=scripted.url, issuer="TEAM123456")
    assert (claims["sub"], jwt.get_unverified_header(secret)["kid"]) == ("clinic", "KEY1234567")
    assert post(error="user_cancelled_authorize")[1].headers["Location"] == "/sign-in?notice=cancelled"
    assert server.events()[-1] == "provider_cancelled"


@pytest.mark.parametrize("path", ["common/v2.0", "organizations/v2.0/", "Consumers/v2.0"])
def test_an_issuer_for_every_microsoft_tenant_stops_the_start_with_the_reason(
    make_server, database, scripted, path
):
    server = make_server(database).configure(scripted.settings("entra")).start()
    wrong = scripted.settings("entra").replace(scripted.url, f"{scripted.url}/{path}")
    assert "one tenant's URL" in server.configure(wrong).reload().get("detail", "")
    assert "server.conf:" in server.operate("--listen", "127.0.0.1:0", expect=2).stderr


def test_a_key_file_that_is_not_apples_stops_the_start(make_server, apple, folder):
    (folder / "AuthKey.p8").write_text("not a key")
    assert ".p8 file" in make_server().configure(apple).operate("--listen", "127.0.0.1:0", expect=2).stderr


def test_a_provider_that_hangs_or_is_down_delays_no_other_request(google, scripted):
    scripted.may_answer.clear()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(visit, google, scripted)
        assert scripted.is_asked.wait(PATIENCE)
        google.check(google.refresh(google.register(password=None)))
        assert not waiting.done()
        scripted.stop()
    assert "Google cannot be reached" in Visitor(google.restart()).get("/auth/google").text
