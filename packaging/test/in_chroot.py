"""The package's life with no systemd running, and so with a PAM module whose daemon never answers."""

import re
from pathlib import Path

import pexpect
from steps import COMMON_AUTH, add_user, apt, expect, exposure, install_fprintd, passed, password_works, sh

COMPLETIONS = {
    "enr": "enroll",
    "passcode rem": "passcode remove",
    "recovery-key rest": "recovery-key restore",
    "key create k --for ss": "key create k --for ssh",
    "enroll left-th": "enroll left-thumb",
    "audit --sin": "audit --since",
    "key show --format p": "key show --format pem",
    "verify --with passw": "verify --with password",
    "status --user ali": "status --user alice",
    "import-fprintd /sr": "import-fprintd /srv",
    "account dev": "account device",
    "account device en": "account device enable",
    "account device enable --with fi": "account device enable --with finger",
    "account session list --se": "account session list --server",
    "account two-step req": "account two-step required",
}
SHELLS = {
    "bash --norc": "source /usr/share/bash-completion/completions/biodctl",
    "zsh -f": "autoload compinit; compinit -D",
    "fish": "set fish_autosuggestion_enabled 0",
}


def check_completions():
    """Presses Tab in each shell, then puts a printf before the line to see what it has become."""
    for command, setup in SHELLS.items():
        with pexpect.spawn(f"env TERM=xterm HOME=/root {command}", encoding="utf-8", timeout=20) as shell:
            shell.sendline(setup)
            for typed, whole in COMPLETIONS.items():
                shell.send(f"biodctl {typed}\t\x01printf '<%s>' \r")
                shell.expect("<biodctl>" + "".join(f"<{word}/?>" for word in whole.split()))
        passed(f"completion in {command.split()[0]}")


def check_nothing_is_left():
    assert COMMON_AUTH.read_text() == untouched
    left = sh("find /etc /usr /var/lib -name '*biod*' -o -name 'pam_fprintd*'")
    assert not left, left


add_user("alice")
untouched = COMMON_AUTH.read_text()
password_works("before")

apt("install /srv/biod.deb")
assert re.search(r"pam_biod.so\s.*pam_unix.so.*try_first_pass.*mode=unlock", COMMON_AUTH.read_text(), re.S)
expect("enabled", "systemctl --global is-enabled biod-agent.service")
assert not sh("systemd-analyze verify --man=no /lib/systemd/system/biod*")
password_works("after install")
ours = exposure("biod.service")
print("Exposure:", *(f"{unit} {exposure(unit)}" for unit in ("biod-drivers@.service", "biod-uhid.service")))
assert not sh("find /etc /usr -name 'biod-server*'")
expect("--server URL", "biodctl account --help")
expect("account device enable", "zcat /usr/share/man/man1/biodctl.1.gz")
check_completions()
expect("sudo biodctl retire bob", "useradd bob && userdel bob")
assert not sh("getent passwd bob", check=False)
passed("userdel works with no daemon, and says what is left to do")

apt("remove biod")
assert COMMON_AUTH.read_text() == untouched
assert not sh("useradd bob && userdel bob")
password_works("after removal")
apt("install /srv/biod.deb")
assert COMMON_AUTH.read_text().count("pam_biod.so") == 2
apt("purge biod")
check_nothing_is_left()
assert not sh("useradd bob && userdel bob")
password_works("after purge")

install_fprintd()
theirs = exposure("fprintd.service")
assert ours <= theirs
passed(f"sandbox exposure {ours}, against fprintd's {theirs}")
Path("/var/lib/fprint/alice").mkdir()
apt("install /srv/biod.deb")
apt("purge fprintd")
assert Path("/var/lib/fprint/alice").exists()
assert "pam_fprintd" not in COMMON_AUTH.read_text() and "pam_biod.so" in COMMON_AUTH.read_text()
password_works("after upgrade from fprintd")
apt("purge biod")
check_nothing_is_left()

install_fprintd()
sh("pam-auth-update --disable fprintd")
assert "stays off" in apt("install /srv/biod.deb") and COMMON_AUTH.read_text() == untouched
passed("finger login that was off with fprintd stays off")
apt("purge biod")
sh("rm -r /var/lib/fprint")

# The booted half starts from here. It has no network, and is spared reading apt's lists.
install_fprintd()
sh("rm -r /var/lib/apt/lists/*")
