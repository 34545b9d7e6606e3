"""Readers as they really behave: sleep, unplugging, heat, the lid, two at once, and shared chips."""

import pytest
from support import pam, sandbox
from support.clock import speed_up
from support.desktop import LOCK_SCREEN, MATCH, configure, finger_login, named_error
from support.usb import USBPort
from support.waiting import eventually

DEVICE = "/net/reactivated/Fprint/Device/0"
DATA_NOT_FOUND = 7


@pytest.fixture
def desktop(make_desktop):
    desktop = make_desktop(logind=True)
    desktop.logind.put_callers_in(desktop.logind.add_session("alice"))
    return desktop


@pytest.fixture
def seated(desktop, make_daemon):
    """A daemon on a desktop, with alice's finger "one" enrolled."""
    daemon = configure(desktop.attach(make_daemon("device")), LOCK_SCREEN).start()
    daemon.enroll()
    return daemon


@pytest.fixture
def on_usb(desktop, make_daemon, folder):
    """Starts a daemon with a recorded reader, in a port that is "fixed" or "removable"."""
    recording, ports = sandbox.SHARED / "readers/aes3500", []
    if not recording.exists():
        pytest.skip("needs the recordings in ../shared/readers")
    daemon = configure(desktop.attach(make_daemon()), LOCK_SCREEN)

    def start(kind="removable"):
        lines = (recording / "device").read_text().splitlines()
        lines = [f"A: removable={kind}" if line.startswith("A: removable=") else line for line in lines]
        (folder / "usb").write_text("\n".join(lines) + "\n")
        ports.append(USBPort(folder / "usb", recording / "capture.ioctl"))
        daemon.environment |= ports[0].environment
        daemon.environment |= {f"FP_DRIVERS_{name}": "aes3500" for name in ("WHITELIST", "ALLOWLIST")}
        daemon.start().ctl("enroll", "--user", "alice")
        return daemon, ports[0]

    yield start
    daemon.stop()
    for port in ports:
        port.close()


@pytest.fixture
def chip(desktop, make_daemon):
    """A reader that keeps its prints, with alice's finger "one" and another system's "windows"."""
    daemon = desktop.attach(make_daemon("device_storage")).start()
    client = desktop.claim()
    daemon.reader.send("INSERT windows")
    client.call("Release")
    daemon.enroll()
    return daemon


def test_sleep_waits_for_the_scan_to_stop_and_the_first_touch_after_waking_works(desktop, seated):
    assert desktop.logind.inhibitors() == [("sleep", "biod", "delay")]
    login = pam.Login(seated, pam.alone(seated), "gdm-fingerprint").expect("info", "finger")
    for _ in range(2):
        desktop.logind.suspend()
        assert not desktop.client().properties()["finger-needed"]
        desktop.logind.resume()
        login.expect("info", "finger")
    seated.reader.touch("one")
    assert login.result() == pam.SUCCESS


@pytest.mark.parametrize("starts_again", [False, True])
def test_a_lockers_claim_and_verification_outlast_sleep(desktop, seated, starts_again):
    """hyprlock calls VerifyStart on waking without having stopped; others just go on waiting."""
    locker = desktop.lock_screen()
    locker.listen()
    desktop.logind.suspend()
    desktop.logind.resume()
    if starts_again:
        locker.listen()
    eventually(lambda: locker.properties()["finger-needed"], "the reader to listen")
    seated.reader.touch("one")
    assert locker.next() == MATCH
    assert locker.manager("GetDevices") == [DEVICE]


def test_a_lock_screen_that_starts_as_the_machine_falls_asleep_listens_on_waking(desktop, seated):
    before = desktop.claim()
    desktop.logind.suspend()
    before.call("Release")
    locker = desktop.lock_screen()
    locker.call("VerifyStart", "any")
    desktop.logind.resume()
    assert locker.next() == ("VerifyFingerSelected", "right-index-finger")
    seated.reader.touch("one")
    assert locker.next() == MATCH


def test_unplugging_ends_a_login_at_once(biod):
    login = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info", "finger")
    biod.reader.send("UNPLUG")
    assert login.result() == pam.AUTHINFO_UNAVAIL
    assert (biod.status()["readers"], biod.status()["fingers"]) == ([], ["right-index-finger"])


def test_a_reader_that_comes_back_keeps_its_path_and_its_claim(desktop, on_usb):
    daemon, port = on_usb()
    client = desktop.claim()
    for _ in range(2):
        port.unplug()
        eventually(lambda: not daemon.status()["readers"], "the reader to go")
        port.plug()
        eventually(lambda: daemon.status()["readers"], "the reader to return")
        assert client.manager("GetDevices") == [DEVICE]
        client.listen()
        assert client.next() == MATCH
        client.call("VerifyStop")


@pytest.mark.parametrize("claims_first", [True, False])
def test_a_reader_replugged_by_waking_answers_a_request_made_before_it_is_back(desktop, on_usb, claims_first):
    daemon, port = on_usb()
    locker = desktop.lock_screen() if claims_first else None
    desktop.logind.suspend()
    port.unplug()
    eventually(lambda: not daemon.status()["readers"], "the reader to go")
    desktop.logind.resume()
    locker = locker or desktop.lock_screen()
    assert locker.manager("GetDevices") == [DEVICE]
    locker.call("VerifyStart", "any")
    port.plug()
    assert [locker.next(), locker.next()] == [("VerifyFingerSelected", "right-index-finger"), MATCH]


def test_a_reader_that_says_it_is_too_hot_is_rested_and_listens_again(biod):
    login = pam.Login(biod, pam.alone(biod, "mode=finger")).expect("info", "finger")
    biod.reader.send("ERROR 257")
    login.expect("info", "too hot").expect("info", "finger")
    biod.reader.touch("one")
    assert login.result() == pam.SUCCESS


def test_a_lock_screen_outlasts_libfprints_heat_model(desktop, seated):
    """The model stops a scan after three minutes, and needs longer than that to cool."""
    seated.stop()
    speed_up(seated, 100).start()
    locker = desktop.lock_screen()
    locker.listen()
    for listens in True, False, True:
        locker.wait_for_change({"finger-needed": listens})
    seated.reader.touch("one")
    assert locker.next() == MATCH


def test_a_looping_client_floods_neither_the_audit_log_nor_the_journal(desktop, seated):
    client = desktop.claim()
    for _ in range(30):
        client.listen()
        seated.reader.send("ERROR 257")
        assert client.next() == ("VerifyStatus", "verify-disconnected", True)
        client.call("VerifyStop")
        client.listen()
        client.call("VerifyStop")
        client.heard()
    assert seated.events("--user", "alice")[2:] == ["request_refused", "request_abandoned"]
    assert seated.log.read_text() == ""


def test_a_built_in_reader_is_skipped_while_the_lid_is_shut(desktop, seated):
    desktop.logind.set_lid(shut=True)
    login = pam.Login(seated, pam.alone(seated, "mode=finger"))
    assert (login.result(), login.lines) == (pam.AUTHINFO_UNAVAIL, [])
    with named_error("Internal", "shut lid"):
        desktop.claim().call("VerifyStart", "any")
    assert "shut lid" in seated.ctl("enroll", "left-thumb", "--user", "alice", expect=3).stderr
    desktop.logind.set_lid(shut=False)
    assert finger_login(seated) == pam.SUCCESS


def test_a_lock_screen_is_not_refused_when_waking_is_told_before_the_lid(desktop, seated):
    """Opening the lid causes both, and hyprlock never asks twice."""
    locker = desktop.lock_screen()
    desktop.logind.set_lid(shut=True)
    desktop.logind.suspend()
    desktop.logind.resume()
    desktop.logind.open_lid_after_one_look()
    assert locker.verify(seated.reader, "one") == "verify-match"


@pytest.mark.parametrize("port, result", [("removable", pam.SUCCESS), ("fixed", pam.AUTHINFO_UNAVAIL)])
def test_the_usb_port_tells_an_external_reader_from_a_built_in_one(desktop, on_usb, port, result):
    daemon, _ = on_usb(port)
    desktop.logind.set_lid(shut=True)
    assert pam.Login(daemon, pam.alone(daemon, "mode=finger")).result() == result


def enrol_on_each(daemon):
    """Gives alice the same finger on every reader. Returns the readers by driver."""
    readers = {reader.driver: reader for reader in daemon.readers}
    for found in daemon.status()["readers"]:
        daemon.readers = [readers[found["driver"]]]
        daemon.ctl("enroll", "--reader", str(found["number"]), "--user", "alice", touches=["one"] * 20)
    return readers


def test_a_reader_named_as_external_is_the_only_one_to_listen_under_the_lid(desktop, make_daemon):
    daemon = desktop.attach(make_daemon("device", "device_storage"))
    readers = enrol_on_each(configure(daemon, "external-readers = virtual_device_storage").start())
    desktop.logind.set_lid(shut=True)
    login = pam.Login(daemon, pam.alone(daemon, "mode=finger")).expect("info", "finger")
    assert not readers["virtual_device"].is_open()
    readers["virtual_device_storage"].touch("one")
    assert login.result() == pam.SUCCESS


def test_either_of_two_readers_answers_on_every_service(desktop, make_daemon):
    daemon = desktop.attach(make_daemon("device", "device_storage")).start()
    for reader in enrol_on_each(daemon).values():
        assert finger_login(daemon, reader) == pam.SUCCESS
        client = desktop.claim()
        assert client.verify(reader, "one") == "verify-match"
        client.call("Release")


def test_the_second_reader_goes_on_when_the_first_is_unplugged(make_daemon):
    daemon = make_daemon("device", "device_storage").start()
    first, second = enrol_on_each(daemon).values()
    login = pam.Login(daemon, pam.alone(daemon, "mode=finger")).expect("info", "finger")
    first.send("UNPLUG")
    second.touch("one")
    assert login.result() == pam.SUCCESS


def test_a_damaged_print_is_reported_and_harms_nobody_else(biod):
    biod.enroll("bob", finger="two")
    its_print = "user = 'alice' AND kind = 'credential' AND name <> 'lockout'"
    biod.sql(f"UPDATE sealed SET box = substr(box, 1, 9) WHERE {its_print}")
    assert pam.Login(biod, pam.alone(biod, "mode=finger")).result() == pam.AUTHINFO_UNAVAIL
    assert "biodctl delete right-index-finger" in biod.ctl("doctor", by="alice", expect=1).stdout
    assert finger_login(biod, touch="two", user="bob") == pam.SUCCESS
    biod.ctl("delete", "right-index-finger", "--user", "alice")
    biod.enroll()
    assert finger_login(biod) == pam.SUCCESS


def owners(daemon):
    return sorted(entry.get("user", "stale") for entry in daemon.json("chip", "list"))


def test_another_systems_print_stays_on_the_chip_through_every_change(chip):
    assert owners(chip) == ["alice", "stale"]
    chip.enroll(finger="two")
    assert owners(chip) == ["alice", "stale"]
    chip.ctl("delete", "right-index", "--user", "alice")
    assert owners(chip) == ["stale"]


@pytest.mark.parametrize(
    "error, advice, result",
    [(8, "chip is full", "enroll-data-full"), (9, "already on the", "enroll-duplicate")],
)
def test_a_chip_that_refuses_a_print_is_reported_and_nothing_is_deleted(desktop, chip, error, advice, result):
    enrolment = chip.begin("enroll", "left-thumb", "--user", "alice")
    chip.reader.touch("two")
    chip.reader.send(f"ERROR {error}")
    said = enrolment.communicate()[1]
    assert advice in said and "biodctl chip list" in said and enrolment.returncode != 0
    client = desktop.claim()
    client.call("EnrollStart", "left-thumb")
    chip.reader.touch("two")
    chip.reader.send(f"ERROR {error}")
    assert [client.next()[1], client.next()[1]] == ["enroll-stage-passed", result]
    assert owners(chip) == ["alice", "stale"]


def test_pruning_asks_first_and_spares_enrolled_prints(chip):
    enrolled = next(entry["id"] for entry in chip.json("chip", "list") if "user" in entry)
    assert "--yes" in chip.ctl("chip", "prune", expect=1).stderr
    assert "No stale print" in chip.ctl("chip", "prune", "--yes", enrolled, expect=1).stderr
    for words in ["list"], ["prune", "--yes"]:
        assert "Only root" in chip.ctl("chip", *words, by="alice", expect=1).stderr
    assert owners(chip) == ["alice", "stale"]
    assert chip.json("chip", "prune", "--yes") == {"deleted": 1}
    assert owners(chip) == ["alice"]
    assert finger_login(chip) == pam.SUCCESS


def clear(daemon):
    daemon.reader.wait_until_closed()
    clearing = daemon.begin("chip", "clear", "--yes")
    daemon.reader.send("CONT ")
    assert "holds no prints" in clearing.communicate()[0]


def test_a_chip_is_cleared_only_by_root_when_asked_and_when_nobody_is_enrolled_on_it(chip):
    assert "--yes" in chip.ctl("chip", "clear", expect=1).stderr
    assert "Only root" in chip.ctl("chip", "clear", "--yes", by="alice", expect=1).stderr
    assert "delete right-index-finger --user alice" in chip.ctl("chip", "clear", "--yes", expect=1).stderr
    assert owners(chip) == ["alice", "stale"]
    chip.ctl("delete", "right-index", "--user", "alice")
    clear(chip)
    assert owners(chip) == [] and chip.events()[-1] == "chip_pruned"


def test_a_chip_that_cannot_list_its_prints_can_be_cleared(make_daemon):
    daemon = make_daemon("device_storage_no_list").start()
    assert "chip clear" in daemon.ctl("chip", "list", expect=1).stderr
    clear(daemon)
    assert daemon.events() == ["chip_pruned"]


def test_a_lock_screen_that_asked_under_a_shut_lid_listens_once_it_opens(desktop, seated):
    desktop.logind.set_lid(shut=True)
    locker = desktop.lock_screen()
    for _ in range(2):
        locker.call("VerifyStart", "any")
        assert (locker.heard(), locker.properties()["finger-needed"]) == ([], False)
        locker.call("VerifyStop")
        locker.heard()
    locker.call("VerifyStart", "any")
    desktop.logind.set_lid(shut=False)
    assert locker.next() == ("VerifyFingerSelected", "right-index-finger")
    seated.reader.touch("one")
    assert locker.next() == MATCH


def test_a_print_that_the_chip_has_lost_is_not_a_wrong_finger(desktop, make_daemon):
    """Synaptics readers say so at once, untouched, and two logins would lock the user out."""
    daemon = desktop.attach(make_daemon("device_storage")).start()
    daemon.enroll()
    login = pam.Login(daemon, pam.alone(daemon, "mode=finger")).expect("info", "finger")
    daemon.reader.send(f"ERROR {DATA_NOT_FOUND}")
    assert login.result() == pam.AUTHINFO_UNAVAIL
    asking = daemon.begin("verify", "--with", "finger", by="alice")
    assert "finger" in asking.stderr.readline()
    daemon.reader.send(f"ERROR {DATA_NOT_FOUND}")
    assert "has lost your print" in asking.communicate()[1]
    client = desktop.claim()
    client.listen()
    daemon.reader.send(f"ERROR {DATA_NOT_FOUND}")
    assert client.next() == ("VerifyStatus", "verify-no-match", True)
    client.call("VerifyStop")
    assert "invalid_finger" not in daemon.events()
    # Nor does it stand in the way of another finger, which is first compared with the old ones.
    daemon.reader.send(f"ERROR {DATA_NOT_FOUND}")
    daemon.ctl("enroll", "left-thumb", "--user", "alice", touches=[None] + ["two"] * 6)
    assert finger_login(daemon, touch="two") == pam.SUCCESS
