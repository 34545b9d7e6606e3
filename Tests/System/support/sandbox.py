"""A private mount namespace with its own /etc and /run, its own users, and the built programs."""

import ctypes
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("BIOD_BUILD", PROJECT / ".build/release"))
# Debian's fprintd, polkitd and sshd, which scripts/dependencies unpacks without installing them.
UNPACKED = PROJECT / ".build/unpacked"
# A newer age, and sops, from conda-forge.
CONDA = PROJECT / ".build/conda"
SHARED = PROJECT.parent / "shared"
# Inside the sandbox every user can reach the programs here, wherever the checkout is.
BIN = Path("/run/biod-test")
FPRINTD_PRINTS = Path("/var/lib/fprint")
PASSWORDS = {"alice": "correct horse", "bob": "battery staple", "root": "root secret"}
PROGRAMS = "biod biod-drivers biodctl biod-agent biod-helper biod-account biod-server pam_biod.so pam-host"
CLONE_NEWNS = 0x20000


def run(*command, **options):
    return subprocess.run(command, check=True, **options)


def usermod(*words):
    """It refuses a uid that has a process, so it must not see those of a test beside this one."""
    run("unshare", "--pid", "--fork", "--mount-proc", "usermod", *words)


def copy_programs(folder):
    folder.mkdir()
    for name in PROGRAMS.split():
        shutil.copy(BUILD / name, folder)
    for kind in "age-plugin", "docker-credential", "git-credential", "pinentry":
        (folder / f"{kind}-biod").symlink_to("biod-helper")
    # These come before the host's own on the PATH, if it has fprintd.
    for alias in "enroll", "verify", "list", "delete":
        (folder / f"fprintd-{alias}").symlink_to("biodctl")
    return folder


def undo_hosts_settings():
    """The host may have fprintd, a second factor or biod itself in its PAM stacks, and settings for git."""
    for kind, options in ("auth", "nullok"), ("password", "obscure yescrypt"):
        lines = (
            f"[success=1 default=ignore] pam_unix.so {options}",
            "requisite pam_deny.so",
            "required pam_permit.so",
        )
        Path(f"/etc/pam.d/common-{kind}").write_text("".join(f"{kind} {line}\n" for line in lines))
    for path in "/etc/biod.conf", "/etc/shadow-maint/userdel-post.d/biod", "/etc/gitconfig":
        Path(path).unlink(missing_ok=True)


def enter():
    """Moves this process, for good, to where PAM files, users and buses are not the machine's."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS) != 0:
        raise OSError(ctypes.get_errno(), "a private mount namespace needs root")
    run("mount", "--make-rprivate", "/")
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
    run("cp", "-a", "/etc", "/run/etc")
    run("mount", "--bind", "/run/etc", "/etc")
    for folder in "/var/log", "/var/mail", "/dev/shm":
        run("mount", "-t", "tmpfs", "tmpfs", folder)
    # `biodctl forget` removes prints from fprintd's folder, which must not be the machine's.
    if FPRINTD_PRINTS.exists():
        run("mount", "-t", "tmpfs", "tmpfs", FPRINTD_PRINTS)
    undo_hosts_settings()
    copy_programs(BIN)
    for user, password in PASSWORDS.items():
        if user not in [entry.pw_name for entry in pwd.getpwall()]:
            run("useradd", "--home-dir", f"/run/{user}", "--create-home", "--shell", "/bin/sh", user)
        run("chpasswd", "--crypt-method", "SHA512", input=f"{user}:{password}", text=True)
    Path("/etc/pam.d/biod").write_text("auth required pam_unix.so\naccount required pam_unix.so\n")
    # Under sudo these name the user's own folders, where root must leave nothing.
    for name in (
        "DBUS_SYSTEM_BUS_ADDRESS",
        "DISPLAY",
        "WAYLAND_DISPLAY",
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_STATE_HOME",
    ):
        os.environ.pop(name, None)
    # With one of these, biodctl asks root whom it means.
    for name in "SUDO_USER", "DOAS_USER", "PKEXEC_UID":
        os.environ.pop(name, None)
    os.environ["HOME"] = tempfile.mkdtemp(dir="/run")


@contextmanager
def acting_as(user):
    """A socket that connects meanwhile is that user's."""
    os.seteuid(pwd.getpwnam(user).pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)


def as_user(user):
    """The words to put before a command so that `user` runs it."""
    if user is None:
        return []
    return ["setpriv", "--reuid", user, "--regid", str(pwd.getpwnam(user).pw_gid), "--clear-groups"]
