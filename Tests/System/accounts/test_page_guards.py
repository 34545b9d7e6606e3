"""What guards the pages, seen at the level of HTTP."""

import re

from support.browser import Visitor
from support.passkeys import Script
from support.server import EMAIL, PASSWORD, Device


def signed_in(server):
    visitor = Visitor(server)
    assert visitor.post("/sign-in", email=EMAIL, password=PASSWORD).status_code == 303
    return visitor


def test_pages_have_a_strict_policy_and_guarded_cookies(plain):
    plain.register()
    visitor = Visitor(plain)
    assert visitor.get("/").headers["Location"] == "/sign-in"
    page = Visitor(plain).get("/sign-in")
    policy = page.headers["Content-Security-Policy"]
    assert (
        policy.startswith("default-src 'none'")
        and "frame-ancestors 'none'" in policy
        and "unsafe" not in policy
    )
    assert (page.headers["Referrer-Policy"], page.headers["Cache-Control"]) == ("no-referrer", "no-store")
    for answer in page, visitor.post("/sign-in", email=EMAIL, password=PASSWORD):
        assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(answer.headers["Set-Cookie"].split("; "))
    assert visitor.send("GET", "/v1/session").status_code == 401


def test_a_page_weighs_under_30_kb_with_all_it_loads_and_loads_nothing_from_elsewhere(plain):
    session = plain.register()
    for _ in range(12):
        Device(plain, session).sign_in()
    visitor = signed_in(plain)
    for path in "/sign-in", "/sign-up", "/account":
        page = visitor.get(path)
        loaded = set(re.findall(r'<(?:link|script|img)[^>]*(?:href|src)="(.*?)"', page.text))
        assert len(loaded) >= 3 and all(url.startswith("/assets/") for url in loaded)
        assert len(page.content) + sum(len(visitor.get(url).content) for url in loaded) < 30_000


def test_a_form_from_another_site_changes_nothing(plain):
    device = Device(plain, plain.register())
    visitor = signed_in(plain)
    for path in "/sign-out", f"/account/devices/{device.id}", "/account/verification", "/forgot", "/sign-in":
        fields = {"email": EMAIL, "password": PASSWORD}
        answers = [visitor.post(path, csrf=token, **fields) for token in ["", "x" * 43]]
        answers += [
            visitor.post(path, {"Sec-Fetch-Site": site}, **fields) for site in ["cross-site", "same-site"]
        ]
        assert all(answer.status_code == 400 and "form has expired" in answer.text for answer in answers)
    assert Visitor(plain).send("POST", "/sign-in", data={"csrf": ""} | fields).status_code == 400
    assert plain.check(visitor.session) and device.sign_in()
    assert len(plain.all_mail()) == 2  # The verification link, and the notice of the device.


def test_another_site_cannot_clear_the_cookie_and_a_new_sign_in_ends_the_old_session(plain):
    plain.register()
    assert "biod-session" not in Visitor(plain).send("POST", "/sign-out").headers["Set-Cookie"]
    old = (visitor := signed_in(plain)).session
    visitor.post("/sign-in", email=EMAIL, password=PASSWORD)
    plain.check(old, refused="sign-in-required")


def test_a_sibling_hosts_cookie_neither_poses_as_ours_nor_hides_it(plain):
    own, other = (plain.register(email)["accessToken"] for email in [EMAIL, "eve@example.com"])
    for planted in f"a=b,biod-session={other}", f"BIOD-SESSION={other}", 'a=5"':
        page = plain.request("GET", "/account", headers={"Cookie": f"{planted}; biod-session={own}"})
        assert EMAIL in page.text and "eve@" not in page.text


def test_the_check_of_a_new_password_agrees_with_each_form(server):
    session = server.register_verified(name="Quorvantix Zelbrith")
    script, token = Script(server, session), server.ask_for_link("reset")
    typed = {"form": "/sign-up", "name": "Quorvantix Zelbrith"}
    for fields in typed, {"form": "/account/password"}, {"form": "/reset", "token": token}:
        for password, fault in (
            (PASSWORD, ""),
            ("Password1234!", "common"),
            ("Quorvantix-Zelbrith1", "your name"),
        ):
            said = script.call("/check/password", password=password, **fields)["fault"]
            assert fault in said and bool(said) == bool(fault)


def test_redirects_stay_on_the_site(plain):
    plain.register()
    for target in "//evil.example", "https://evil.example", "/\\evil.example", "/verify?token=a\r\nX: y":
        assert (
            Visitor(plain).post("/sign-in", email=EMAIL, password=PASSWORD, next=target).headers["Location"]
            == "/account"
        )


def test_whatever_people_type_stays_text(make_server):
    hostile = """"'><script>alert(1)</script>&amp;"""
    server = make_server().configure(f"name = A{hostile}").start()
    Device(server, server.register(name=hostile), name=hostile)
    visitor = signed_in(server)
    pages = [
        visitor.get("/account"),
        visitor.post("/sign-up", name=hostile, email=hostile),
        visitor.get("/sign-in?email=" + hostile),
    ]
    for page in pages:
        assert "<script>alert" not in page.text and page.text.count("&#34;&#39;&#62;&#60;script&#62;") >= 3
    assert "Call us" not in visitor.get("/sign-in?notice=Call us").text


def test_a_form_that_cannot_be_read_or_a_missing_page_gets_a_way_forward(plain):
    visitor = Visitor(plain)
    answers = [
        visitor.send("POST", "/sign-in", data=data)
        for data in [b"a=%zz", b"a=%00", b"a=%ff", b"a=" + b"x" * 17000]
    ]
    assert [answer.status_code for answer in answers] == [400, 400, 400, 413]
    assert all(
        'href="/sign-in"' in answer.text
        for answer in [*answers, visitor.get("/nowhere"), visitor.get("/auth/nobody")]
    )


def test_a_storage_failure_keeps_what_was_typed_but_not_the_password(plain):
    plain.sql("ALTER TABLE session RENAME TO away")
    page = (
        Visitor(plain)
        .post("/sign-up", name="Ada", email=EMAIL, password=PASSWORD, confirmation=PASSWORD)
        .text
    )
    assert "Unable to create account. Please try again." in page
    assert f'value="{EMAIL}"' in page and 'value="Ada"' in page and PASSWORD not in page


def test_a_browsers_session_lives_by_use_and_says_when_it_has_expired(plain, clock):
    plain.register()
    visitor = signed_in(plain)
    for _ in range(5):
        clock.move(250)
        assert visitor.get("/account").status_code == 200
    clock.move(300)
    assert (
        "Your session has expired for security."
        in visitor.get(visitor.get("/account").headers["Location"]).text
    )
