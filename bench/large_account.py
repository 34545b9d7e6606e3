"""Times the routes and commands that touch an account, on a large account and on a small one."""

import json
import re
import shutil
import statistics
from collections import defaultdict
from functools import partial
from itertools import count

from support.passkeys import Passkey, Script
from support.server import EMAIL, NEW_PASSWORD, PASSWORD, Device, Server
from timing import heading, report, timed

AUDIENCE, PASSCODE = "https://api.example.org", "271828"
# What a person can feel, in milliseconds.
FELT = 50
addresses = (f"ada{number}@example.com" for number in count())


class OneAccount(Server):
    """`keys` devices and as many passkeys; `sessions` live sessions; and then `refreshes` audit entries."""

    def __init__(self, folder, keys, sessions, refreshes):
        super().__init__(folder)
        self.sizes, self.times = (keys, sessions, refreshes), defaultdict(list)
        self.configure("idle-seconds = 86400")

    def __enter__(self):
        keys, sessions, refreshes = self.sizes
        try:
            session = self.start().register_verified()
            self.devices = [Device(self, session) for _ in range(keys)]
            self.passkeys = [Passkey(self).add(session) for _ in range(keys)]
            for number in range(sessions):
                self.devices[number % keys].sign_in()
            for _ in range(refreshes):
                session = self.refresh(session)
            self.all_mail()
        finally:
            self.stop()
        shutil.rmtree(self.state / "outbox")
        shutil.copytree(self.state, self.folder / "saved")
        return self

    def __exit__(self, *_):
        self.stop()

    def begin_again(self):
        self.stop()
        shutil.rmtree(self.state)
        shutil.copytree(self.folder / "saved", self.state)
        self.email = EMAIL
        self.start()

    def time_routes(self, visit):
        """By the server's own clock, since Python takes longer than most answers."""

        def totals():
            line = r'biod_request_seconds_(\w+){method="(\w+)",route="(.+?)"} (\S+)'
            found = re.findall(line, self.request("GET", "/metrics").text)
            return {(kind, f"{method} {route}"): float(value) for kind, method, route, value in found}

        before = totals()
        visit(self)
        added = {key: value - before.get(key, 0) for key, value in totals().items()}
        for (kind, route), calls in added.items():
            if kind == "count" and calls and route != "GET /metrics":
                self.times[route].append(added["sum", route] / calls * 1000)


def use_the_api(server):
    session = server.refresh(server.sign_in(server.email))
    call = partial(server.call, session=session)
    for path in "session", "sessions", "devices", "passkeys", "account/history":
        call("GET", path)
    call("POST", "tokens", {"audience": AUDIENCE})
    call("POST", "session/resume")
    call("POST", "session/screen", {"locked": False, "secondsAgo": 0})
    call("POST", "account/obstacle", {"obstacle": "no-reader"})
    call("PUT", "account/choice", {"choice": "never"})
    call("PUT", "account/name", {"name": server.email})
    call("PUT", "account/two-step", {"mode": "off"})
    device = Device(server, session)
    server.call("DELETE", "session", session=device.sign_in())
    call("DELETE", f"sessions/{device.sign_in()['accessToken'][:36]}")
    call("DELETE", f"devices/{device.id}")
    call("DELETE", f"passkeys/{Passkey(server).add(session).id}")
    server.email = next(addresses)
    call("POST", "account/email", {"email": server.email})
    call("PUT", "account/verification", {"token": server.mailed_token(server.email)})
    server.call("POST", "sign-in/link", {"token": server.ask_for_link("link", server.email)})


def submit(browser, path, expect=303, **fields):
    answer = browser.send("POST", path, {}, data={"csrf": browser.cookies["biod-form"]} | fields)
    assert answer.status_code == expect and "/sign-in?notice=needed" not in answer.headers.get("Location", "")


def use_the_pages(server):
    browser = Script(server)
    submit(browser, "/sign-in", email=server.email, password=PASSWORD)
    for page in "", "/name", "/email", "/password", "/passkey":
        assert browser.get("/account" + page).status_code == 200
    submit(browser, "/account/name", name=server.email)
    other = server.passkeys[0].sign_in()
    submit(browser, f"/account/passkeys/{Passkey(server).add(other).id}")
    submit(browser, f"/account/devices/{Device(server, other).id}")
    submit(browser, f"/account/sessions/{server.devices[0].sign_in()['accessToken'][:36]}")
    server.email = next(addresses)
    submit(browser, "/account/email", email=server.email)
    follow(server, browser, "verify")
    submit(browser, "/sign-out")
    submit(browser, "/email-link", 200, email=server.email)
    follow(server, browser, "link")


def follow(server, browser, purpose, **fields):
    token = server.mailed_token(server.email, purpose)
    assert browser.get(f"/{purpose}?token={token}").status_code == 200
    submit(browser, f"/{purpose}", token=token, **fields)


def reset_on_the_pages(server):
    submit(browser := Script(server), "/forgot", 200, email=server.email)
    follow(server, browser, "reset", password=NEW_PASSWORD, confirmation=NEW_PASSWORD)


def reset_by_the_api(server):
    form = {"token": server.ask_for_link("reset", server.email), "password": NEW_PASSWORD}
    server.call("POST", "sign-in/reset", form)


def last_visits():
    """Each ends the account's sessions or its password, so the account is put back after it."""
    change = {"current": PASSWORD, "password": NEW_PASSWORD, "confirmation": NEW_PASSWORD}

    def calling(*request):
        return lambda server: server.call(*request, session=server.devices[0].sign_in())

    return [
        calling("PUT", "account/password", change),
        calling("DELETE", "account/password"),
        calling("DELETE", "account"),
        lambda server: submit(Script(server, server.devices[0].sign_in()), "/account/password", **change),
        reset_by_the_api,
        reset_on_the_pages,
    ]


def time_commands(server, biodctl):
    def run(name, *words, typing=()):
        command = partial(biodctl, "account", *name.split(), *words, input="".join(f"{t}\n" for t in typing))
        done = []
        server.times[f"biodctl account {name}"].append(timed(lambda: done.append(command())))
        return done[0].stdout

    def log_in():
        server.begin_again()
        run("login --with password", "--server", server.url, "--email", EMAIL, typing=[PASSWORD])

    log_in()
    run("whoami")
    run("token")
    run("token --audience", AUDIENCE)
    for kind in "session", "passkey", "device":
        run(f"{kind} revoke", json.loads(run(f"{kind} list", "--json"))[-1]["id"])
    run("name change", "Ada Lovelace")
    run("email change", address := next(addresses))
    run("open", server.mailed_link(address))
    run("two-step", "off")
    run("device enable", "--with", "passcode", typing=[PASSCODE])
    run("logout")
    run("login --with device", typing=[PASSCODE])
    run("device disable", typing=[PASSCODE])
    run("password reset")
    run("password change", typing=[PASSWORD, NEW_PASSWORD])
    log_in()
    run("password remove")
    run("delete", "--yes")


def time_large_account(commands, folder, options):
    # An account may have 32 devices, 32 passkeys and 256 sessions, and the visits add some.
    with (
        OneAccount(folder / "large", 31, 250, options.accounts * 5) as large,
        OneAccount(folder / "small", 2, 2, 0) as small,
        commands(folder) as biodctl,
    ):
        biodctl("passcode", "set", "--user", "root", input=PASSCODE + "\n")
        for visit in last_visits() * (options.rounds * 2 + 1):
            for server in large, small:
                server.begin_again()
                for everyday in use_the_api, use_the_pages:
                    everyday(server)  # A new process is slow the first time.
                    server.time_routes(everyday)
                server.time_routes(visit)
        for server in (large, small) * options.rounds:
            time_commands(server, biodctl)
    heading("large", "small")
    for title in sorted(large.times):
        many, few = (statistics.median(server.times[title]) for server in (large, small))
        report(title, many, few, "ms", f"under {FELT} ms more", many - few < FELT)
