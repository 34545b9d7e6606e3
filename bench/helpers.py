"""biodctl run and the helpers, beside pass, plain age and git's libsecret helper. Each is a whole process."""

import os
import random
import subprocess
from contextlib import contextmanager

from support import sandbox
from support.reader import connect
from support.waiting import eventually
from timing import medians, report, timed

LIBSECRET_SOURCE = "/usr/share/doc/git/contrib/credential/libsecret/git-credential-libsecret.c"


class Shell:
    """Root's commands, with a home folder of their own."""

    def __init__(self, folder, daemon):
        self.folder, self.daemon = folder, daemon
        folder.mkdir(0o700)
        path = f"{sandbox.BIN}:{os.defpath}"
        self.environment = daemon.client_environment | {"HOME": str(folder), "PATH": path}

    def start(self, *words, **options):
        return subprocess.Popen(words, cwd=self.folder, env=self.environment, **options)

    def run(self, *words, input="", touch=False):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with self.start(*words, text=True, **pipes) as process:
            if touch:
                process.stdin.write(input)
                process.stdin.flush()
                self.daemon.reader.touch("one")
            output, errors = process.communicate("" if touch else input)
        assert process.returncode == 0, errors
        return output

    def timer(self, *words, input="", expecting=""):
        def once():
            assert expecting in self.run(*words, input=input)

        return lambda: timed(once)


def compare_run(shell, rounds):
    tokens = {f"V{index}": random.Random(index).randbytes(8 + index).hex() for index in range(50)}
    (shell.folder / ".env").write_text("".join(f"{name}={token}\n" for name, token in tokens.items()))
    lines = shell.run("biodctl", "secret", "import", ".env", "--reuse", "3600").splitlines()
    timers = []
    for count in 50, 1:
        (shell.folder / f"env{count}").write_text("\n".join(lines[:count]))
        words = ["biodctl", "run", "--env-file", f"env{count}", "printenv", f"V{count - 1}"]
        shell.run(*words, touch=count == 50)
        timers.append(shell.timer(*words, expecting=tokens[f"V{count - 1}"]))
    fifty, one = medians(rounds, *timers)
    report("run with 50 secrets, and with one", fifty, one, "ms", "within 2x", fifty / one <= 2)
    try:
        making = "--batch --passphrase word --pinentry-mode loopback"
        shell.run("gpg", *making.split(), "--quick-generate-key", "bench@example.com", "future-default")
        shell.run("pass", "init", "bench@example.com")
        for name, token in tokens.items():
            shell.run("pass", "insert", "--echo", name, input=token + "\n")
        shell.run("gpg", *making.split(), "--decrypt", ".password-store/V0.gpg")
        shows = [shell.timer("pass", "show", name, expecting=token) for name, token in tokens.items()]
        theirs, ours = medians(3, lambda: sum(show() for show in shows), timers[0])
    finally:
        shell.run("gpgconf", "--kill", "gpg-agent")
    report("50 calls of pass show, and run with 50", theirs, ours, "ms", "10x", theirs / ours >= 10)


def compare_age(shell, rounds):
    shell.run("age-keygen", "-o", "key")
    shell.run("biodctl", "key", "import", "age", "key", "--reuse", "3600")
    (shell.folder / "identity").write_text(
        shell.run("biodctl", "key", "show", "age", "--format", "age-identity")
    )
    times = []
    for size, count in (1000, rounds), (100_000_000, 7):
        shell.run("sh", "-c", f"head -c {size} /dev/urandom | age --encrypt -i key -o file")
        decrypting = ["age", "--decrypt", "-o", "/dev/null", "-i"]
        shell.run(*decrypting, "identity", "file", touch=not times)
        times.append(medians(count, *(shell.timer(*decrypting, key, "file") for key in ("identity", "key"))))
    (ours, plain), (large, plain_large) = times
    report("age, 1 kB: by the plugin, and by a key file", ours, plain, "ms", "10 ms more", ours - plain <= 10)
    report("The same for 100 MB", large, plain_large, "ms", "within 1.5x", large / plain_large <= 1.5)


@contextmanager
def open_keyring(shell):
    """GNOME's, unlocked, on a bus of its own."""
    address = f"unix:path={shell.folder}/bus"
    shell.environment |= {"DBUS_SESSION_BUS_ADDRESS": address, "XDG_RUNTIME_DIR": str(shell.folder)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with shell.start("dbus-daemon", "--session", "--address", address, **quiet) as bus:
        eventually(lambda: connect(shell.folder / "bus")).close()
        words = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        with shell.start(*words, stdin=subprocess.PIPE, **quiet) as keyring:
            try:
                keyring.stdin.write(b"word")
                keyring.stdin.close()
                shell.run("gdbus", "wait", "--session", "--timeout", "10", "org.freedesktop.secrets")
                yield
            finally:
                keyring.terminate()
                bus.terminate()


def compare_git(shell, rounds):
    building = f"cc -O2 -o libsecret {LIBSECRET_SOURCE} $(pkg-config --cflags --libs libsecret-1)"
    shell.run("sh", "-c", building)
    helpers, question = ["./libsecret", "git-credential-biod"], "protocol=https\nhost=example.org\n"
    with open_keyring(shell):
        for helper in helpers:
            shell.run(helper, "store", input=question + "username=a\npassword=token\n")
        shell.run("biodctl", "secret", "reuse", "git/https://example.org#a", "3600", touch=True)
        shell.run(helpers[1], "get", input=question + "\n", touch=True)
        theirs, ours = medians(
            rounds, *(shell.timer(h, "get", input=question, expecting="token") for h in helpers)
        )
    report("git's helper: libsecret's, and biod's", theirs, ours, "ms", "2x", theirs / ours >= 2)
