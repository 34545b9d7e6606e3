"""The options of the desktop tests, the machine that they share, and the evidence that each leaves."""

from pathlib import Path

import pytest
from daemon import PASSWORD, Daemon
from desktops import configure
from machine import Machine

pytest.register_assert_rewrite("cases", "hosts")


def pytest_addoption(parser):
    parser.addoption("--machine", type=Path, help="the folder that make-root filled")
    parser.addoption("--package", type=Path, action="append", default=[], help="a .deb to install")
    parser.addoption("--keep", action="store_true", help="leave the machine paused, for the next run to use")


@pytest.fixture(scope="session")
def machine(pytestconfig):
    machine = Machine(pytestconfig.getoption("machine").resolve())
    try:
        daemon = Daemon(machine)
        for package in pytestconfig.getoption("package"):
            daemon.install(package)
        daemon.start()
        daemon.add_user()
        configure(machine)
        yield machine
    finally:
        machine.monitor("stop" if pytestconfig.getoption("keep") else "quit")


@pytest.fixture
def daemon(machine):
    daemon = Daemon(machine)
    daemon.start()
    machine.move_lid(shut=False)
    daemon.call("Unlock", proof={"password": PASSWORD})
    daemon.call("SetKeyring", opening="off")
    daemon.pass_over_events()
    return daemon


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    item.has_passed = (yield).get_result().passed


@pytest.fixture
def evidence(request, machine):
    """Saves the test's journal, and yields a function that saves the screen. A failure ends the desktop."""
    stem = machine.folder / "results" / f"{request.cls.__name__[4:]}-{request.node.name[5:]}"
    stem.parent.mkdir(exist_ok=True)
    for old in stem.parent.glob(f"{stem.name}.*"):
        old.unlink()
    start = machine.sh("date +%s")

    def photograph(name):
        machine.settle(2)
        machine.picture().save(f"{stem}.{name}.png")

    yield photograph
    if not request.node.has_passed:
        machine.picture().save(f"{stem}.failed.png")
    Path(f"{stem}.log").write_text(machine.sh(f"journalctl --since @{start} --no-hostname -o short-precise"))
    if not request.node.has_passed:
        request.cls.desktop(machine).recover()
