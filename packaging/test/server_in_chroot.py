"""The server's package with no systemd running, on a machine that has no biod."""

import gzip
import re
from pathlib import Path

from steps import SERVER_SETTINGS, SERVER_STATE, apt, expect, exposure, passed, sh


def manual(page):
    return (
        gzip.decompress(Path(f"/usr/share/man/man{page[-1]}/{page}.gz").read_bytes())
        .decode()
        .replace(r"\-", "-")
    )


def check_documents():
    """The program lists a section's settings when it meets a wrong one."""
    for section in "server", "mail", "provider staff":
        Path("/run/wrong.conf").write_text(f"[{section}]\nunheard-of = 1\n")
        for name in sh("biod-server --config /run/wrong.conf", check=False).split("; use ")[1].split(", "):
            assert f"\n#{name} = " in SERVER_SETTINGS.read_text(), name
            assert re.search(rf"^\.TP\n.* {name}\b", manual("biod-server.conf.5"), re.M), name
    commands = re.findall(r"^  ([a-z][a-z -]*?)  +[A-Z]", sh("biod-server --help"), re.M)
    assert "account list" in commands
    for name in commands:
        assert re.search(rf"^\.TP\n.*{name}\b", manual("biod-server.8"), re.M), name
    passed("the sample settings and the man pages name every setting and command")


def check_settings_are_private():
    assert sh(f"stat -c '%U:%G %a' {SERVER_SETTINGS}") == "root:biod-server 640"


depends = sh("dpkg-deb --field /srv/biod-server.deb Depends Recommends")
assert not re.search("biod|fprint|pam|polkit", depends), depends
apt("install /srv/biod-server.deb")
check_settings_are_private()
expect("enabled", "systemctl is-enabled biod-server.service")
assert not sh("systemd-analyze verify --man=no /lib/systemd/system/biod-server.service")
passed(f"the server installs without biod, with sandbox exposure {exposure('biod-server.service')}")
check_documents()

sh(f"echo '#Edited' >>{SERVER_SETTINGS}")
apt("remove biod-server")
apt("install /srv/biod-server.deb")
assert SERVER_SETTINGS.read_text().endswith("#Edited\n")
check_settings_are_private()
SERVER_STATE.mkdir()
assert "are kept" not in apt("purge biod-server")
left = sh("find /etc /usr /var/lib -name '*biod*'; dpkg-statoverride --list '*biod*'", check=False)
assert not left, left
passed("its settings outlast removal, and purging a server that never ran leaves no file")
# So that the booted half sees a first installation.
sh("userdel biod-server")
