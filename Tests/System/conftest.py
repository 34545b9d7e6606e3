"""Fixtures that the system tests share: daemons, readers, desktops and users, in a private namespace."""

import fcntl
import shutil
import signal
import subprocess
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from support import sandbox
from support.daemon import Daemon
from support.desktop import Desktop
from support.hardware import Hardware
from support.home import HOME, empty_home
from support.reader import ImageReader, VirtualReader, connect
from support.screen import Screen
from support.ssh import keygen
from support.tpm import SoftwareTPM
from support.waiting import eventually


@pytest.fixture(scope="session", autouse=True)
def private_machine():
    sandbox.enter()
    # biodctl would ask at the terminal that the tests were started from.
    with suppress(OSError), open("/dev/tty") as terminal:
        fcntl.ioctl(terminal, termios.TIOCNOTTY)
    # A shell starts a background job with these ignored, which the programs under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGHUP, signal.SIGQUIT:
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def folder():
    """Short, for sockets' sake, and open to every test user."""
    path = Path(tempfile.mkdtemp(dir="/run"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def make_daemon(folder):
    """Makes a daemon, not yet started, with a virtual reader of each kind given."""
    made = []

    def make(*kinds):
        if "image" in kinds and not ImageReader.PICTURES.exists():
            pytest.skip("needs the fingerprint pictures in ../shared/readers")
        readers = [ImageReader(folder) if kind == "image" else VirtualReader(folder, kind) for kind in kinds]
        made.append(Daemon(folder, readers))
        return made[-1]

    yield make
    for daemon in made:
        daemon.stop()


@pytest.fixture
def make_other(folder):
    """Makes another machine's daemon, not yet started."""
    made = []

    def make(*kinds):
        (place := folder / f"other{len(made)}").mkdir()
        made.append(Daemon(place, [VirtualReader(place, kind) for kind in kinds]))
        return made[-1]

    yield make
    for daemon in made:
        daemon.stop()


@pytest.fixture
def fresh(make_daemon):
    """A running daemon on the plainest reader, with nobody enrolled."""
    return make_daemon("device").start()


@pytest.fixture
def biod(fresh):
    """The same, with alice's finger "one" enrolled."""
    fresh.enroll()
    return fresh


@pytest.fixture(params=["device", "device_storage", "image"])
def any_reader(request, make_daemon):
    """A running daemon on each kind of reader in turn."""
    return make_daemon(request.param).start()


@pytest.fixture
def make_desktop(folder):
    """Makes a private system bus, with polkit unless `polkit=False`, and with logind if `logind=True`."""
    made = []

    def make(**services):
        made.append(Desktop(folder, **services))
        return made[-1]

    yield make
    for desktop in made:
        desktop.stop()


@pytest.fixture
def desktop(make_desktop):
    """A private system bus with polkit alone."""
    return make_desktop()


@pytest.fixture
def screen(biod):
    """Alice's graphical session, on X11."""
    screen = Screen(biod)
    yield screen
    screen.stop()


@pytest.fixture
def home():
    """Alice's home folder, empty."""
    empty_home()
    yield HOME
    empty_home()


@pytest.fixture
def other_agent(folder):
    """OpenSSH's agent, with a key that exists nowhere else. Its public half is other.pub."""
    (folder / "agent").mkdir()
    shutil.chown(folder / "agent", "alice")
    path = folder / "agent/socket"
    with subprocess.Popen(
        [*sandbox.as_user("alice"), "ssh-agent", "-Da", path], stdout=subprocess.DEVNULL
    ) as agent:
        eventually(lambda: connect(path)).close()
        sandbox.run("env", f"SSH_AUTH_SOCK={path}", "ssh-add", "-q", keygen(folder / "other"))
        (folder / "other").unlink()
        yield path
        agent.terminate()


@pytest.fixture
def tpm(folder):
    tpm = SoftwareTPM(folder)
    yield tpm
    tpm.stop()


@pytest.fixture
def hardware(folder):
    hardware = Hardware(folder)
    yield hardware
    hardware.close()


@pytest.fixture
def password_service():
    path = Path("/etc/pam.d/biod")
    original = path.read_text()
    yield path
    path.write_text(original)


@pytest.fixture
def stacks(folder):
    """The folder of PAM's files, with only the service biod in it."""
    path = folder / "pam.d"
    path.mkdir()
    shutil.copy("/etc/pam.d/biod", path)
    places = [place for place in ("/etc/pam.d", "/usr/lib/pam.d") if Path(place).exists()]
    for place in places:
        sandbox.run("mount", "--bind", path, place)
    yield path
    for place in places:
        sandbox.run("umount", "--lazy", place)


@pytest.fixture
def set_uids():
    """Gives carol and dave these uids, or with None no account."""

    def set_uids(**uids):
        for name in uids:
            subprocess.run(["userdel", "--force", name], capture_output=True)
        for name, uid in uids.items():
            if uid:
                sandbox.run("useradd", "--password", "*", "--uid", str(uid), name)

    yield set_uids
    set_uids(carol=None, dave=None)
