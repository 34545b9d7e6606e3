"""scripts/hardware-test, with a virtual or recorded reader and a test in place of the person."""

import os
import signal
import subprocess

import pytest
from support import sandbox
from support.reader import VirtualReader
from support.usb import USBPort


def follow(folder, environment, driver, obey, *checks):
    """Gives `obey` each instruction. Returns the exit status, and the report's verdict on each check."""
    report = folder / "report"
    environment = os.environ | environment | {f"FP_DRIVERS_{name}LIST": driver for name in ("WHITE", "ALLOW")}
    # A shell makes its background jobs ignore Ctrl-C, and the tests may be one.
    command = [
        "env",
        "--default-signal=INT",
        sandbox.PROJECT / "scripts/hardware-test",
        "--report",
        report,
        *checks,
    ]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as script:
        for line in script.stdout:
            print(line, end="")
            if line.startswith(">>"):
                obey(line, script)
    text = report.read_text()
    assert "a-recognisable-print" not in text and "271828" not in text
    lines = [line.replace(":", "").split() for line in text.splitlines() if line[:4] in ("ok  ", "FAIL")]
    return script.returncode, {words[1]: words[0] for words in lines}


def with_fingers(folder, kind, other, *checks):
    reader = VirtualReader(folder, kind)

    def obey(line, script):
        finger = "a-recognisable-print" if "TEST" in line else other
        reader.touch(finger) if finger else os.killpg(script.pid, signal.SIGINT)

    return follow(folder, reader.environment | {"G_MESSAGES_DEBUG": "all"}, reader.driver, obey, *checks)


def test_a_sound_reader_passes_every_check(folder):
    checks = "enrol login lockout statement cancel queue fprintd sleep crash remove".split()
    assert with_fingers(folder, "device", "stranger") == (0, dict.fromkeys(checks, "ok"))
    assert "driver virtual_device" in (folder / "report").read_text()


def test_a_reader_that_takes_any_finger_fails_and_the_rest_is_still_checked(folder):
    status, verdicts = with_fingers(folder, "device", "a-recognisable-print", "lockout", "queue", "cancel")
    assert status == 1
    assert verdicts == {"enrol": "ok", "lockout": "FAIL", "queue": "FAIL", "cancel": "ok", "remove": "ok"}


def test_the_test_finger_leaves_a_chip(folder):
    verdicts = {"enrol": "ok", "statement": "ok", "remove": "ok"}
    assert with_fingers(folder, "device_storage", "stranger", "statement") == (0, verdicts)


def test_the_test_finger_is_deleted_after_ctrl_c_too(folder):
    verdicts = {"enrol": "ok", "stopped": "FAIL", "remove": "ok"}
    assert with_fingers(folder, "device", None, "lockout") == (1, verdicts)


def test_no_reader_is_a_failure(folder):
    assert follow(folder, {}, "none", None) == (1, {"libfprint": "FAIL"})


def test_a_recorded_reader_is_replugged(folder):
    recording = sandbox.SHARED / "readers/aes3500"
    if not recording.exists():
        pytest.skip("needs the recordings in ../shared/readers")
    port = USBPort(recording / "device", recording / "capture.ioctl")

    def obey(line, _):
        {"Unplug": port.unplug, "Plug": port.plug, "Touch": lambda: None}[line.split()[1]]()

    try:
        result = follow(folder, port.environment, "aes3500", obey, "replug")
    finally:
        port.close()
    assert result == (0, {"enrol": "ok", "replug": "ok", "remove": "ok"})
