"""Times biod-server move-to-postgresql at two sizes, with its peak memory."""

import json
import subprocess

from population import Populated
from support.postgres import Postgres
from timing import heading, report


class Scattered(Populated):
    """As with true accounts, the order of the rows on disk is not that of their keys."""

    def stride(self, _):
        return 2654435761  # Odd, so that no key comes twice.


def move(folder, disk, accounts):
    """Seconds, and peak resident MB."""
    with Scattered(folder / f"move-{accounts}", None, 10, accounts) as server, Postgres(disk) as postgres:
        server.stop()
        size = (server.state / "accounts.db").stat().st_size / 1e6
        server.database = postgres.new_database()
        # A child of this process would begin with this process's peak.
        server.wrapper = ["/usr/bin/time", "--format=%e %M"]
        command = server.configure().command("move-to-postgresql", "--json")
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done
        assert server.sql("SELECT count(*) FROM account") == [(accounts,)]
        seconds, kibibytes = map(float, done.stderr.splitlines()[-1].split())
        rows, peak = sum(json.loads(done.stdout)["rows"].values()), kibibytes * 1024 / 1e6
        print(f"{accounts:,} accounts, {rows:,} rows, {size:,.0f} MB: {seconds} s, {peak:.1f} MB", flush=True)
        return seconds, peak


def time_moves(disk, folder, options):
    sizes = options.total, options.total // 10
    print()
    (few_seconds, few_peak), (many_seconds, many_peak) = (move(folder, disk, size) for size in sizes[::-1])
    heading(*(f"{size:,}" for size in sizes))
    report(
        "Move to PostgreSQL", many_seconds, few_seconds, "s", "within 10x", many_seconds <= 10 * few_seconds
    )
    report("  peak resident memory", many_peak, few_peak, "MB", "within 1.1x", many_peak <= 1.1 * few_peak)
