"""biod and its peers, each set up the same way: a virtual reader, a private bus with the real polkitd."""

import shutil
import subprocess
import time
from pathlib import Path

from support import pam, sandbox
from support.daemon import Daemon
from support.desktop import FPRINT, Desktop
from support.reader import VirtualReader, connect
from support.waiting import eventually
from timing import timed

PAM_FPRINTD = next(sandbox.UNPACKED.rglob("pam_fprintd.so"))


def prepare_polkit():
    """Gives this sandbox fprintd's actions, and polkitd its user."""
    subprocess.run(["useradd", "--system", "polkitd"], capture_output=True)
    share = Path("/run/share")
    shutil.copytree(sandbox.UNPACKED / "usr/share/polkit-1/actions", share / "polkit-1/actions")
    sandbox.run("mount", "-t", "overlay", "-o", f"lowerdir={share}:/usr/share", "overlay", "/usr/share")


def private_memory(pid):
    """In MB: the pages that are the process's own, and not copies of a file's. A forked child halves some."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(rollup[rollup.index("Pss_Anon:") + 1]) / 1000


def wake_ups(pid):
    statuses = Path(f"/proc/{pid}/task").glob("*/status")
    lines = [line for status in statuses for line in status.read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


class Contender:
    """A fingerprint daemon, with a finger of root's and of alice's enrolled through fprintd's API."""

    def __init__(self, state, logind=False):
        """Sockets go in /run, and the store on a disk, as on a real machine."""
        folder = Path("/run", state.name)
        folder.mkdir(mode=0o755)
        self.desktop = Desktop(folder, logind=logind, polkit=False)
        if logind:
            self.desktop.logind.put_callers_in(self.desktop.logind.add_session("alice"))
        self.reader = VirtualReader(folder)
        self.daemon = self.desktop.attach(Daemon(folder, [self.reader]))
        self.daemon.state = state
        self.environment = self.daemon.client_environment | self.daemon.environment
        polkitd = [sandbox.UNPACKED / "usr/lib/polkit-1/polkitd", "--no-debug"]
        self.polkitd = subprocess.Popen(polkitd, env=self.environment)
        eventually(lambda: self.desktop.connection.has_owner("org.freedesktop.PolicyKit1"), "polkitd")
        self.start()
        self.enroll("root", "alice")
        self.pam_fprintd = self.stack("theirs", PAM_FPRINTD)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.halt()
        self.polkitd.terminate()
        self.desktop.stop()

    def enroll(self, *users):
        client = self.desktop.client()
        for user in users:
            client.call("Claim", user)
            assert client.enroll(self.reader, "right-index-finger", "one")[-1] == "enroll-completed"
            client.call("Release")
        client.close()

    def stack(self, name, module):
        confdir = self.daemon.folder / name
        confdir.mkdir()
        (confdir / "sudo").write_text(f"auth required {module}\n")
        return confdir

    def host(self, confdir, user, *flags, touch=True, answer="\x01"):
        """The lines of one fresh PAM host, which times itself from pam_start to pam_end."""
        touching = ["--reader", self.reader.path, "--touch", "SCAN one"] if touch else []
        command = [sandbox.BIN / "pam-host", "--confdir", confdir, *touching, *flags, "sudo", user]
        done = subprocess.run(
            command, env=self.environment, input=answer + "\n", capture_output=True, text=True
        )
        return [line.split() for line in done.stdout.splitlines()]

    def login(self, confdir=None, *flags, user="alice", expect=pam.SUCCESS):
        """As in sudo and login, the host is root and the user is not."""
        _, result, microseconds = self.host(confdir or self.own_stack, user, *flags)[-1]
        assert int(result) == expect, result
        return int(microseconds) / 1000

    def pass_on(self):
        return self.login(user="bob", expect=pam.AUTHINFO_UNAVAIL)

    def start_and_login(self):
        self.halt()
        return timed(self.start) + self.login()

    def command(self, *words):
        start = time.perf_counter()
        done = subprocess.run(words, env=self.environment, stdout=subprocess.PIPE)
        elapsed = (time.perf_counter() - start) * 1000
        assert b"right-index-finger" in done.stdout
        return elapsed

    def fprintd_list(self):
        return self.command(sandbox.UNPACKED / "usr/bin/fprintd-list", "root")

    def settle(self):
        """Lets a daemon finish closing the reader, so that the next measurement is of one thing."""
        self.reader.wait_until_closed()

    def pids(self):
        """The daemon's, and its children's."""
        return [self.daemon.process.pid, *self.daemon.children()]

    def private_memory(self):
        return sum(map(private_memory, self.pids()))

    def wake_ups(self):
        return sum(map(wake_ups, self.pids()))

    def halt(self):
        self.daemon.process.terminate()
        self.daemon.process.wait()
        eventually(lambda: not self.desktop.connection.has_owner(FPRINT))


class Fprintd(Contender):
    @property
    def own_stack(self):
        return self.pam_fprintd

    def start(self):
        self.daemon.state.mkdir(exist_ok=True)
        self.daemon.process = subprocess.Popen(
            [sandbox.UNPACKED / "usr/libexec/fprintd", "--no-timeout"],
            env=self.environment | {"STATE_DIRECTORY": str(self.daemon.state)},
            stderr=subprocess.DEVNULL,
        )
        eventually(lambda: self.desktop.connection.has_owner(FPRINT), "fprintd", interval=0.0002)

    list_fingers = own_fprintd_list = Contender.fprintd_list
    login_as_in_sudo = Contender.login

    def wait_for_prompt(self):
        stack = self.stack("then-password", f"{PAM_FPRINTD}\nauth required pam_unix.so nodelay")
        lines = self.host(stack, "root", touch=False)
        return next(int(line[1]) for line in lines if line[0] == "prompt") / 1000


class Biod(Contender):
    def __init__(self, state, logind=False):
        super().__init__(state, logind)
        self.own_stack = self.stack("finger", pam.module(self.daemon, "mode=finger"))
        self.either = self.stack("either", pam.module(self.daemon))

    def start(self):
        self.daemon.launch()
        eventually(lambda: connect(self.daemon.runtime / "biod.sock"), "biod", interval=0.0002).close()

    def login_as_in_sudo(self):
        return self.login(self.either, "--touch-at-prompt")

    def list_fingers(self):
        return self.command(sandbox.BIN / "biodctl", "status")

    def own_fprintd_list(self):
        return self.command(sandbox.BIN / "fprintd-list", "root")

    def wait_for_prompt(self):
        return int(self.host(self.either, "root", touch=False)[0][1]) / 1000
