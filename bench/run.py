"""Times biod beside its peers and at scale, and prints medians and ratios. See docs/performance.md."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import helpers
import keychain
from contenders import Biod, Fprintd, prepare_polkit
from dialog import time_dialog, time_settings
from features import time_features
from passkeys import compare_passkey_counts, compare_passkeys
from scale import Machine, compare_scales, time_log
from stalls import time_commands, time_stalls
from support import sandbox
from timing import heading, medians, race, report, reporting_stolen_time


def compare(fprintd, biod, title, factor, measure, rounds):
    theirs, ours = race(rounds, measure, fprintd, biod)
    report(title, theirs, ours, "ms", f"{factor}x", theirs / ours >= factor)


def compare_logins(fprintd, biod, rounds, suffix=""):
    row = partial(compare, fprintd, biod, rounds=rounds)
    goal = 5 if suffix else 8
    row(f"Login, instant touch{suffix}", goal, lambda side: side.login())
    row(f"Login in sudo's mode{suffix}", goal, lambda side: side.login_as_in_sudo())
    row(f"Passing on a user with no finger{suffix}", 10, lambda side: side.pass_on())


def compare_daemons(fprintd, biod, rounds, quick):
    row = partial(compare, fprintd, biod, rounds=rounds)
    row("Listing fingers from the command line", 2, lambda side: side.list_fingers())
    row("Login through Debian's pam_fprintd.so", 1.5, lambda side: side.login(side.pam_fprintd))
    row("fprintd-list as each package has it", 1.5, lambda side: side.own_fprintd_list())
    row("Daemon start plus first login", 1, lambda side: side.start_and_login(), rounds=rounds // 5)
    theirs, ours = fprintd.private_memory(), biod.private_memory()
    report("Idle private memory", theirs, ours, "MB", "under 8 MB", ours < 8)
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
    report("Wake-ups in 10 idle seconds", theirs, ours, "", "at most the peer's", ours <= theirs)


def compare_keychains(folder, biod, rounds):
    process, openssh = keychain.openssh_agent(folder)
    theirs, ours = medians(rounds * 10, openssh.sign, keychain.biod_agent(biod.daemon).sign)
    process.terminate()
    report("Agent signature, beside OpenSSH's", theirs, ours, "ms", "2.5x", theirs / ours >= 2.5)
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


def beside_peers(folder, options):
    with Fprintd(folder / "fprintd") as fprintd, Biod(folder / "biod") as biod:
        heading("peer", "biod")
        compare_logins(fprintd, biod, options.rounds)
        compare_daemons(fprintd, biod, options.rounds, options.quick)
        compare_keychains(folder, biod, options.rounds)


def with_logind(folder, options):
    with Fprintd(folder / "fprintd-seated", logind=True) as fprintd, Biod(folder / "seated", True) as biod:
        heading("peer", "biod")
        compare_logins(fprintd, biod, options.rounds, ", with logind")


def with_passkeys(folder, options):
    with Fprintd(folder / "fprintd-passkeys") as fprintd, Biod(folder / "one") as one:
        heading("peer", "biod")
        compare_passkeys(fprintd, one, folder, options.rounds)
        with Biod(folder / "many") as many:
            heading("large", "small")
            compare_passkey_counts(many, one, options.rounds)


def with_helpers(folder, options):
    with Biod(folder / "helped") as biod:
        shell = helpers.Shell(folder / "home", biod.daemon)
        heading("first", "second")
        for compare_tool in helpers.compare_run, helpers.compare_age, helpers.compare_git:
            compare_tool(shell, options.rounds)


def at_scale(folder, options):
    with Machine(folder / "large", users=1000, days=1000) as large, Machine(folder / "small", 2, 1) as small:
        compare_scales(large, small, options.rounds)
        time_features(large, small, options.rounds // 4)


def under_load(folder, options):
    with Machine(folder / "loaded", users=1000, days=1000) as side:
        time_stalls(side, options.rounds)
        time_commands(side, folder / "backup")


def with_long_log(folder, options):
    with Machine(folder / "long", users=2, days=1000) as large, Machine(folder / "empty", 2, 0) as empty:
        time_log(large, empty, max(5, options.rounds // 10))


def on_screen(_folder, options):
    time_dialog(max(5, options.rounds // 5))


def in_settings(_folder, _options):
    time_settings(keys=5, secrets=10)
    time_settings(keys=250, secrets=10_000)


def main():
    parts = {
        "peers": beside_peers,
        "logind": with_logind,
        "passkeys": with_passkeys,
        "helpers": with_helpers,
        "scale": at_scale,
        "log": with_long_log,
        "stalls": under_load,
        "dialog": on_screen,
        "settings": in_settings,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--quick", action="store_true", help="only the peers, without 40 s of waiting")
    options = parser.parse_args()
    if options.rounds < 5:
        parser.error("take at least 5 rounds")
    sandbox.enter()
    prepare_polkit()
    # On a disk, so that durable writes cost what they cost.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for part in [options.only] if options.only else ["peers"] if options.quick else parts:
            with reporting_stolen_time():
                parts[part](folder, options)


main()
