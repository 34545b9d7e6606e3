"""Times biod-server rotate-master-key, and the writes that go on beside it."""

import subprocess
import time

from population import Populated
from timing import heading, report, timed


def time_rotation(databases, folder, options):
    """Of a tenth of the accounts, since each step is as long at any size."""
    total = options.total // 10
    heading("whole", "write")
    for engine in options.engines:
        with databases(engine) as new, Populated(folder / f"rotate-{engine}", new(), 10, total) as server:
            sessions, times = [server.register("writer@example.com", password=None)], []

            def refresh(server=server, sessions=sessions):
                sessions.append(server.refresh(sessions.pop()))

            start = time.perf_counter()
            rotation = subprocess.Popen(server.command("rotate-master-key"), stdout=subprocess.DEVNULL)
            while rotation.poll() is None:
                times.append(timed(refresh))
            assert rotation.returncode == 0
            title = f"Rotating {total:,} accounts on {engine}; slowest write"
            report(title, (time.perf_counter() - start) * 1000, max(times), "ms")
