"""Loads biod-server beside glewlwyd and at scale, and prints medians and ratios. See docs/performance.md."""

import argparse
import re
import resource
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from accents import time_accents
from glewlwyd import Glewlwyd
from large_account import time_large_account
from load import bearers, get
from moving import time_moves
from population import Populated
from rotating import time_rotation
from support import sandbox
from support.daemon import Daemon
from support.postgres import Postgres
from support.server import EMAIL, NAME, PASSWORD, Server
from timing import heading, medians, report, reporting_stolen_time, timed

# On a disk, so that durable writes cost what they cost.
DISK = "/var/tmp"
FORM_COOKIE = "biod-form=" + "x" * 43


def rates(options, *loads):
    return medians(options.rounds, *(partial(load.rate, options.seconds) for load in loads))


def at_least(factor, title, first, second):
    report(title, first, second, "/s", f"{factor}x", first / second >= factor)


def report_costs(server, loads):
    """Where processors are few, wrk's own work lowers each rate, and the highest the most."""

    def spent():
        return server.processor_seconds(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    heading("server", "wrk")
    for title, load in loads.items():
        before, count, after = spent(), load.rate(1), spent()
        costs = [(end - start) / count * 1e6 for start, end in zip(before, after, strict=True)]
        report(f"Processor time for one: {title}", *costs, "us")


@contextmanager
def databases(engine):
    """Yields what makes a new one: its URL, or None for SQLite."""
    if engine == "SQLite":
        yield lambda: None
    else:
        with Postgres(DISK) as postgres:
            yield postgres.new_database


def beside_glewlwyd(folder, options):
    heading("biod", "glewlwyd")
    for engine in options.engines:
        with (
            databases(engine) as new,
            Populated(folder / f"biod-{engine}", new(), options.accounts) as ours,
            Glewlwyd(folder / f"glewlwyd-{engine}", new()) as theirs,
        ):
            at_least(2, f"Token check, on {engine}", *rates(options, ours.checks, theirs.checks))
            at_least(2, f"Issuing a JWT, on {engine}", *rates(options, ours.jwts, theirs.jwts))
            at_least(2, f"Token refresh, on {engine}", *rates(options, ours.refreshes, theirs.refreshes))


def pages(server):
    """The server takes an access token as a browser's session."""
    cookies = [f"Cookie: {FORM_COOKIE}; biod-session={token}" for token in server.access_tokens]
    return [
        get(server.url, "/sign-in", [f"Cookie: {FORM_COOKIE}"], "Forgot your password?"),
        get(server.url, "/account", cookies, "Front desk"),
    ]


def weight(server, page):
    """In KB, uncompressed: the page and all that it loads, with their headers."""

    def fetch(path):
        answer = server.request("GET", path, headers=dict([page.items[0].split(": ")]))
        assert answer.status_code == 200, (path, answer)
        return answer

    document = fetch(page.arguments[0])
    assets = set(re.findall(r'<(?:link|script|img)\b[^>]*\b(?:href|src)="([^"]+)"', document.text))
    answers = [document, *map(fetch, assets)]
    assert not any(re.search(r"url\((?![\"']?data:)|@import", answer.text) for answer in answers), (
        "not weighed"
    )
    headers = sum(len(f"{name}: {value}\r\n") for answer in answers for name, value in answer.headers.items())
    return (headers + sum(len(answer.content) for answer in answers)) / 1000


def beside_healthz(folder, options):
    with Populated(folder / "reads", None, options.accounts) as server:
        healthz, shown = get(server.url, "/healthz", ["Accept: */*"], "ok"), pages(server)
        loads = {"Token check": server.checks, "Sign-in page": shown[0], "Account page": shown[1]}
        floor, *others = rates(options, healthz, *loads.values())
        heading("this", "/healthz")
        for title, rate in zip(loads, others, strict=True):
            if title == "Account page":
                report(title, rate, floor, "/s")
            else:
                at_least(0.5, title, rate, floor)
        report_costs(server, {"/healthz": healthz} | loads)
        heading("this", "limit")
        for page in shown:
            size = weight(server, page)
            report(
                f"Weight of {page.arguments[0]}, with all it loads", size, 30, "KB", "under 30 KB", size < 30
            )


def sign_ins(folder, options):
    with Populated(folder / "sign-ins", None, options.accounts) as server:
        emails = [server.register(f"typist{n}@example.com")["user"]["email"] for n in range(8)]

        def rate(load):
            return lambda: (load.rate(options.seconds), server.settle())[0]

        loads = {"Device sign-in": server.device_sign_ins, "Passkey sign-in": server.passkey_sign_ins()}
        passwords = server.password_sign_ins(emails, PASSWORD)
        device, passkey, password = medians(options.rounds, *map(rate, [*loads.values(), passwords]))
        heading("device", "password")
        at_least(20, "A whole sign-in", device, password)
        heading("passkey", "password")
        report("A whole sign-in, by an ES256 passkey", passkey, password, "/s")
        report_costs(server, loads)


def under_load(folder, options):
    with Populated(folder / "load", None, options.accounts) as server:
        for load in server.checks, *pages(server), server.device_sign_ins:
            load.rate(1, connections=64)
        calm = server.checks.times(options.seconds)
        server.refreshes.rate(1, connections=64)
        peak = server.memory("VmHWM")
        heading("this", "limit")
        report("Peak resident memory, 64 connections, no hashing", peak, 35, "MB", "under 35 MB", peak < 35)
        report("  its own pages at the end, without files'", server.memory("RssAnon"), 35, "MB")

        # Refreshing has replaced the first tokens. Each guess has a new email, so each is hashed.
        server.checks.items = bearers([server.sign_in()["accessToken"]])
        emails = [f"nobody{number}@example.com" for number in range(10_000)]
        guesses = server.password_sign_ins(emails, "A wrong guess 1!", "invalid-credentials", 401)
        with ThreadPoolExecutor() as pool:
            flood = pool.submit(guesses.rate, options.seconds + 1, connections=32)
            flooded = server.checks.times(options.seconds)
            flood.result()
        server.settle()
        heading("flooded", "calm")
        for title, percentile in ("median", 50), ("99th percentile", 99):
            times = [statistics.quantiles(times, n=100)[percentile - 1] for times in (flooded, calm)]
            report(f"Token check in a password flood, {title}", *times, "ms")
        report("Peak resident memory in that flood", server.memory("VmHWM"), peak, "MB")


def at_scale(folder, options):
    heading(f"{options.total:,}", f"{options.accounts:,}")
    for engine in options.engines:
        with (
            databases(engine) as new,
            Populated(folder / f"large-{engine}", new(), options.accounts, options.total) as large,
            Populated(folder / f"small-{engine}", new(), options.accounts) as small,
        ):
            for title, *loads in [
                ("Token check", large.checks, small.checks),
                ("Token refresh", large.refreshes, small.refreshes),
                ("Device sign-in", large.device_sign_ins, small.device_sign_ins),
            ]:
                many, few = medians(options.rounds * 2 + 1, *(partial(load.latency, 1) for load in loads))
                report(f"{title}, on {engine}", many, few, "ms", "within 1.3x", many / few <= 1.3)


@contextmanager
def commands(folder):
    """Yields what runs biodctl, beside a daemon of its own."""

    def biodctl(*words, input="", **variables):
        environment = daemon.client_environment | {"HOME": str(folder)} | variables
        environment = {name: value for name, value in environment.items() if not name.startswith("XDG_")}
        command = [sandbox.BIN / "biodctl", *words]
        done = subprocess.run(command, env=environment, input=input, capture_output=True, text=True)
        assert done.returncode == 0, done
        return done

    with tempfile.TemporaryDirectory(dir="/run") as place:
        daemon = Daemon(Path(place))
        daemon.folder.chmod(0o755)
        try:
            daemon.start()
            yield biodctl
        finally:
            daemon.stop()


def command_line(folder, options):
    def http_libraries(*words):
        loaded = biodctl(*words, LD_DEBUG="files").stderr
        return len(set(re.findall(r"file=lib(curl|microhttpd|ssl|gnutls|pq)\b", loaded)))

    with commands(folder) as biodctl, ExitStack() as stack:
        server = Server(folder / "commands")
        stack.callback(server.stop)
        form = ["--server", server.start().url, "--email", EMAIL, "--name", NAME]
        biodctl("account", "register", *form, input=f"{PASSWORD}\n{PASSWORD}\n")
        both = ["account", "whoami"], ["status"]
        assert EMAIL in biodctl(*both[0]).stdout
        heading("whoami", "status")
        timers = [partial(timed, partial(biodctl, *words)) for words in both]
        report("biodctl, from start to exit", *medians(options.rounds * 20, *timers), "ms")
        whoami, status = (http_libraries(*words) for words in both)
        assert whoami, "the loader's trace shows nothing"
        report("HTTP and TLS libraries loaded", whoami, status, "", "none for status", status == 0)


def main():
    parts = {
        "peer": beside_glewlwyd,
        "reads": beside_healthz,
        "sign-in": sign_ins,
        "load": under_load,
        "scale": at_scale,
        "move": partial(time_moves, DISK),
        "rotation": partial(time_rotation, databases),
        "accents": time_accents,
        "commands": command_line,
        "account": partial(time_large_account, commands),
    }
    engines = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", help="by default, all but move")
    parser.add_argument("--engine", choices=engines, help="for peer and scale; both, unless one is named")
    parser.add_argument("--quick", action="store_true", help="one short round, and a tenth of the accounts")
    options = parser.parse_args()
    options.engines = [engines[options.engine]] if options.engine else engines.values()
    options.rounds, options.seconds, options.accounts, options.total = (
        (1, 1, 100, 100_000) if options.quick else (3, 2, 1000, 1_000_000)
    )
    sandbox.enter()
    for part in options.only or [name for name in parts if name != "move"]:
        with tempfile.TemporaryDirectory(dir=DISK) as folder, reporting_stolen_time():
            parts[part](Path(folder), options)


if __name__ == "__main__":
    main()
