"""biodctl doctor names each cause with its remedy; and a wrong biod.conf costs nobody a login."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import pam, sandbox
from support.desktop import configure, finger_login

COMMON_AUTH = """
auth [success=2 default=ignore] pam_biod.so
auth [success=1 default=ignore] pam_unix.so
auth requisite pam_deny.so
auth required pam_permit.so
"""


@pytest.fixture
def machine(folder, hardware, stacks):
    """The PAM files and devices that the doctor sees. They start well, and empty."""
    (stacks / "other").write_text(COMMON_AUTH)
    return folder


def faults(daemon, expect=1):
    """Message and remedy of each, leaving out an fprintd that runs outside the test."""
    findings = daemon.json("doctor", by="alice", expect=expect)
    return [(f["message"], f["remedy"]) for f in findings if "remedy" in f and f["subject"] != "fprintd"]


def assert_fault(daemon, message, remedy):
    found = faults(daemon)
    assert any(message in fault[0] and remedy in fault[1] for fault in found), found


def test_a_working_machine_has_nothing_to_fix(machine, biod):
    process = biod.begin("doctor", by="alice")
    lines = process.communicate()[0].splitlines()
    if any("fprintd is running" in line for line in lines):
        pytest.skip("an fprintd runs on this machine")
    assert process.returncode == 0 and all(line.startswith("ok ") for line in lines)
    assert "ok   Enrolled: right-index-finger" in lines


def test_no_daemon(machine, make_daemon):
    [(message, _)] = faults(make_daemon(), expect=3)
    assert "does not answer" in message and "systemctl restart biod" in message


def test_no_reader_and_no_finger(machine, make_daemon):
    daemon = make_daemon().start()
    assert_fault(daemon, "No reader was found", "Plug one in")
    assert_fault(daemon, "alice has no finger enrolled", "biodctl enroll")


def test_an_unsupported_reader_is_named_by_its_usb_id_and_a_mouse_is_not(machine, hardware, make_daemon):
    hardware.plug("27c6:55b4", "Goodix FingerPrint Device")
    hardware.plug("046d:c077", "USB Optical Mouse")
    messages = [message for message, _ in faults(make_daemon().start())]
    assert messages == [
        "libfprint does not support the reader 27c6:55b4 Goodix FingerPrint Device",
        "alice has no finger enrolled",
    ]


def test_a_running_fprintd(machine, biod):
    with subprocess.Popen([shutil.copy("/bin/cat", machine / "fprintd")], stdin=subprocess.PIPE):
        output = biod.ctl("doctor", by="alice", expect=1).stdout
    assert "FIX  fprintd is running" in output and "systemctl mask --now fprintd" in output


def test_a_lockout(machine, biod):
    biod.lock_out()
    assert faults(biod) == [("alice is locked out after five wrong fingers", "Run: biodctl unlock")]


def test_a_shut_lid(machine, make_desktop, make_daemon):
    desktop = make_desktop(logind=True, polkit=False)
    desktop.logind.add_session("alice")
    daemon = desktop.attach(make_daemon("device")).start()
    daemon.enroll()
    desktop.logind.set_lid(shut=True)
    assert_fault(daemon, "is under the shut lid", "external-readers = virtual_device")


def takes_the_reader(daemon, service):
    """Whether that PAM service counts as a lock screen."""
    sudo = pam.Login(daemon, pam.alone(daemon, "mode=finger")).expect("info", "finger")
    other = pam.Login(daemon, pam.alone(daemon, "mode=finger"), service=service)
    took = "in a moment" not in other.next()[1]
    for login in sudo, other:
        login.process.kill()
        login.process.communicate()
    return took


def test_each_wrong_line_is_named_with_a_remedy_and_the_rest_still_counts(machine, make_daemon):
    text = b"[biod]\nlock-screen = a\njust words\n[other]\n\xff\xfe = 1\nlock-screens = mylock\n"
    daemon = configure(make_daemon("device"), text).start()
    daemon.enroll()
    problems = daemon.status()["problems"]
    remedies = {2: "use lock-screens", 3: "name = value", 4: "only section is [biod]", 5: "use lock-screens"}
    for problem, (line, remedy) in zip(problems, remedies.items(), strict=True):
        assert problem.startswith(f"{machine}/biod.conf:{line}: ") and remedy in problem
        assert problem in daemon.log.read_text()
    assert [message for message, _ in faults(daemon)] == problems
    assert takes_the_reader(daemon, "mylock")


@pytest.mark.parametrize(
    "text, counts",
    [
        ("\ufeff[biod]\r\n  Lock_Screens = 'other', \"MyLock\"  # mine\r\n", True),
        ("lock-screens=other;mylock\nlock-screens=third", True),
        ("; lock-screens = mylock\n# lock-screens = mylock\nlock-screens = other # mylock\n", False),
    ],
)
def test_settings_are_read_as_people_write_them(make_daemon, text, counts):
    daemon = configure(make_daemon("device"), text).start()
    daemon.enroll()
    assert daemon.status()["problems"] == []
    assert takes_the_reader(daemon, "mylock") == counts


def test_a_value_that_would_be_misread_is_named(make_daemon):
    remedies = {
        "lock-screens = mylock.": "mylock. is not a name",
        "lock-screens = /usr/bin/mylock": "no folder",
        "lock-screens = \u201cmylock\u201d": "no punctuation",
        "lock-screens = other ; not mylock": "Start a comment with #",
        "tpm = none please": "Give tpm a device",
    }
    daemon = configure(make_daemon("device"), "\n".join(remedies)).start()
    daemon.enroll()
    for problem, remedy in zip(daemon.status()["problems"], remedies.values(), strict=True):
        assert remedy in problem
    assert not takes_the_reader(daemon, "mylock")


def test_a_default_file_that_cannot_be_read_is_reported_and_costs_no_login(make_daemon):
    Path("/etc/biod.conf").mkdir()
    try:
        daemon = make_daemon("device").start()
    finally:
        Path("/etc/biod.conf").rmdir()
    daemon.enroll()
    assert "/etc/biod.conf" in daemon.status()["problems"][0]
    assert finger_login(daemon) == pam.SUCCESS


def test_a_named_file_that_is_missing_stops_the_daemon_from_starting(folder):
    command = [sandbox.BIN / "biod", "--state", folder / "s", "--runtime", folder / "r", "--config", "/nope"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "/nope" in result.stderr
