"""What each of biod's units can reach, tried from inside it on the booted machine."""

import json
import re
from pathlib import Path

from console import await_daemon, log_in, log_out
from steps import eventually, expect, passed, sh

# Runs as a unit's own ExecStartPre, and so with its user, mounts, devices and filters.
PROBE = """
import json, os, socket, sys

def attempt(action):
    try:
        return action() or "yes"
    except OSError:
        return "no"

def connect(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)

def report(word):
    kind, _, path = word.partition(":")
    return attempt({
        "read": lambda: os.close(os.open(path, os.O_RDONLY)),
        "write": lambda: os.close(os.open(path, os.O_RDWR)),
        "make": lambda: os.mkdir(path) or os.rmdir(path),
        "move": lambda: os.rename(path, path + "-") or os.rename(path + "-", path),
        "connect": lambda: connect(path),
        "network": lambda: socket.socket(socket.AF_INET).close(),
    }[kind])

print("probed", json.dumps({word: report(word) for word in sys.argv[1:]}), file=sys.stderr)
"""
# The documented drop-in, for a driver that needs more rights.
MORE_RIGHTS = "CapabilityBoundingSet=CAP_DAC_OVERRIDE\nAmbientCapabilities=CAP_DAC_OVERRIDE\n"
THE_DAEMONS = [
    "read:/var/lib/biod/master.key",
    "read:/var/lib/biod/biod.db",
    "write:/dev/tpmrm0",
    "read:/dev/vda",
    "network:",
    *(f"connect:/run/biod/{name}.sock" for name in ("biod", "pam", "ssh-agent", "drivers")),
    "connect:/run/dbus/system_bus_socket",
]


def probe(unit, can, cannot, settings=""):
    Path("/srv/probe.py").write_text(PROBE)
    drop_in = Path(f"/etc/systemd/system/{unit}.service.d/probe.conf")
    drop_in.parent.mkdir(exist_ok=True)
    drop_in.write_text(
        f"[Service]\n{settings}ExecStartPre=python3 -S /srv/probe.py {' '.join(can + cannot)}\n"
    )
    cursor = sh("journalctl -n 0 --show-cursor").split("cursor: ")[-1]
    sh("systemctl daemon-reload; systemctl reset-failed; systemctl restart biod")

    def said():
        return re.search(r"probed (.*)", sh(f"journalctl -o cat --after-cursor '{cursor}' -u '{unit}*'"))

    eventually(said, lambda: f"the probe in {unit}")
    drop_in.unlink()
    assert json.loads(said()[1]) == dict.fromkeys(can, "yes") | dict.fromkeys(cannot, "no"), said()[1]


def check_sandboxes(reader):
    sh("mkdir -p /var/lib/fprint/vendor; install -m 600 /dev/null /var/lib/fprint/vendor/pairing")
    sh("install -m 600 /dev/null /var/lib/fprint/.calibration")
    prints = ["read:/var/lib/fprint/alice", "move:/var/lib/fprint/alice"]
    own_files = [f"write:/var/lib/fprint/{name}" for name in ("vendor/pairing", ".calibration")]
    own_files.append("make:/var/lib/fprint/new")
    others = ["write:/dev/bus/usb/001/001", "read:/etc/shadow"]
    probe(
        "biod-drivers@", [f"write:{reader}", *own_files], THE_DAEMONS + prints + others + ["write:/dev/uhid"]
    )
    passed(
        "the drivers open the reader and their own files, and no key, store, socket, print or other device"
    )
    probe("biod-drivers@", others[:1], THE_DAEMONS, MORE_RIGHTS)
    passed("with the drop-in for more rights they open any USB device, and still no key, store or socket")
    sh("rm -r /var/lib/fprint/vendor /var/lib/fprint/.calibration")

    probe("biod-uhid", [], THE_DAEMONS + others + [f"write:{reader}", "write:/dev/uhid"])
    for user in "biod-drivers", "biod-uhid":
        expect("Only root", f"runuser -u {user} -- biodctl audit verify")
    passed("biod-uhid reaches no key, store or other socket, and root's methods refuse both users")

    sh("chown nobody /dev/tpmrm0")
    probe("biod", THE_DAEMONS[:3], ["read:/dev/vda", "network:", f"write:{reader}", "write:/dev/uhid"])
    await_daemon()
    expect("sealed by the TPM", "biodctl status")
    libraries = Path(f"/proc/{sh('pgrep -x biod')}/maps").read_text()
    assert not re.search("libfprint|libg?usb|libpixman|libnss3|libcbor", libraries)
    passed("the daemon unseals its key, opens no reader or disk, and has loaded no driver's library")


def check_drivers_unit():
    def drivers():
        return sh("pgrep -x biod-drivers", check=False)

    log_out()
    for command in "systemctl kill -s KILL 'biod-drivers@*'", "systemctl stop 'biod-drivers@*'":
        before = drivers()
        sh(command)
        eventually(lambda before=before: drivers() not in ("", before), lambda: "new drivers")
        await_daemon()
        log_in("new")
        log_out()
    for name in "biod-drivers", "biod-uhid":
        assert sh(f"ps -o user:20= -C {name}") == name
    private = sh(
        "for pid in $(pgrep -x 'biod|biod-drivers|biod-uhid'); do grep Pss_Anon /proc/$pid/smaps_rollup; done"
    )
    kilobytes = [int(line.split()[1]) for line in private.splitlines()]
    assert len(kilobytes) == 3 and sum(kilobytes) < 8000, private
    passed(f"after logins the three processes hold {sum(kilobytes)} kB of their own")
    sh("systemctl stop biod.service")
    eventually(lambda: not drivers(), lambda: "the drivers to end with the daemon")
    assert not sh("systemctl list-units --failed --no-legend 'biod*'")
    await_daemon()
    log_in("new")
    passed("the drivers run as their own user, come back when killed or stopped, and end with the daemon")
