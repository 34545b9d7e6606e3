"""What can hold the daemon's one thread: the largest calls, a flood on the bus, and long commands."""

import contextlib
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from passkeys import BiodKey
from support import sandbox
from support.backups import PHRASE
from support.ctap import Key
from support.daemon import finish
from support.desktop import FLOOD, FPRINT
from support.history import add_records
from support.reader import must_connect
from timing import heading, medians, report, timed

ACCENTS = "a" + "\u0316\u0301" * 1000
LIMIT = (2 << 20) - 200


def calls():
    """Just inside each limit on a call, and far outside it."""
    fields = {
        "GetStatus": "user",
        "Enroll": "finger",
        "GetSecret": "name",
        "CreateKey": "policy",
        "ReadAudit": "type",
        "ListSecrets": "after",
        "RestoreRecoveryKey": "key",
        "SetSecret": "value",
    }
    escapes = "\n" * 250_000 + "A" * 1_500_000, "\n" * (LIMIT // 2)
    for text in ACCENTS, ACCENTS * 400, ACCENTS + "A" * 12_000, "A" * LIMIT, *escapes:
        yield {"method": text}
        yield {"method": "org.biod.GetStatus", "parameters": {text: 0}}
        for method, field in fields.items():
            yield {"method": f"org.biod.{method}", "parameters": {"name": "n", field: text}}
    for count in 1500, 150_000:
        yield {"method": "org.biod.GetStatus", "parameters": dict.fromkeys(range(count), 0)}


def answer(daemon, message):
    with must_connect(daemon.runtime / "biod.sock") as connection, contextlib.suppress(ConnectionError):
        connection.sendall(message)
        connection.recv(1)


def logins_during(side, action):
    """The time of each login until the action, on a thread of its own, ends."""
    times = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(action)
        while not running.done():
            times.append(side.login())
            side.settle()
    running.result()
    return times


def time_stalls(side, rounds):
    heading("", "")
    messages = [json.dumps(call, ensure_ascii=False).encode() + b"\0" for call in calls()]
    slowest = max(medians(5, *(lambda m=m: timed(lambda: answer(side.daemon, m)) for m in messages)))
    report(f"The slowest of {len(messages)} large calls", slowest, 0, "ms", "under 100 ms", slowest < 100)

    def login_at_rest():
        time.sleep(0.5)  # Past the checkpoint, after which SQLite starts its log anew.
        return side.login()

    at_rest, in_a_row = medians(rounds // 10 + 1, login_at_rest, lambda: (side.settle(), side.login())[1])
    report("Login after a rest, and just after another", at_rest, in_a_row, "ms")
    flooding = ["timeout", "5", sys.executable, "-c", FLOOD, FPRINT]
    flood = partial(subprocess.run, flooding, env=side.environment, stdout=subprocess.DEVNULL)
    times = logins_during(side, flood)
    report(
        "Login in a flood on the bus: slowest, and median", max(times), sorted(times)[len(times) // 2], "ms"
    )


def store_secrets(daemon, user, policy):
    with daemon.varlink() as call:
        for number in range(20_000):
            reply = call("SetSecret", user=user, name=f"app/{number}", policy=policy, value="AAAA")
            assert "error" not in reply, reply


def scan_new_finger(side, user):
    """Returns an action that waits for the rest of the enrolment. Until then a login would wait its turn."""
    enrolment = side.daemon.begin("enroll", "left-thumb", "--user", user, "--yes")
    for _ in range(7):  # The check for a duplicate, five stages and the confirmation.
        side.reader.touch("two")

    def wait():
        finish(enrolment).check_returncode()
        side.daemon.status(user)  # It waits for the sweep.

    return wait


def reset_passkeys(key):
    proof = {"password": sandbox.PASSWORDS[key.user]}
    key.answer = lambda request: key.daemon.ask("Approve", user=key.user, id=request["id"], proof=proof)
    key.ctap.reset()


def time_commands(side, file):
    """Users have the most secrets and passkeys allowed, and bob has 32 records of the largest size too."""
    side.enroll("bob")
    store_secrets(side.daemon, "root", "open")
    store_secrets(side.daemon, "bob", "finger")
    BiodKey(side, 2000).close()
    side.halt()
    add_records(side.daemon, "bob", 32, size=1 << 20)
    side.start()
    [usual] = medians(21, lambda: (side.settle(), side.login())[1])
    halfway = time.strftime("%F", time.gmtime(side.one_day["since"] / 1000))
    heading("whole", "delay")

    def report_delay(title, action, goal):
        start = time.perf_counter()
        delay = max(logins_during(side, action)) - usual
        whole = (time.perf_counter() - start) * 1000
        report(f"{title}; and the slowest login", whole, delay, "ms", f"at most {goal} ms", delay <= goal)

    def row(command, *more, goal=50):
        words = *command.split(), *more
        report_delay(f"biodctl {command}", lambda: side.biodctl(*words, input=PHRASE.encode()), goal)

    for command in "secret list", "audit", "audit --json", "audit --type locked_out", "audit verify":
        row(command)
    row("rotate-master-key")
    row("backup", file, "--yes")
    row("restore", file, "--yes")
    row("audit prune", "--before", halfway, "--yes")
    with contextlib.closing(Key(side.daemon)) as key:
        report_delay("A reset of passkeys", partial(reset_passkeys, key), 250)
    store_secrets(side.daemon, "user0", "finger")
    report_delay("biodctl enroll, once scanned", scan_new_finger(side, "user0"), 250)
    sandbox.run("usermod", "--uid", "7001", "bob")
    row("reassign", "bob", goal=250)
    row("delete", "right-index", "--user", "bob", "--yes", goal=250)
    row("retire", "bob", goal=250)
    row("forget", "bob", "--yes", goal=250)
