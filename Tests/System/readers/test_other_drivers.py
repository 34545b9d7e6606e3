"""Readers that need more than the system's libfprint: the check, what is taken over, and the doctor."""

import subprocess
from pathlib import Path

import pytest
from support import sandbox
from support.usb import USBPort
from support.waiting import eventually

CHECK = sandbox.PROJECT / "packaging/check-reader"
DROP_INS = "/etc/systemd/system/fprintd.service.d"
LIBRARY = "Environment=LD_LIBRARY_PATH=/opt/driver"
CLOSED_DRIVER = "/usr/lib/x86_64-linux-gnu/libfprint-2/tod-1/libfprint-2-tod-1-broadcom.so"
WAY_BACK = "sudo apt install fprintd libpam-fprintd && sudo pam-auth-update --enable fprintd"
SPI_READER = """P: /devices/spi0/spi-ELAN7001:00/spidev/spidev0.0
N: spidev0.0
E: DEVNAME=/dev/spidev0.0
E: SUBSYSTEM=spidev
"""
TOUCHPAD = """P: /devices/i2c0/0018:04F3:3057.0001/hidraw/hidraw0
N: hidraw0
E: DEVNAME=/dev/hidraw0
E: SUBSYSTEM=hidraw

P: /devices/i2c0/0018:04F3:3057.0001
E: HID_ID=0018:000004F3:00003057
E: SUBSYSTEM=hid
"""


def check(*words, expect=0, by=None):
    command = [*sandbox.as_user(by), "sh", "-s", "--", *words]
    result = subprocess.run(command, input=CHECK.read_text(), capture_output=True, text=True)
    assert result.returncode == expect, result
    return result.stdout


def taken():
    return check("--drop-in").splitlines()[1:]


def test_a_machine_with_nothing_special_passes_and_gets_no_drop_in(hardware):
    hardware.plug("27c6:6594")
    assert "should work" in check(by="alice") and check("--drop-in") == ""


def test_a_drivers_library_environment_and_state_are_taken_over(hardware):
    settings = [LIBRARY, "StateDirectory=pairing", "DeviceAllow=/dev/focal_moh_spi rw"]
    needless = ["TimeoutStartSec=300", "ExecStart=", "ExecStart=/usr/libexec/fprintd --no-timeout"]
    hardware.write(f"{DROP_INS}/driver.conf", "\n".join(["[Service]", *needless, *settings]))
    assert taken() == settings
    assert "should work" in check() and f"{DROP_INS}/driver.conf" in check()


@pytest.mark.parametrize(
    "names, kept", [("fprint", []), ('a "fprint" fprint/b', ["StateDirectory=a fprint/b"])]
)
def test_the_folder_of_fprintds_prints_is_not_given_to_the_drivers(hardware, names, kept):
    hardware.write(f"{DROP_INS}/driver.conf", f"[Service]\nStateDirectory={names}\n")
    assert taken() == kept and "should work" in check()


def test_drop_ins_are_read_as_systemd_reads_them(hardware):
    packaged = "/usr/lib/systemd/system/fprintd.service.d"
    hardware.write(f"{DROP_INS}/1.conf", "[Service]\nEnvironment=CLEARED=1")
    hardware.write(f"{packaged}/2.conf", "[Service]\nEnvironment=\nEnvironment=PACKAGED=1\n")
    hardware.write(f"{packaged}/3 3.conf", "[Service]\nEnvironment=REPLACED=1\n")
    hardware.write(
        f"{DROP_INS}/3 3.conf", "[Service]\r\n  Environment = A=1\\\r\n# Why\r\nB=2\r\n;User=x\r\n"
    )
    hardware.write(f"{packaged}/4.conf", "[Service]\nEnvironment=MASKED=1\n")
    Path(f"{DROP_INS}/4.conf").symlink_to("/dev/null")
    hardware.write(f"{DROP_INS}/5.conf.old", "[Service]\nEnvironment=OLD=1\n")
    assert taken() == ["Environment=PACKAGED=1", "Environment=A=1 B=2"]


def test_a_whole_copy_of_fprintds_unit_counts_by_what_was_added(hardware):
    unit = next(sandbox.UNPACKED.rglob("fprintd.service")).read_text()
    hardware.write("/etc/systemd/system/fprintd.service", f"{unit}\n{LIBRARY}\n")
    assert LIBRARY in taken() and "should work" in check()


def test_what_a_vendor_added_to_the_packaged_unit_is_named(hardware):
    unit = next(sandbox.UNPACKED.rglob("fprintd.service")).read_text()
    hardware.write("/usr/lib/systemd/system/fprintd.service", unit)
    assert "should work" in check()
    hardware.write("/usr/lib/systemd/system/fprintd.service", f"{unit}DeviceAllow=/dev/focal_moh_spi rw\n")
    assert "does not take over:\n    DeviceAllow=/dev/focal_moh_spi rw\n  If" in check(expect=1)


def test_a_path_that_has_gone_cannot_keep_the_daemon_from_starting(hardware):
    lines = ["EnvironmentFile=/a b", 'ReadWritePaths=/a -/b "/c /d" /e', "BindReadOnlyPaths=/a:/b"]
    hardware.write(f"{DROP_INS}/driver.conf", "\n".join(["[Service]", *lines]))
    assert taken() == [
        "EnvironmentFile=-/a b",
        'ReadWritePaths=-/a -/b "-/c /d" -/e',
        "BindReadOnlyPaths=-/a:/b",
    ]


@pytest.mark.parametrize(
    "line",
    ["ExecStart=/opt/driver/fprintd", "ExecStartPre=/opt/reset", "MemoryDenyWriteExecute=no", "DeviceAllow="],
)
def test_commands_and_a_looser_sandbox_are_named_with_the_way_back_and_not_taken_over(hardware, line):
    hardware.write(f"{DROP_INS}/driver.conf", f"[Service]\n{LIBRARY}\n{line}\n")
    said = check(expect=1)
    assert f"does not take over:\n    {line}\n" in said and WAY_BACK in said
    assert taken() == [LIBRARY]


def test_a_drop_in_that_cannot_be_read_does_not_pass(hardware):
    hardware.write(f"{DROP_INS}/driver.conf", "[Service]\n")
    Path(f"{DROP_INS}/driver.conf").chmod(0o600)
    assert "driver.conf could not be read" in check(expect=1, by="alice")


def test_open_fprintd_does_not_pass(hardware):
    hardware.write("/usr/lib/open-fprintd/open-fprintd")
    assert "sudo apt install open-fprintd" in check(expect=1)


def test_a_validity_reader_passes_only_with_a_driver_for_libfprint(hardware):
    hardware.plug("138a:0097")
    assert "138a:0097 will NOT work" in check(expect=1)
    hardware.write(
        "/etc/udev/rules.d/60-vfs.rules", 'ATTRS{idProduct}=="0097", ENV{LIBFPRINT_DRIVER}="vfs"\n'
    )
    assert "should work" in check()


def findings(daemon):
    """What the doctor says of readers and drivers: each message, with its remedy or None."""
    said = daemon.json("doctor", by="alice", expect=1)
    return {f["message"]: f.get("remedy") for f in said if f["subject"] in ("reader", "driver")}


@pytest.mark.parametrize("usb_id", ["06cb:009a", "138a:0090", "138a:0097", "138a:009d"])
def test_the_doctor_and_the_check_name_the_readers_of_python_validity(hardware, make_daemon, usb_id):
    hardware.plug(usb_id)
    [(message, remedy)] = findings(make_daemon().start()).items()
    assert usb_id in message and "python-validity" in remedy
    assert "python3-validity" in check(expect=1)


def test_the_doctor_names_a_reader_that_udev_has_not_given_to_the_drivers(hardware, make_daemon):
    sandbox.run("systemd-sysusers", sandbox.PROJECT / "packaging/systemd/biod.sysusers")
    hardware.plug("1234:5678", "Fingerprint reader")
    hardware.write("/sys/bus/usb/devices/1-1234.5678/uevent", "MAJOR=189\nDEVNAME=bus/usb/001/002\n")
    hardware.write("/dev/bus/usb/001/002")
    daemon = make_daemon().start()
    [(message, remedy)] = findings(daemon).items()
    assert "may not open the reader 1234:5678" in message and "udev rule" in remedy
    sandbox.run("chown", "biod-drivers", "/dev/bus/usb/001/002")
    assert "does not support" in "".join(findings(daemon))


@pytest.mark.parametrize("has_reader", [False, True])
@pytest.mark.parametrize(
    "path, name, remedy",
    [
        (f"{DROP_INS}/driver.conf", f"{DROP_INS}/driver.conf", "biod-check-reader"),
        (CLOSED_DRIVER, "closed driver libfprint-2-tod-1-broadcom.so", "TOD"),
        ("/dev/cros_fp", "/dev/cros_fp", "crfpmoc"),
        ("/sys/bus/spi/devices/spi-ELAN7001:00/modalias", "SPI reader spi-ELAN7001", "modprobe spidev"),
        ("/sys/bus/spi/devices/spi-GXFP5187:00/spidev", "SPI reader spi-GXFP5187", "another libfprint"),
    ],
)
def test_the_doctor_names_each_kind_with_a_remedy_if_no_reader_works(
    hardware, make_daemon, path, name, remedy, has_reader
):
    hardware.write(path)
    said = findings(make_daemon(*["device"] * has_reader).start())
    [given] = [said[message] for message in said if name in message]
    assert given is None if has_reader else remedy in given


@pytest.mark.parametrize("first, last", [(TOUCHPAD, SPI_READER), (SPI_READER, TOUCHPAD)], ids=["spi", "hid"])
def test_an_spi_reader_is_found_whichever_of_its_devices_comes_late(make_daemon, folder, first, last):
    (folder / "first").write_text(first)
    port, daemon = USBPort(folder / "first"), make_daemon()
    try:
        daemon.environment |= port.environment
        daemon.environment |= {"FP_DRIVERS_WHITELIST": "elanspi", "FP_DRIVERS_ALLOWLIST": "elanspi"}
        assert daemon.start().status()["readers"] == []
        (folder / "last").write_text(last)
        port.add(folder / "last")
        [reader] = eventually(lambda: daemon.status()["readers"], "the reader to be found")
        assert (reader["driver"], daemon.status()["problems"]) == ("elanspi", [])
        daemon.stop()
    finally:
        port.close()
