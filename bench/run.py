"""Times biod beside its peers, interleaved, and prints medians and ratios. See docs/performance.md."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import keychain
from contenders import Biod, Fprintd, prepare_polkit
from support import sandbox


def report(title, theirs, ours, unit, goal, is_met):
    ratio = f"{theirs / ours:8.1f}x" if ours else " " * 9
    print(
        f"{title:44}{theirs:10.3f}{ours:10.3f} {unit:3}{ratio}   {goal:18}{'met' if is_met else 'MISSED'}",
        flush=True,
    )


def medians(rounds, *timers):
    samples = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def compare_daemons(fprintd, biod, rounds, quick):
    def race(title, factor, measure, rounds=rounds):
        def timer(contender):
            return lambda: (measure(contender), contender.settle())[0]

        theirs, ours = medians(rounds, timer(fprintd), timer(biod))
        report(title, theirs, ours, "ms", f"{factor}x", theirs / ours >= factor)

    race("Login, instant touch", 10, lambda side: side.login())
    race("Passing on a user with no finger", 10, lambda side: side.pass_on())
    race("Listing fingers from the command line", 2, lambda side: side.list_fingers())
    race("Login through Debian's pam_fprintd.so", 1.5, lambda side: side.login(side.pam_fprintd))
    race("Debian's fprintd-list", 1.5, lambda side: side.fprintd_list())
    race("fprintd-list as each package has it", 1.5, lambda side: side.own_fprintd_list())
    race("Daemon start plus first login", 2, lambda side: side.start_and_login(), rounds // 5)
    theirs, ours = fprintd.private_memory(), biod.private_memory()
    report("Idle private memory", theirs, ours, "MB", "at most 2.5 MB", ours <= 2.5)
    if quick:
        return
    # fprintd's 30 s here also let the threads that GLib keeps for 15 s after start-up end, on both sides.
    [ours] = medians(rounds, biod.wait_for_prompt)
    report(
        "Wait before a password can be typed", fprintd.wait_for_prompt(), ours, "ms", "under 10 ms", ours < 10
    )
    time.sleep(1)
    before = [side.wake_ups() for side in (fprintd, biod)]
    time.sleep(10)
    theirs, ours = [side.wake_ups() - count for side, count in zip((fprintd, biod), before, strict=True)]
    report("Wake-ups in 10 idle seconds", theirs, ours, "", "none", ours == 0)


def compare_keychains(folder, biod, rounds):
    process, openssh = keychain.openssh_agent(folder)
    theirs, ours = medians(rounds * 10, openssh.sign, keychain.biod_agent(biod.daemon).sign)
    process.terminate()
    report("Agent signature, beside OpenSSH's", theirs, ours, "ms", "2x", theirs / ours >= 2)
    with keychain.of_size(folder, 10_000) as read_large, keychain.of_size(folder, 10) as read_small:
        of_many, of_few = medians(rounds * 10, read_large, read_small)
    report(
        "Reading a secret: of 10,000, and of 10",
        of_many,
        of_few,
        "ms",
        "within 1.2x",
        of_many / of_few <= 1.2,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--quick", action="store_true", help="leave out the rows that take 40 s of waiting")
    options = parser.parse_args()
    sandbox.enter()
    prepare_polkit()
    # On a disk, so that durable writes cost what they cost.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        fprintd, biod = Fprintd(folder / "fprintd"), Biod(folder / "biod")
        try:
            print(f"{'':44}{'peer':>10}{'biod':>10}{'ratio':>13}   goal")
            compare_daemons(fprintd, biod, options.rounds, options.quick)
            compare_keychains(folder, biod, options.rounds)
        finally:
            fprintd.stop()
            biod.stop()


main()
