"""Alice's desktop, with the real polkitd, its helper and graphical agents. Only logind is a stand-in."""

import os
import pwd
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import pam, sandbox
from support.daemon import Daemon
from support.desktop import Desktop
from support.reader import VirtualReader
from support.screen import Screen
from support.waiting import eventually, has_ended

POLKIT = Path("/usr/lib/polkit-1")
HELPER_SOCKET = Path("/run/polkit/agent-helper.socket")
SYSTEM_BUS = Path("/run/dbus/system_bus_socket")  # KeePassXC and the helper look nowhere else.
AGENTS = {
    "KDE": "lib/*/libexec/polkit-kde-authentication-agent-1",
    "MATE": "libexec/polkit-mate-authentication-agent-1",
}


@pytest.fixture(scope="session", autouse=True)
def private_machine():
    """polkitd reads sessions from logind's files, and not from the bus."""
    sandbox.enter()
    uid = pwd.getpwnam("alice").pw_uid
    for name, text in {
        "systemd/sessions/1": f"UID={uid}\nUSER=alice\nACTIVE=1\nSTATE=active\nREMOTE=0\nSEAT=seat0\n",
        f"systemd/users/{uid}": "STATE=active\nDISPLAY=1\n",
        "cgroup": f"0::/user.slice/user-{uid}.slice/session-1.scope\n",
    }.items():
        Path("/run", name).parent.mkdir(parents=True, exist_ok=True)
        Path("/run", name).write_text(text)
    for folder in "/run/systemd/seats", HELPER_SOCKET.parent, SYSTEM_BUS.parent:
        Path(folder).mkdir()
    sandbox.run("mount", "-t", "cgroup2", "-o", "ro", "cgroup2", "/sys/fs/cgroup")


class Session(Screen):
    """Its home folder is `folder`."""

    def __init__(self, daemon):
        super().__init__(daemon)
        del self.environment["G_DEBUG"]
        self.environment |= {
            "PATH": f"{daemon.programs}:/usr/bin",
            "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
            "QT_QUICK_BACKEND": "software",
            "TMPDIR": str(self.folder),
            "XDG_SESSION_ID": "c0",
        }

    def start_in_session(self, *command):
        """polkitd takes a process's session from /proc/PID/cgroup. Covering that changes no real cgroup."""
        joining = ["sh", "-c", 'mount --bind /run/cgroup /proc/$$/cgroup && exec "$@"', "sh"]
        words = [*joining, *sandbox.as_user("alice"), *command]
        self.processes.append(subprocess.Popen(words, env=self.environment, cwd="/"))

    def start_agent(self, name):
        self.start_in_session(next(Path("/usr").glob(AGENTS[name])))
        log = self.daemon.folder / "polkitd.log"
        eventually(lambda: "Registered Authentication Agent" in log.read_text(), "the agent")

    def keepassxc_pids(self):
        """The tests have a PID namespace of their own."""
        return [
            int(pid)
            for pid in subprocess.run(["pgrep", "-x", "keepassxc"], stdout=subprocess.PIPE).stdout.split()
        ]

    def quit_keepassxc(self, how=signal.SIGTERM):
        for pid in self.keepassxc_pids():
            os.kill(pid, how)
            assert has_ended(pid)


@pytest.fixture
def session():
    """With her finger "one" enrolled, and biod in common-auth, which Debian's polkit-1 includes."""
    folder = Path(tempfile.mkdtemp(dir="/run"))
    folder.chmod(0o755)
    with ExitStack() as stack:

        def serve(*command, **options):
            stack.callback(stack.enter_context(subprocess.Popen(command, **options)).terminate)

        desktop = Desktop(folder, logind=True, polkit=False)
        stack.callback(desktop.stop)
        desktop.logind.put_callers_in(desktop.logind.add_session("alice"))
        SYSTEM_BUS.symlink_to(folder / "bus")
        stack.callback(SYSTEM_BUS.unlink)

        log = stack.enter_context((folder / "polkitd.log").open("w"))
        serve(POLKIT / "polkitd", "--log-level=debug", stdout=log, stderr=log)
        eventually(lambda: desktop.connection.has_owner("org.freedesktop.PolicyKit1"), "polkitd")
        helper = POLKIT / "polkit-agent-helper-1", "--socket-activated"
        serve("systemd-socket-activate", "--accept", "--inetd", "--listen", HELPER_SOCKET, *helper)
        stack.callback(HELPER_SOCKET.unlink)
        eventually(HELPER_SOCKET.exists, "the helper's socket")
        HELPER_SOCKET.chmod(0o666)

        biod = desktop.attach(Daemon(folder, [VirtualReader(folder)])).start()
        stack.callback(biod.stop)
        biod.enroll()
        Path("/etc/pam.d/common-auth").write_text(pam.above_unix(biod))

        session = Session(biod)
        stack.callback(session.stop)
        stack.callback(session.quit_keepassxc, signal.SIGKILL)
        yield session
