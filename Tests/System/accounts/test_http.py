"""The server as an HTTP server: limits, TLS, proxies, settings, and what operators watch."""

import json
import re
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
from support import sandbox
from support.browser import Visitor
from support.certificates import make_certificate
from support.server import EMAIL, PASSWORD, Device, dial
from support.waiting import PATIENCE, eventually

JSON = {"Content-Type": "application/json"}


def test_the_openapi_document_is_true(make_server, folder):
    server = make_server().configure("idle-seconds = 3600").start()
    session = server.register_verified()
    Device(server, session)
    ending = "signOut noteScreen deleteAccount changePassword".split()
    command = [sandbox.PROJECT / ".build/peers/bin/schemathesis", "run", server.url + "/openapi.json"]
    command += [
        "--seed=1",
        "--max-examples=12",
        "--generation-database=none",
        "--phases=examples,coverage,fuzzing",
    ]
    # What is well formed may still be wrong, such as a password. That is no fault of the document.
    command += [
        "--exclude-checks=positive_data_acceptance",
        "-H",
        f"Authorization: Bearer {session['accessToken']}",
    ]
    for choice in "exclude", "include":
        operations = [f"--{choice}-operation-id={name}" for name in ending]
        result = subprocess.run([*command, *operations], cwd=folder, capture_output=True, text=True, env={})
        assert result.returncode == 0, result.stdout[-6000:]
    assert '"error"' not in server.log.read_text()


def test_the_document_and_the_server_have_the_same_routes(plain):
    document = plain.request("GET", "/openapi.json").json()
    described = {(method.upper(), path) for path, methods in document["paths"].items() for method in methods}
    source = "".join(path.read_text() for path in (sandbox.PROJECT / "Sources/Server/Web").rglob("*.swift"))
    assert (
        set(
            re.findall(
                r'Route\("(\w+)", "(/v1/[^"]*|/healthz|/metrics|/openapi.json|/.well-known/[^"]*)"', source
            )
        )
        == described
    )


def test_bad_requests_get_problem_details_that_quote_nothing(plain):
    def send(data, refused, headers=JSON):
        return plain.call("POST", "sign-in/password", data=data, headers=headers, refused=refused)["detail"]

    assert send(b'{"email": "a@b.c"}', "invalid-request").startswith("password is missing")
    for data in (
        b"",
        b"[]",
        b"\xff\xfe",
        b'{"password": "hunter2',
        b'{"email": ' + b"[" * 8000 + b"]" * 8000 + b"}",
    ):
        assert "hunter2" not in send(data, "invalid-request")
    send(b"email=a", "unsupported-media-type", {"Content-Type": "text/plain"})
    assert "16 KiB" in send(iter([b" " * 9000] * 2), "too-large")
    plain.register(password="Aa1!" * 257, refused="invalid-fields")
    plain.register(name="n" * 201, refused="invalid-fields")
    plain.call("GET", "nothing", refused="not-found")
    plain.call("GET", "accounts", refused="method-not-allowed")


def test_too_long_a_body_or_header_is_refused_before_it_has_come(plain):
    with dial(
        plain, b"POST /v1/accounts HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000000\r\n\r\n"
    ) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    with dial(plain, b"GET /healthz HTTP/1.1\r\nHost: x\r\nX: " + b"x" * 100_000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 431"


@pytest.mark.parametrize("cookies, size", [(1, 15_500), (4, 3800), (40, 300), (480, 20)])
def test_a_request_under_the_limit_works_whatever_its_cookies(server, cookies, size):
    visitor = Visitor(server)
    visitor.cookies = {f"sibling{n}": "x" * size for n in range(cookies)}
    form = {
        "email": EMAIL,
        "name": "Ada",
        "password": PASSWORD,
        "confirmation": PASSWORD,
        "padding": "x" * 16_000,
    }
    assert visitor.post("/sign-up", **form).status_code == 303
    assert EMAIL in visitor.get("/account").text


@pytest.mark.parametrize("cookies, size", [(1, 16_400), (1, 40_000), (100, 200), (510, 1)])
def test_past_the_limit_comes_our_own_431_before_any_work(server, cookies, size):
    headers = {"Cookie": "; ".join(f"sibling{n}={'x' * size}" for n in range(cookies))}
    form = {"email": EMAIL, "name": "Ada"}
    assert (
        "16 KiB"
        in server.call("POST", "accounts", form, headers=headers, refused="headers-too-large")["detail"]
    )
    page = server.request("GET", "/sign-in", headers=headers | {"Accept": "text/html"})
    assert page.status_code == 431 and "clear the cookies" in page.text and "<main" in page.text
    assert server.sql("SELECT count(*) FROM account") == [(0,)]


def test_a_long_run_of_accents_is_refused_by_its_size_wherever_it_is(server):
    accents, session = "a" + "\u0301\u0316" * 600, server.register(password=None)
    for path, body in [
        ("accounts", {accents: "", "email": EMAIL, "name": "Ada"}),
        ("links", {"email": EMAIL, "purpose": accents}),
        ("devices", {"name": "Desk", "method": "finger", "jwk": {"kty": accents}}),
        ("provider-visits", {"provider": accents, "redirect": "", "challenge": ""}),
    ]:
        for is_escaped, encoding in (False, "utf-8"), (True, "utf-8"), (False, "utf-16"):
            data = json.dumps(body, ensure_ascii=is_escaped).encode(encoding)
            problem = server.call(
                "POST", path, None, session, data=data, headers=JSON, refused="invalid-request"
            )
            assert "may be 64 bytes" in problem["detail"]
    assert "could not be read" in Visitor(server).post("/sign-in", **{accents: "x"}).text
    assert (
        "30 accents" in server.register(password=PASSWORD + accents[:400], refused="invalid-fields")["detail"]
    )


def test_a_log_that_is_not_read_holds_up_no_request_and_its_dropped_lines_are_counted(server):
    server.stop()
    command = server.command("--listen", f"127.0.0.1:{server.port}")
    server.process = subprocess.Popen(command, stderr=subprocess.PIPE, pipesize=4096, bufsize=0)
    with server.process.stderr as log:
        assert b"listening" in log.readline()
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(lambda _: server.request("GET", "/none").status_code, range(200))) == {404}
        dropped = re.search(r"\nbiod_log_lines_dropped_total (\d+)", server.request("GET", "/metrics").text)[
            1
        ]
        assert int(dropped) > 100
        text = log.read(65536)
        server.request("GET", "/none")
        text += log.read(65536)
        assert sum(map(int, re.findall(rb"(\d+) lines were dropped", text))) == int(dropped)
    server.stranger()  # Nor does a reader that has gone.


def test_a_request_whose_end_is_ambiguous_is_dropped(plain):
    plain.allow_guests()
    for lines in [
        b"Transfer-Encoding: chunked\r\nContent-Length: 5",
        b"Transfer-Encoding: gzip, chunked",
        b"Transfer-Encoding: chunked\r\nTransfer-Encoding: identity",
        b"Content-Length: 0\r\ncontent-length: 5",
        b"Content-Length : 5",
    ]:
        with dial(
            plain, b"POST /v1/guests HTTP/1.1\r\nHost: x\r\n" + lines + b"\r\n\r\n0\r\n\r\n"
        ) as connection:
            # libmicrohttpd 1.0 refuses some of these itself, and says so before it closes.
            assert connection.makefile("rb").read()[:12] in (b"", b"HTTP/1.1 400")
    assert plain.sql("SELECT count(*) FROM account") == [(0,)]


def test_silent_and_trickling_clients_are_dropped(plain):
    with dial(plain) as silent, dial(plain, b"GET /healthz HTTP/1.1\r\nX: ") as trickling:
        trickling.settimeout(1)

        def is_dropped():
            try:
                trickling.send(b"x")
                return trickling.recv(1) == b""
            except TimeoutError:
                return False
            except ConnectionError:
                return True

        eventually(is_dropped, "the deadline", patience=PATIENCE * 2)
        assert silent.recv(1) == b""


def test_a_server_full_of_idle_clients_still_answers(plain):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    session = plain.stranger()
    with ExitStack() as held:
        first = held.enter_context(dial(plain))
        for _ in range(1100):
            held.enter_context(dial(plain, b"GET / HTTP/1.1\r\n"))
        plain.check(session)
        first.setblocking(False)
        assert first.recv(1) == b""


def test_a_flood_of_passwords_is_bounded_in_memory_and_lets_token_checks_through(plain):
    session = plain.stranger()
    with ExitStack() as held:
        flood = []
        for n in range(150):
            body = json.dumps({"email": f"u{n}@example.com", "password": PASSWORD})
            head = "POST /v1/sign-in/password HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
            head += f"Content-Length: {len(body)}"
            flood.append(held.enter_context(dial(plain, f"{head}\r\n\r\n{body}".encode())))
        plain.check(session)
        hashed_meanwhile = plain.log.read_text().count('"status":401')
        statuses = [connection.recv(12)[-3:] for connection in flood]
    assert set(statuses) == {b"401", b"503"} and hashed_meanwhile < statuses.count(b"401")
    peak = int(Path(f"/proc/{plain.process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
    assert peak < (4 * 64 + 100) * 1024


def test_tls_is_served_from_a_certificate_and_key(make_server, folder):
    certificate, key = make_certificate(folder)
    server = make_server().configure(f"tls-certificate = {certificate}\ntls-key = {key}").start()
    with pytest.raises(requests.ConnectionError):
        server.request("GET", "/healthz")
    server.scheme, server.http.verify = "https", str(certificate)
    Device(server, server.register(password=None)).sign_in()
    headers = server.request("GET", "/sign-in").headers
    assert headers["Set-Cookie"].startswith("__Host-biod-form=") and "Strict-Transport-Security" in headers
    server.configure(f"tls-certificate = {certificate}\ntls-key = {make_certificate(folder, 'other')[1]}")
    assert "must be a pair" in server.operate("serve", "--listen", "127.0.0.1:0", expect=2).stderr


def test_metrics_count_requests_and_are_not_for_the_public(plain):
    plain.check({"accessToken": "none"}, refused="sign-in-required")
    text = plain.request("GET", "/metrics").text
    assert 'biod_requests_total{method="GET",route="/v1/session",status="401"} 1\n' in text
    assert 'biod_request_seconds_bucket{method="GET",route="/v1/session",le="+Inf"} 1\n' in text
    assert plain.request("GET", "/metrics", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 404


def test_shutdown_lets_a_request_under_way_finish_and_every_log_line_is_json(plain):
    plain.register()
    with ThreadPoolExecutor() as pool:
        signing_in = pool.submit(plain.sign_in)
        eventually(
            lambda: signing_in.done() or len(plain.sql("SELECT 1 FROM attempt")) == 2, "the hash to begin"
        )
        plain.stop()
    plain.start().check(signing_in.result())
    events = [json.loads(line)["event"] for line in plain.log.read_text().splitlines()]
    assert events[0] == "listening" and {"request", "stopped"} < set(events)


def test_settings_work_as_people_save_them(make_server):
    server = make_server()
    text = '\ufeff# Ours\r\n[Server]\r\n Name="St Mary\'s #2" \r\n'
    text += "IDLE_SECONDS = 600  # ten minutes\r\n; old\r\nPassword-Symbol = No"
    server.config.write_text(text, newline="")
    info = server.start().call("GET", "server")
    assert (info["name"], info["passwordPolicy"]["symbol"]) == ("St Mary's #2", False)
    assert server.register(EMAIL, password=None)["idleLimit"] == 600


@pytest.mark.parametrize(
    "text, said",
    [
        ("tls-cert = x", "server.conf:1: [server] has no setting tls-cert; use name,"),
        ("\nidle-seconds = 5m", "server.conf:2: idle-seconds takes a number"),
        ("public-url = http://accounts.example", "plain HTTP is only for loopback"),
        ("listen = 0.0.0.0:0", "set public-url"),
        ("tls-key = /etc/hostname", "[server] needs tls-certificate"),
        ("tls-certificate = /none\ntls-key = /none", "Make it readable, or change tls-certificate"),
        ("trusted-proxies = proxy.example", "addresses or ranges"),
        ("database = mysql://u:hunter2@host", "postgresql://"),
        ("[mail]\nurl = smtp://u:hunter2@host", "with user and password set apart"),
        ("[provider google]\nclient-id = x", "[provider google] needs client-secret"),
        ("name = a\nName = b", "server.conf:2: name is set twice"),
        ("[providers]", "the sections are"),
        ("hunter2", "name = value"),
        ("registration = closed", "open, invitation, or domains"),
        ("[provider Password]\nissuer = https://a.example", "server.conf:1: password names another way"),
        ("[provider link]", "give the provider another name"),
    ],
)
def test_a_wrong_setting_stops_the_start_and_names_its_remedy(make_server, text, said):
    server = make_server().configure(text)
    message = server.operate(*([] if "listen" in text else ["--listen", "127.0.0.1:0"]), expect=2).stderr
    assert said in message and "hunter2" not in message and not server.state.exists()


def test_a_database_url_that_does_not_work_is_not_quoted(make_server, folder):
    for url in "postgresql://u:hunter2@[bad", f"postgresql://u:hunter2@/x?host={folder}":
        assert "hunter2" not in make_server(url).operate("--listen", "127.0.0.1:0", expect=3).stderr


def test_only_the_programs_that_need_them_load_http_and_postgresql():
    for program in "biod", "biodctl":
        needed = subprocess.check_output(["readelf", "--dynamic", sandbox.BUILD / program], text=True)
        assert "libc.so" in needed and not re.search("curl|microhttpd|libpq|jose", needed)
    assert "fprint" not in subprocess.check_output(["ldd", sandbox.BUILD / "biod-server"], text=True)
