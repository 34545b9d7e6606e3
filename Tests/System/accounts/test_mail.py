"""Mail through a real SMTP server on loopback."""

import asyncio
import email
import email.policy
import queue
import socket
import ssl
import threading

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from support.certificates import make_certificate
from support.server import EMAIL, link_in
from support.waiting import PATIENCE, eventually


class Mailbox:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.arrived, self.reply, self.controller = queue.Queue(), "250 OK", None
        self.is_listening, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        self.refusals = {}

    def start(self, **options):
        self.controller = Controller(
            self, hostname="127.0.0.1", port=self.port, ready_timeout=PATIENCE, **options
        )
        self.controller.start()

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.greeted_as, envelope.mail_from = session.host_name, address
        return self.refusals.get("MAIL", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if "RCPT" not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.is_listening.set()
        await asyncio.to_thread(self.may_answer.wait)
        if self.reply == "250 OK":
            self.arrived.put(envelope)
        return self.reply

    def next(self):
        envelope = self.arrived.get(timeout=PATIENCE)
        return envelope, email.message_from_bytes(envelope.content, policy=email.policy.SMTPUTF8)

    def settings(self, scheme="smtp"):
        return f"[mail]\nurl = {scheme}://127.0.0.1:{self.port}\nfrom = accounts@clinic.example\n"


@pytest.fixture
def smtp():
    yield (mailbox := Mailbox())
    mailbox.may_answer.set()
    if mailbox.controller:
        mailbox.controller.stop()


def mail_failures(server):
    return [line for line in server.log.read_text().splitlines() if '"mail"' in line and '"error"' in line]


def outbox_empties(server):
    eventually(lambda: not server.sql("SELECT 1 FROM outbox"), "the outbox to empty", interval=0.05)


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_mail_goes_with_tls_and_authentication(make_server, smtp, folder, scheme):
    certificate, key = make_certificate(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    logins = []

    def authenticate(server, session, envelope, mechanism, data):
        logins.append((data.login, data.password))
        return AuthResult(success=True)

    tls = {"tls_context": context, "require_starttls": True} if scheme == "smtp" else {"ssl_context": context}
    smtp.start(authenticator=authenticate, auth_require_tls=scheme == "smtp", **tls)
    server = make_server().configure(smtp.settings(scheme) + "user = clinic\npassword = s3cret#;:@").start()
    session = server.register(password=None)
    eventually(lambda: mail_failures(server), "the unknown authority to be refused")
    assert not logins
    server.environment["SSL_CERT_FILE"] = str(certificate)
    server.restart()
    envelope, mail = smtp.next()
    assert (envelope.mail_from, envelope.rcpt_tos) == ("accounts@clinic.example", [EMAIL])
    assert logins == [(b"clinic", b"s3cret#;:@")]
    server.call("PUT", "account/verification", {"token": link_in(mail).split("=")[1]}, session)
    assert "s3cret" not in server.log.read_text()


def test_a_mail_server_that_also_offers_gssapi_is_given_the_password(make_server, database, smtp, folder):
    certificate, key = make_certificate(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    async def refuse(server, arguments):
        return AuthResult(success=False, handled=False)

    smtp.auth_GSSAPI = refuse
    smtp.start(authenticator=lambda *_: AuthResult(success=True), auth_required=True, tls_context=context)
    server = make_server(database).configure(smtp.settings() + "user = clinic@example.com\npassword = secret")
    server.environment["SSL_CERT_FILE"] = str(certificate)
    server.start().register(password=None)
    assert smtp.next()[0].rcpt_tos == [EMAIL]


def test_a_deleted_accounts_waiting_mail_is_not_sent(make_server, database, smtp):
    server = make_server(database).configure(smtp.settings()).start()
    server.call("DELETE", "account", session=server.register(password=None))
    server.stranger()
    eventually(lambda: mail_failures(server), "the first try")
    smtp.start()
    outbox_empties(server)
    assert [envelope.rcpt_tos for envelope in smtp.arrived.queue] == [["eve@example.com"]]


def test_a_password_is_not_given_to_a_server_without_tls(make_server, smtp):
    smtp.start()
    server = make_server().configure(smtp.settings() + "user = clinic\npassword = secret").start()
    server.register(password=None)
    assert "SSL" in eventually(lambda: mail_failures(server))[0]
    assert smtp.arrived.empty()


def test_mail_outlasts_a_mail_server_that_is_down_and_a_crash(make_server, database, smtp, clock):
    server = make_server(database).configure(smtp.settings()).start()
    server.register(password=None)
    eventually(lambda: mail_failures(server), "the first try")
    server.kill()
    smtp.reply = "451 Try later"
    smtp.start()
    clock.move(120)
    server.start()
    eventually(lambda: len(mail_failures(server)) > 1, "the second try")
    smtp.reply = "250 OK"
    assert smtp.next()[0].rcpt_tos == [EMAIL]
    outbox_empties(server)


def test_mail_is_given_up_when_it_is_refused_for_good_or_its_link_has_expired(make_server, smtp, clock):
    server = make_server().configure(smtp.settings()).start()
    server.register(password=None)
    eventually(lambda: mail_failures(server), "the first try")
    clock.move(86400)
    outbox_empties(server)
    smtp.refusals["RCPT"] = "550 5.1.1 No such user"
    smtp.start()
    server.register("gone@example.com", password=None)
    outbox_empties(server)
    assert server.events().count("mail_abandoned") == 2


@pytest.mark.parametrize(
    "stage, reply, logged",
    [
        ("MAIL", "553 5.1.8 <accounts@clinic.example>: Domain not found", "MAIL with 553 5.1.8"),
        ("MAIL", "550 5.1.1 No such sender", "MAIL with 550 5.1.1"),
        ("RCPT", "553 5.7.1 Sender address rejected: not owned by user", "RCPT with 553 5.7.1"),
        ("RCPT", f"550-5.7.1 <{EMAIL}>\r\n550 5.7.1 Relaying denied", "RCPT with 550 5.7.1"),
        ("RCPT", "550 relay not permitted", "RCPT with 550"),
        ("RCPT", "450 4.1.1 Unverified address", "RCPT with 450 4.1.1"),
    ],
)
def test_mail_is_kept_when_the_recipient_is_not_at_fault_and_the_log_says_why(
    make_server, database, smtp, stage, reply, logged
):
    smtp.refusals[stage] = reply
    smtp.start()
    server = make_server(database).configure(smtp.settings()).start()
    server.register(password=None)
    line = eventually(lambda: mail_failures(server), "the first try")[0]
    assert f'{logged}"' in line and "example" not in line
    smtp.refusals = {}
    assert smtp.next()[0].rcpt_tos == [EMAIL]


@pytest.mark.parametrize(
    "url, name",
    [("accounts.example.org:8443", "accounts.example.org"), ("", "[127.0.0.1]"), ("[::1]", "[IPv6:::1]")],
)
def test_ehlo_gives_the_public_urls_host(make_server, smtp, url, name):
    smtp.start()
    make_server().configure((url and f"public-url = {url}\n") + smtp.settings()).start().register(
        password=None
    )
    assert smtp.next() and smtp.greeted_as == name


def test_two_instances_send_each_mail_once(pair, smtp):
    smtp.start()
    for server in pair:
        server.configure(smtp.settings()).restart()
    addresses = [f"user{n}@example.com" for n in range(20)]
    for n, address in enumerate(addresses):
        pair[n % 2].register(address, password=None)
    outbox_empties(pair[0])
    assert sorted(envelope.rcpt_tos[0] for envelope in smtp.arrived.queue) == sorted(addresses)


def test_a_mail_server_that_hangs_delays_no_request(make_server, smtp):
    smtp.may_answer.clear()
    smtp.start()
    server = make_server().configure(smtp.settings()).start()
    server.register(password=None)
    assert smtp.is_listening.wait(PATIENCE)
    server.check(server.refresh(server.register("other@example.com", password=None)))
    assert "biod_outbox_letters 2" in server.request("GET", "/metrics").text


def test_names_and_addresses_cannot_inject_headers(make_server, smtp):
    smtp.start()
    name = 'Clinique "Émile", Bcc: <eve@example.com> ' + "é" * 40
    server = make_server().configure(f"name = {name}\n" + smtp.settings()).start()
    server.register(name="Ada\r\nBcc: eve@example.com", password=None, refused="invalid-fields")
    server.register('"a\r\nBcc: eve"@example.com', password=None, refused="invalid-fields")
    odd = '"a>, <eve@example.com"@xn--bcher-kva.example'
    server.register(odd.replace("xn--bcher-kva", "bücher"), name="Visit evil.example", password=None)
    envelope, mail = smtp.next()
    assert envelope.rcpt_tos == [odd] == [address.addr_spec for address in mail["To"].addresses]
    assert (
        str(email.header.make_header(email.header.decode_header(dict(mail.raw_items())["From"])))
        == f"{name} <accounts@clinic.example>"
    )
    assert not mail.defects and "Bcc" not in mail and b"evil" not in envelope.content
    assert mail["Date"].datetime and mail["Message-ID"]
