"""The package's scripts with the real pam-auth-update: installing never makes a stack weaker."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import sandbox

PACKAGING = Path(os.environ.get("BIOD_PACKAGING", sandbox.PROJECT / "packaging"))
PLACES = "/etc/pam.d", "/var/lib", "/var/cache/debconf", "/usr/share/pam-configs"
SECOND_FACTOR = "Name: Key\nDefault: yes\nPriority: 258\nAuth-Type: Primary\nAuth:\n\trequired\tpam_u2f.so\n"


class Machine:
    """All that pam-auth-update and the scripts touch, under `root`. It starts with pam_unix alone."""

    def __init__(self, root):
        self.root, self.profiles = root, root / "usr/share/pam-configs"
        for place in *PLACES, "/var/lib/pam", "/var/lib/dpkg/info", "/bin":
            Path(f"{root}{place}").mkdir(parents=True)
        shutil.copy("/var/lib/dpkg/info/libpam-runtime.templates", root / "var/lib/dpkg/info")
        shutil.copy("/usr/share/pam-configs/unix", self.profiles)
        (root / "bin/biod-check-reader").symlink_to(PACKAGING / "check-reader")
        self.run("pam-auth-update --force --enable unix")

    def run(self, line):
        script = "".join(f"mount --bind {self.root}{place} {place}; " for place in PLACES)
        users = f"install -D {PACKAGING}/systemd/biod.sysusers /run/sysusers.d/biod.conf"
        command = ["unshare", "--mount", "sh", "-ec", f"{script} mount -t tmpfs none /run; {users}; {line}"]
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        environment["PATH"] = f"{self.root}/bin:{environment['PATH']}"
        return subprocess.check_output(command, env=environment, text=True, stdin=subprocess.DEVNULL)

    def script(self, name, action):
        path = PACKAGING / f"debian/biod.{name}"
        return self.run(f"sh {path} {action}") if path.exists() else ""

    def install(self, action="install"):
        self.script("preinst", action)
        for name in "biod", "biod-unlock":
            shutil.copy(PACKAGING / f"pam/{name}.profile", self.profiles / name)
        return self.script("postinst", "configure")

    def remove(self):
        self.script("prerm", "remove")
        for name in "biod", "biod-unlock":
            (self.profiles / name).unlink()

    @property
    def stack(self):
        return (self.root / "etc/pam.d/common-auth").read_text()


def age_of_this_process():
    return int(subprocess.check_output(["ps", "-o", "etimes=", str(os.getpid())]))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_with_no_fprintd_it_is_turned_on_and_removal_leaves_the_stack_as_it_was(machine):
    before = machine.stack
    assert "is on" in machine.install() and machine.stack.count("pam_biod.so") == 2
    machine.remove()
    assert machine.stack == before


@pytest.mark.parametrize("was_on", [False, True])
@pytest.mark.parametrize("is_one_run", [False, True])
def test_fprintds_on_or_off_is_kept(machine, was_on, is_one_run):
    shutil.copy(sandbox.UNPACKED / "usr/share/pam-configs/fprintd", machine.profiles)
    machine.run("pam-auth-update --enable fprintd" + "; pam-auth-update --disable fprintd" * (not was_on))
    machine.run("pam-auth-update --package --remove fprintd")  # Its prerm.
    (machine.profiles / "fprintd").unlink()
    if not is_one_run:
        os.utime(machine.root / "var/cache/debconf/config.dat", (0, time.time() - age_of_this_process() - 5))
    with open(machine.root / "var/lib/dpkg/lock-frontend", "w"):  # As apt does.
        said = machine.install()
    is_on = was_on and is_one_run
    assert ("pam_biod.so" in machine.stack, "--enable biod" in said) == (is_on, not is_on)


@pytest.mark.parametrize("is_on", [False, True])
def test_the_administrators_choice_outlasts_an_upgrade_and_a_removal(machine, is_on):
    machine.install()
    machine.run("true" if is_on else "pam-auth-update --disable biod biod-unlock")
    chosen = machine.stack
    machine.install("upgrade")
    assert machine.stack == chosen
    machine.remove()
    machine.install()
    assert machine.stack == chosen


def test_the_line_that_only_unlocks_is_not_taken_for_finger_login(machine):
    machine.install()
    machine.run("pam-auth-update --disable biod")
    machine.remove()
    assert "stays off" in machine.install() and "pam_biod.so" not in machine.stack


def test_a_stack_with_a_second_factor_is_not_changed(machine):
    (machine.profiles / "key").write_text(SECOND_FACTOR)
    machine.run("pam-auth-update --package")
    before = machine.stack
    assert "not the stock one" in machine.install()
    machine.run("pam-auth-update --package")  # As any other package may.
    assert machine.stack == before
    machine.run("pam-auth-update --enable biod")
    assert machine.stack.index("pam_u2f.so") < machine.stack.index("pam_biod.so")


def test_a_purge_keeps_the_store_and_says_how_to_destroy_it(machine):
    machine.install()
    store = machine.root / "var/lib/biod/biod.db"
    store.parent.mkdir(exist_ok=True)
    store.write_text("keys")
    machine.remove()
    assert "rm -r /var/lib/biod" in machine.script("postrm", "purge") and store.read_text() == "keys"
    store.unlink()
    assert machine.script("postrm", "purge") == "" and not store.parent.exists()


def test_a_purge_leaves_nothing_that_the_next_install_would_take_for_fprintd(machine):
    machine.install()
    (machine.root / "var/lib/fprint").mkdir()  # As the drivers' unit does.
    machine.remove()
    machine.script("postrm", "purge")
    assert "is on" in machine.install()


def test_a_reader_that_will_not_work_is_named_with_the_way_back_and_the_install_goes_on(hardware, machine):
    hardware.plug("06cb:009a")
    said = machine.install()
    assert "06cb:009a will NOT work" in said and "sudo apt install open-fprintd" in said
