"""SIGHUP takes up new settings and a new certificate, and loses nothing."""

import http.client
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.certificates import make_certificate
from support.waiting import eventually


def test_new_settings_take_effect_and_wrong_ones_leave_the_old_in_force(server):
    session = server.stranger()
    assert server.configure("name = Clinic\nguests = yes").reload()["event"] == "reloaded"
    for wrong, said in (
        ("name = Other\nguests = perhaps", "guests takes yes or no"),
        ("[mail]\nuser = a", "password"),
        (
            "[provider google]\nclient-id = a",
            f"{server.config}:{2 if server.database else 1}: [provider google] needs",
        ),
    ):
        outcome = server.configure(wrong).reload()
        assert outcome["level"] == "error" and said in outcome["detail"]
    server.config.write_text("database = mysql\n")
    assert "database takes sqlite" in server.reload()["detail"]
    server.config.write_text("")
    assert "missing or empty" in server.reload()["detail"]
    server.config.unlink()
    assert "old settings stay" in server.reload()["detail"]
    assert (
        server.call("GET", "server")["name"] == "Clinic"
        and server.call("POST", "guests")
        and server.check(session)
    )
    assert 'route="/v1/accounts",status="201"} 1\n' in server.request("GET", "/metrics").text


def test_what_takes_a_restart_is_named_and_the_rest_is_taken(plain, folder):
    certificate, key = make_certificate(folder)
    plain.configure(
        f"name = Clinic\ndatabase = postgresql:///x\ntls-certificate = {certificate}\ntls-key = {key}"
    )
    assert plain.reload()["detail"] == "a change of database or whether TLS is on takes a restart"
    assert plain.call("GET", "server")["name"] == "Clinic"
    assert plain.call("GET", "server")["url"] == plain.url


def test_a_renewed_certificate_is_served_and_no_request_is_lost(make_server, database, folder):
    certificate, key = make_certificate(folder)
    server = make_server(database).configure(f"tls-certificate = {certificate}\ntls-key = {key}").start()
    threads = Path(f"/proc/{server.process.pid}/task")
    at_rest, done, answers = len(list(threads.iterdir())), threading.Event(), []

    def ask_on_and_on():
        connection = http.client.HTTPSConnection(
            "127.0.0.1", server.port, context=ssl._create_unverified_context()
        )
        while not done.is_set():
            connection.request("GET", "/healthz")
            answers.append(connection.getresponse().read())
        connection.close()

    def served():
        return ssl.get_server_certificate(("127.0.0.1", server.port))

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask_on_and_on)
        try:
            for _ in range(3):
                count = len(answers)
                eventually(lambda count=count: len(answers) > count + 20 or asking.done())
                make_certificate(folder)
                assert server.reload()["event"] == "reloaded" and served() == certificate.read_text()
            key.write_text(make_certificate(folder, "other")[1].read_text())
            assert "must be a pair" in server.reload()["detail"] and served() == certificate.read_text()
            eventually(lambda: len(list(threads.iterdir())) <= at_rest + 1, "the old listeners to end")
        finally:
            done.set()
    asking.result()
    assert set(answers) == {b'{"status":"ok"}'}


def test_a_setting_that_is_empty_or_not_in_utf_8_is_refused_by_file_and_line(make_server, database):
    server = make_server(database).configure("registration = invitation").start()
    start, place = (
        server.configure("# Émile's").config.read_text(),
        f"{server.config}:{3 if database else 2}: ",
    )
    for wrong in "registration =", 'registration = " "', "tls-key =", "name = Clinique Émile":
        server.config.write_bytes((start + wrong).encode("latin-1"))
        assert place + wrong.split()[0] in server.reload().get("detail", "")
        assert place in server.operate("--listen", "127.0.0.1:0", expect=2).stderr
    server.register(refused="link-required")
