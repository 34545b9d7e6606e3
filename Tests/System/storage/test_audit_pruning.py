"""The daemon's audit log is kept for so many days in use, and only biod's own cuts leave it intact."""

import datetime
import time

import pytest
from support.clock import WallClock
from support.daemon import finish
from support.desktop import configure
from support.history import replace_audit_log
from support.waiting import eventually

DAY = 86_400_000


def with_history(daemon, days, settings="", each_day=2):
    """Entries on each of that many days before today. Leaves the daemon stopped, and returns their times."""
    daemon.stop()
    today = int(time.time() * 1000) // DAY * DAY
    times = [today - day * DAY + n for day in range(days, 0, -1) for n in range(each_day)]
    replace_audit_log(daemon, [(time, "login_succeeded", "alice") for time in times])
    configure(daemon, settings)
    return times


def logins(daemon):
    return [time for (time,) in daemon.sql("SELECT time FROM audit WHERE type = 'login_succeeded'")]


def use(daemon):
    """Returns when the daemon has done whatever it does after being used."""
    daemon.ctl("secret", "set", "note", "--policy", "open", input="text")
    daemon.wait_until_idle()


@pytest.mark.parametrize("settings, days", [("", 365), ("audit-days = 30\r\n", 30)])
def test_old_entries_go_unasked_and_only_that_cut_is_intact(fresh, settings, days):
    times = with_history(fresh, 400, settings)
    fresh.start()
    eventually(lambda: logins(fresh) == times[-2 * days :], "the pruning")
    assert fresh.events("--type", "audit_pruned") == ["audit_pruned"]
    assert fresh.json("audit", "prune") == {"pruned": 0}
    for _ in range(2):
        fresh.ctl("audit", "verify")
        fresh.ctl("rotate-master-key")
    [(first,)] = fresh.sql("SELECT min(id) FROM audit")
    fresh.sql("DELETE FROM audit WHERE id = ?", first)
    assert f"altered at entry {first}." in fresh.ctl("audit", "verify", expect=1).stderr


@pytest.mark.parametrize("days", [-4000, 4000])
def test_a_wrong_clock_removes_nothing_recent(fresh, days):
    times = with_history(fresh, 20, "audit-days = 30")
    clock = WallClock(fresh.folder)
    fresh.environment |= clock.environment
    fresh.start()
    for jump in days, 1, -days:
        clock.move(jump * 86400)
        use(fresh)
        assert fresh.json("audit", "prune") == {"pruned": 0}
    assert logins(fresh) == times


@pytest.mark.parametrize("line", ["audit-days = 3 years", "audit-days = 0", "audit-dyas = 1000"])
def test_a_setting_that_is_misread_removes_nothing(fresh, line):
    times = with_history(fresh, 400, line)
    assert "audit-days" in fresh.start().status()["problems"][0]
    assert fresh.json("audit", "prune") == {"pruned": 0} and logins(fresh) == times


@pytest.mark.parametrize("asking", ["command", "setting"])
def test_a_log_from_before_the_upgrade_is_kept_until_pruning_is_asked_for(fresh, asking):
    times = with_history(fresh, 400)
    fresh.sql("PRAGMA user_version = 1")
    use(fresh.start())
    assert logins(fresh) == times and "audit prune" in fresh.ctl("status").stdout
    if asking == "command":
        assert fresh.json("audit", "prune") == {"pruned": 70}
    else:
        configure(fresh, "audit-days = 365").restart()
    eventually(lambda: logins(fresh) == times[70:], "the pruning")
    assert "audit prune" not in fresh.ctl("status").stdout


def test_a_date_ends_no_hold_and_a_restore_begins_one(fresh):
    times = with_history(fresh, 400, "audit-days = 3650")
    passphrase, backup = "a long enough passphrase for it\n", fresh.folder / "backup"
    fresh.start().ctl("backup", backup, input=passphrase)
    fresh.ctl("restore", backup, "--yes", input=passphrase)
    configure(fresh, "").restart()
    date = datetime.datetime.fromtimestamp(times[6] / 1000, datetime.UTC).isoformat()
    assert fresh.json("audit", "prune", "--before", date, "--yes") == {"pruned": 6}
    fresh.restart()
    use(fresh)
    assert logins(fresh) == times[6:]


def test_a_page_of_entries_from_the_future_does_not_stop_pruning(fresh):
    fresh.stop()
    now = int(time.time() * 1000)
    times = [now + 900 * DAY + n for n in range(600)] + [now - 9 * DAY, now - DAY]
    replace_audit_log(fresh, [(time, "login_succeeded", "alice") for time in times])
    date = datetime.datetime.fromtimestamp(now / 1000 - 5 * 86400, datetime.UTC).isoformat()
    assert fresh.start().json("audit", "prune", "--before", date, "--yes") == {"pruned": 601}
    fresh.ctl("audit", "verify")


def test_root_prunes_up_to_a_date_and_an_old_key_goes_with_its_last_entry(fresh):
    times = with_history(fresh, 10)
    fresh.start().ctl("rotate-master-key")
    date = datetime.datetime.fromtimestamp(times[6] / 1000, datetime.UTC).isoformat()
    fresh.ctl("audit", "prune", by="alice", expect=1)
    fresh.ctl("audit", "prune", "--user", "alice", expect=2)
    fresh.ctl("audit", "prune", "--before", "2999-01-01", "--yes", expect=2)
    assert "--yes" in fresh.ctl("audit", "prune", "--before", date, expect=1).stderr
    assert fresh.json("audit", "prune", "--before", date, "--yes") == {"pruned": 6}
    assert logins(fresh) == times[6:] and fresh.json("audit")[-1]["user"] == "root"
    fresh.ctl("audit", "verify")
    fresh.ctl("audit", "prune", "--before", fresh.json("audit")[-1]["time"], "--yes")
    assert fresh.events() == ["audit_pruned"] * 2 and fresh.json("audit", "verify") == {"entries": 2}
    assert fresh.sql("SELECT name FROM anchor WHERE name LIKE 'audit key%'") == []


def test_pruning_survives_kill_9_at_any_write(fresh):
    times = with_history(fresh, 3, each_day=600)
    files = fresh.files()
    date = datetime.datetime.fromtimestamp(times[1200] / 1000, datetime.UTC).isoformat()
    for count in range(1, 1000, 41):
        fresh.put_back(files)
        with fresh.start().injecting(f"pwrite64:signal=KILL:when={count}"):
            has_finished = finish(fresh.begin("audit", "prune", "--before", date, "--yes")).returncode == 0
            fresh.kill()
        fresh.start().ctl("audit", "verify")
        left, cuts = logins(fresh), fresh.events("--type", "audit_pruned")
        assert len(left) >= 600 and left == times[-len(left) :] and len(cuts) == (left != times)
        fresh.stop()
        if has_finished:
            break
    assert has_finished and count > 1
