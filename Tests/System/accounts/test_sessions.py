"""How long a session lasts, how its tokens rotate, and what ends it."""

from concurrent.futures import ThreadPoolExecutor

from support.browser import Visitor
from support.server import NEW_PASSWORD, PASSWORD, Device, backend
from support.waiting import eventually


def test_five_minutes_without_use_end_a_session_and_that_is_audited(server, clock):
    session = server.register(password=None)
    for _ in range(2):
        clock.move(280)
        server.check(session)
    clock.move(300)
    problem = server.check(session, refused="session-expired")
    assert problem["detail"] == "Your session has expired for security. Please log in again."
    server.refresh(session, refused="session-expired")
    eventually(lambda: "session_expired" in server.events(), "the timeout to be audited", interval=0.2)
    [(started, ended)] = server.sql("SELECT started, ended FROM session")
    assert ended - started >= 860_000
    clock.move(-300)
    server.check(session, refused="session-expired")


def test_a_refresh_is_not_use(server, clock):
    session = server.register(password=None)
    clock.move(200)
    session = server.refresh(session)
    clock.move(100)
    server.check(session, refused="session-expired")


def test_use_at_one_instance_keeps_the_session_alive_at_another_and_after_a_restart(pair, clock):
    session = pair[0].register(password=None)
    clock.move(285)
    pair[0].check(session)
    clock.move(100)
    pair[1].check(session)
    pair[1].restart()
    clock.move(280)
    pair[0].check(session)


def test_the_operator_sets_the_idle_limit(make_server, clock):
    server = make_server().configure("idle-seconds = 3600").start()
    session = server.register(password=None)
    assert session["idleLimit"] == 3600
    clock.move(3500)
    server.check(session, refused="token-expired")
    server.check(server.refresh(session))


def test_setting_the_clock_back_does_not_lengthen_a_session(plain, clock):
    session = plain.register(password=None)
    clock.move(-3600)
    plain.check(session, refused="session-expired")


def test_refresh_tokens_rotate_and_reuse_of_an_old_one_ends_the_session(server):
    first = server.register(password=None)
    second = server.refresh(first)
    assert server.check(first) and server.check(second)
    third = server.refresh(second)
    server.check(first, refused="sign-in-required")
    server.refresh(first, refused="sign-in-required")
    server.check(third, refused="sign-in-required")
    server.refresh(third, refused="sign-in-required")
    assert "refresh_token_reused" in server.events()


def test_refreshes_at_once_at_any_instance_all_get_the_one_next_pair(pair):
    first = pair[0].register(password=None)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: pair[n % 2].refresh(first), range(8)))
    assert len({(answer["accessToken"], answer["refreshToken"]) for answer in answers}) == 1
    assert pair[1].check(first) and pair[1].check(answers[0])
    pair[0].refresh(answers[0])


def test_a_refresh_whose_answer_was_lost_can_be_repeated_much_later(make_server, database, clock):
    server = make_server(database).configure("idle-seconds = 3600").start()
    lost = server.refresh(first := server.register(password=None))
    clock.move(1800)
    server.operate("rotate-master-key")
    second = server.restart().refresh(first)
    assert second["refreshToken"] == lost["refreshToken"] and second["expiresIn"] == 900
    server.check(backend(lost), refused="token-expired")
    assert server.check(second) and server.check(server.refresh(second))


def test_a_backends_token_passes_the_check_and_nothing_else(server):
    session = server.register_verified()
    device, token = Device(server, session), backend(session)
    assert server.check(token) == server.check(session)
    bodies = {
        "current": PASSWORD, "password": NEW_PASSWORD, "email": "eve@example.com", "name": "Eve",
        "mode": "fallback", "choice": "never", "method": "finger", "jwk": device.jwk, "token": "none",
        "locked": True, "secondsAgo": 0, "obstacle": "no-reader", "audience": "https://api.example.org",
    }  # fmt: skip
    tried = 0
    for path, methods in server.request("GET", "/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            if operation.get("security") == [{"bearer": []}] and operation["operationId"] != "checkToken":
                body = bodies | {"token": None} if "upgrade" in path else bodies
                server.call(method, path[4:].replace("{id}", device.id), body, token, refused="not-allowed")
                tried += 1
    assert tried > 15
    visitor = Visitor(server)
    visitor.cookies["biod-session"] = token["accessToken"]
    assert visitor.get("/account").status_code == 403
    server.refresh({"refreshToken": token["accessToken"]}, refused="sign-in-required")
    server.check({"accessToken": token["accessToken"].replace(".backend", "")}, refused="sign-in-required")
    session = server.refresh(session)
    assert server.check(token) and server.check(backend(session))
    server.call("DELETE", "session", session=session)
    server.check(backend(session), refused="sign-in-required")


def test_a_guessed_token_neither_works_nor_ends_the_session(server):
    session = server.register(password=None)
    name = session["accessToken"][:36]
    for token in f"{name}.a.b", f"{name}.", name, session["accessToken"] + "x", "", "é" * 18:
        server.refresh({"refreshToken": token}, refused="sign-in-required")
        server.check({"accessToken": token}, refused="sign-in-required")
    server.refresh({"refreshToken": "\0" * 36 + ".a.b"}, refused="sign-in-required")
    server.check({"accessToken": session["refreshToken"]}, refused="sign-in-required")
    server.refresh({"refreshToken": session["accessToken"]}, refused="sign-in-required")
    server.refresh(session)


def test_signing_out_ends_the_session_at_every_instance(pair):
    session = pair[0].register(password=None)
    pair[1].check(session)
    pair[0].call("DELETE", "session", session=session)
    assert pair[1].check(session, refused="sign-in-required")["detail"] == "Please log in to continue"
    pair[1].refresh(session, refused="sign-in-required")


def test_a_session_is_revoked_only_from_its_own_account(server):
    own = server.register(password=None)
    other, stranger = Device(server, own).sign_in(), server.stranger()
    [name] = [entry["id"] for entry in server.call("GET", "sessions", session=own) if not entry["current"]]
    server.call("DELETE", f"sessions/{name}", session=stranger, refused="not-found")
    server.check(other)
    server.call("DELETE", f"sessions/{name}", session=own)
    server.check(other, refused="sign-in-required")


def test_everyday_use_does_not_push_a_warning_out_of_the_history(plain):
    session = plain.register()
    plain.sign_in(password="Wrong", refused="invalid-credentials")
    for _ in range(55):
        plain.call("POST", "session/resume", session=(session := plain.refresh(session)))
    assert plain.call("GET", "account/history", session=session)[0]["type"] == "invalid_password"


def test_expired_rows_are_cleaned_up(server, clock):
    Device(server, server.register(password=None)).challenge()
    server.mailed_token()
    tables = ["challenge", "attempt", "ticket", "session"]
    assert all(server.sql(f"SELECT 1 FROM {table}") for table in tables)
    clock.move(2 * 86400)
    eventually(
        lambda: server.sql("SELECT 1 FROM session WHERE ended > 0"), "the session to end", interval=0.1
    )
    clock.move(8 * 86400)
    eventually(
        lambda: not any(server.sql(f"SELECT 1 FROM {table}") for table in tables), "clean-up", interval=0.1
    )
    assert server.sql("SELECT DISTINCT kind FROM sealed ORDER BY kind") == [
        ("account",),
        ("audit",),
        ("index",),
    ]


def test_one_session_too_many_ends_the_one_that_has_gone_longest_without_use(server, clock):
    oldest = server.register(password=None)
    device = Device(server, oldest)
    idlest = device.sign_in()
    clock.move(1)
    for _ in range(254):
        device.sign_in()
    clock.move(1)
    server.call("POST", "session/resume", session=oldest)
    assert len(server.call("GET", "sessions", session=oldest)) == 256
    assert len(server.call("GET", "sessions", session=device.sign_in())) == 256
    server.check(idlest, refused="session-expired")
    server.check(oldest)
