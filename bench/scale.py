"""A machine with 1,000 users and 1,000,000 audit entries, beside one with two users and one day's entries."""

import random
import subprocess
import time

from contenders import Biod
from support import sandbox
from support.desktop import configure
from support.history import replace_audit_log
from support.memory import peak_memory
from timing import heading, medians, race, report, timed

DAY = 86_400_000
ENTRIES_A_DAY = 1000


class Machine(Biod):
    """Half of its audit log is alice's, and one entry in a hundred is a wrong finger."""

    def __init__(self, state, users, days):
        super().__init__(state)
        others = [f"user{number}" for number in range(users - 2)]
        self.enroll(*others)
        start = (int(time.time() * 1000) // DAY - days) * DAY
        middle = start + days // 2 * DAY
        self.one_day = {"since": middle, "until": middle + DAY - 1}
        dice, names = random.Random(days), [*others, "root"]
        events = (
            (
                start + index * (DAY // ENTRIES_A_DAY),
                "login_succeeded" if index % 100 else "invalid_finger",
                dice.choice(names) if index % 2 else "alice",
            )
            for index in range(days * ENTRIES_A_DAY)
        )
        self.halt()
        replace_audit_log(self.daemon, events)
        configure(self.daemon, "audit-days = 36500")
        self.start()

    def audit(self, expect, **query):
        """Times reading every page of the answer."""
        events = []

        def read(after=None):
            page = call("ReadAudit", after=after, **query)["parameters"]
            events.extend(page["events"])
            if page.get("next"):
                read(page["next"])

        with self.daemon.varlink() as call:
            elapsed = timed(read)
        assert len(events) == expect and all(event["detail"] for event in events), len(events)
        return elapsed

    def biodctl(self, *words, input=None):
        command = [sandbox.BIN / "biodctl", *words]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return timed(lambda: subprocess.run(command, env=self.environment, input=input, check=True, **quiet))

    def memory_to_verify(self):
        self.halt()
        self.start()
        assert "intact" in self.daemon.ctl("audit", "verify").stdout
        return peak_memory(self.daemon)


def compare_scales(large, small, rounds):
    def row(title, measure, rounds=rounds):
        of_large, of_small = race(rounds, measure, large, small)
        report(title, of_large, of_small, "ms", "within 1.2x", of_large / of_small <= 1.2)

    heading("large", "small")
    row("Login, instant touch", Machine.login)
    row("Passing on a user with no finger", Machine.pass_on)
    row("Daemon start plus first login", Machine.start_and_login, rounds // 5)
    row("One day's audit entries", lambda side: side.audit(ENTRIES_A_DAY, **side.one_day))
    row("The same, of one user", lambda side: side.audit(ENTRIES_A_DAY // 2, user="alice", **side.one_day))
    row("The same, of one type", lambda side: side.audit(10, type="invalid_finger", **side.one_day))
    # SQLite's cache takes up to 2 MB, which the small store is too small to fill.
    of_large, of_small = large.memory_to_verify(), small.memory_to_verify()
    report(
        "Peak memory after audit verify",
        of_large,
        of_small,
        "MB",
        "at most 3 MB more",
        of_large - of_small <= 3,
    )


def time_log(large, empty, rounds):
    """The two have the same users, and so the same records."""
    heading("printing", "verifying")
    printing, verifying = medians(3, lambda: large.biodctl("audit"), lambda: large.biodctl("audit", "verify"))
    report("The whole audit log", printing, verifying, "ms", "within 1.5x", printing / verifying <= 1.5)
    heading("long log", "no log")
    long, short = race(rounds, lambda side: side.biodctl("rotate-master-key"), large, empty)
    report("biodctl rotate-master-key", long, short, "ms", "within 2x", long / short <= 2)
