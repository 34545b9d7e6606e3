"""Coming from Debian's fprintd and going back to it, and the readers that worked with it."""

import pytest
from cases import Cases
from daemon import DROP_IN, DROP_IN_PATH
from desktops import Console
from hosts import Command
from machine import eventually

# The machine has no network, and is spared reading apt's lists.
APT = "DEBIAN_FRONTEND=noninteractive apt-get -y -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=-"
FPRINTD_DROP_IN = "/etc/systemd/system/fprintd.service.d/driver.conf"
LIBRARY = "/opt/driver/libfprint-2.so.2"
# Only the second libfprint knows this variable, and so only it has a reader.
SECOND_LIBRARY = DROP_IN.replace("FP_", "XX_") + "Environment=LD_LIBRARY_PATH=/opt/driver\n"
VENDORS_RULE = 'MODE="0660", GROUP="plugdev", ENV{LIBFPRINT_DRIVER}="Closed"'


class TestFprintd(Command, Cases):
    desktop, program = Console, "sudo -k"

    @pytest.fixture(autouse=True)
    def biod_afterwards(self, on_desktop):
        yield
        self.machine.sh(f"rm -rf {FPRINTD_DROP_IN} /opt/driver /var/lib/fprint/*")
        self.machine.write(DROP_IN_PATH, DROP_IN)
        self.install_biod()
        self.machine.sh("systemctl daemon-reload; systemctl restart biod")
        self.machine.sh("biodctl delete left-thumb --user alice", check=False)

    def install_biod(self):
        return self.machine.sh(f"{APT} install /srv/biod*.deb")

    def go_back(self):
        """The documented command, with the packages' files for their names."""
        self.machine.sh(f"{APT} install /srv/fprintd/*.deb && pam-auth-update --enable fprintd")

    def start_on_fprintd(self, drop_in):
        """Only fprintd's drop-in gives a reader, and only fprintd has the finger "old"."""
        self.go_back()
        self.machine.write(FPRINTD_DROP_IN, drop_in)
        self.machine.sh(f"rm -f {DROP_IN_PATH} /var/lib/biod/fprintd-imported; systemctl daemon-reload")
        self.daemon.touch_during("fprintd-enroll -f left-thumb alice", ["old"] * 5)
        self.pass_sudo_with_the_old_finger(served_by="fprintd")

    def move_to_biod(self):
        said = self.install_biod()
        assert "Finger login is on" in said and "should work with biod" in said
        assert "biodctl import-fprintd" not in said
        eventually(lambda: self.machine.read("/var/lib/biod/fprintd-imported") is not None, "the import")
        self.pass_sudo_with_the_old_finger(served_by="biod")

    def pass_sudo_with_the_old_finger(self, served_by):
        self.machine.sh("rm -f /tmp/status; printf '\\033c' >/dev/tty1")
        self.screen.send(f"{self.program} id -un; echo $? >/tmp/status")
        eventually(lambda: "finger" in self.machine.console().lower(), "the prompt")
        assert [name for name in ("biod", "fprintd") if self.machine.is_running(name)] == [served_by]
        self.daemon.touch("old")
        self.await_entry()

    def test_after_an_install_and_a_removal_fprintd_and_its_fingers_work_as_before(self):
        self.start_on_fprintd(DROP_IN)
        files = "sha256sum /etc/pam.d/common-* $(find /var/lib/fprint -type f)"
        before = self.machine.sh(files)
        self.move_to_biod()
        self.go_back()
        assert self.machine.sh(files) == before
        self.pass_sudo_with_the_old_finger(served_by="fprintd")
        self.daemon.touch_during("fprintd-enroll -f left-ring-finger alice", ["new"] * 5)
        assert "sudo biodctl import-fprintd" in self.install_biod()

    def test_a_second_libfprint_that_a_drop_in_loads_goes_on_driving_the_reader(self):
        renaming = "sed s/FP_VIRTUAL_DEVICE/XX_VIRTUAL_DEVICE/g /usr/lib/*/libfprint-2.so.2"
        self.machine.sh(f"mkdir -p /opt/driver && LC_ALL=C {renaming} >{LIBRARY}")
        self.start_on_fprintd(SECOND_LIBRARY)
        self.move_to_biod()
        drivers = f"/proc/{self.machine.sh('pgrep -x biod-drivers')}"
        assert LIBRARY in self.machine.read(f"{drivers}/maps")
        assert "STATE_DIRECTORY=/var/lib/fprint" in self.machine.read(f"{drivers}/environ").split("\0")
        as_drivers = (
            "nsenter -m -t $(pgrep -x biod-drivers) setpriv --reuid biod-drivers --regid biod-drivers"
        )
        self.machine.sh(f"{as_drivers} --clear-groups touch /var/lib/fprint/pairing")
        assert FPRINTD_DROP_IN in self.machine.sh("biodctl doctor --user alice", check=False)


class TestDevices(Cases):
    desktop = Console

    def test_the_sandbox_admits_a_chromebooks_reader_and_spi_devices(self):
        def opening(name, numbers):
            self.machine.sh(f"mknod /dev/{name} c {numbers}; systemctl restart biod")
            eventually(lambda: self.daemon.status()["readers"], "the drivers to start")
            group = self.machine.sh("cut -d : -f 3 /proc/$(pgrep -x biod-drivers)/cgroup")
            join = f'echo $$ >"/sys/fs/cgroup{group}/cgroup.procs"'
            return self.machine.sh(f"sh -c '{join}; : <>/dev/{name}'; rm /dev/{name}")

        # The numbers of /dev/uinput, and of an SPI device that is not there.
        assert "not permitted" in opening("other", "10 223")
        assert opening("cros_fp", "10 223") == ""
        assert "No such device" in opening("spidev0.0", "153 0")

    @pytest.mark.parametrize(
        "device, product, access",
        [
            ("usb-wacom-tablet", "0000", "biod-drivers:root 600"),
            ("usb-ccid", "4433", "biod-drivers:plugdev 660"),
        ],
        ids=["reader", "with_smart_card"],
    )
    def test_a_closed_drivers_reader_starts_the_daemon_and_is_closed_to_users(self, device, product, access):
        self.machine.write(
            "/run/udev/rules.d/60-closed.rules", f'ATTRS{{idProduct}}=="{product}", {VENDORS_RULE}\n'
        )
        self.machine.sh("udevadm verify /lib/udev/rules.d/72-biod.rules && udevadm control --reload")
        self.machine.sh("systemctl stop biod-uhid.service biod.service")
        self.machine.monitor("device_add", driver=device, id="closed")
        try:
            find = f"udevadm trigger -nv -s usb -a idProduct={product}"
            path = eventually(lambda: self.machine.sh(find), "the USB device")
            eventually(lambda: self.machine.is_running("biod"), "udev to start the daemon")
            assert self.machine.sh(f"stat -c '%U:%G %a' $(udevadm info -rq name {path})") == access
        finally:
            self.machine.monitor("device_del", id="closed")
            self.machine.sh("rm /run/udev/rules.d/60-closed.rules; udevadm control --reload")
