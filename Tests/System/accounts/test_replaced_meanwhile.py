"""A password that is taken away while it is being checked lets nobody in."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from support.server import PASSWORD
from support.waiting import eventually


def test_a_squatter_who_is_signing_in_as_the_email_is_proved_keeps_nothing(server):
    emails = (f"owner{number}@example.com" for number in itertools.count())

    def is_proved_in_time():
        server.register(email := next(emails))
        token = server.ask_for_link("link", email)
        before = server.sql("SELECT * FROM attempt")
        with ThreadPoolExecutor() as pool:
            form = {"email": email, "password": PASSWORD}
            squatter = pool.submit(server.request, "POST", "/v1/sign-in/password", form)
            # A try is counted just before its hash starts.
            eventually(lambda: squatter.done() or server.sql("SELECT * FROM attempt") != before)
            server.call("POST", "sign-in/link", {"token": token, "madeAccount": True})
        answer = squatter.result()
        if answer.ok:
            server.check(answer.json(), refused="sign-in-required")
        return None if answer.ok else answer.json()["type"]

    assert eventually(is_proved_in_time, "a link to beat the hash") == "urn:biod:problem:invalid-credentials"
