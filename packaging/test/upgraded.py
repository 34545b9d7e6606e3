"""An older version's packages are put to use as its documents say, and upgraded while alice is logged in."""

import base64
import json
from pathlib import Path

from console import (
    await_daemon,
    await_security_key,
    give_password,
    log_in,
    log_out,
    press,
    run_steps,
    screen,
    see,
    start,
    touch,
)
from server_booted import EMAIL, FORM, LOOPBACK, await_server, post, signs_in
from steps import ACCOUNT_PASSWORD, PASSWORD, SERVER_SETTINGS, add_user, apt, expect, passed, sh

FINGER_PROMPT = "Finger, passcode or password for alice:$"
PASSCODE = "271828"
HOME = Path("/home/alice")
# Edited, so that dpkg keeps them. Sessions must outlast an emulated processor's upgrade.
SETTINGS = {
    Path("/etc/biod.conf"): "[biod]\nlock-screens = waylock\nlogin-services = ly\ntpm = /dev/tpmrm0\n",
    SERVER_SETTINGS: "[server]\nname = Riverside Clinic\ntrusted-proxies = 127.0.0.1\nidle-seconds = 3600\n",
}
AUDITS = "biodctl audit", "biod-server audit"
grant = {}


def succeeds(command, finger=None, times=1):
    start(command)
    if finger:
        touch(finger, times)
    see(r"status=\d")
    assert "status=0" in screen(), screen()


def install_and_use_the_old():
    add_user("alice")
    apt("install /srv/old/*.deb")
    sh("mkdir /opt/old; cp /usr/bin/biodctl /usr/bin/biod-account /opt/old")
    for path, text in SETTINGS.items():
        path.write_text(text)
    sh("systemctl restart biod biod-server")
    await_daemon()
    await_server()
    log_in()
    # A second finger takes one more touch, to rule out a duplicate.
    for finger, times in ("right-index", 6), ("left-thumb", 7):
        succeeds(f"echo '{PASSWORD}' | biodctl enroll {finger}", finger, times)
    for command in (
        f"printf '%s\\n' '{PASSWORD}' {PASSCODE} | biodctl passcode set",
        "biodctl key create bank --policy finger && biodctl key show bank --format pem >bank.pem",
        "printf hunter2 | biodctl secret set mail --policy open",
        "printf 'by finger' | biodctl secret set vault --policy finger",
        "export SSH_AUTH_SOCK=/run/biod/ssh-agent.sock; biodctl key create github --for ssh --reuse 60",
        "git config --global user.name Alice && git config --global user.email alice@example.com",
        'git config --global user.signingkey "key::$(biodctl key show github)"',
        'echo "$(git config user.email) $(biodctl key show github)" >>~/.git-signers',
        "git config --global gpg.format ssh && git config --global gpg.ssh.allowedSignersFile ~/.git-signers",
        "git init -q",
        f"echo '{ACCOUNT_PASSWORD}' | biodctl account register --server {LOOPBACK} --email a@b.org --name Al",
        "biodctl account device enable",
    ):
        succeeds(command)
    sh("biodctl recovery-key save /root/biod.key")
    grant.update(post(f"{LOOPBACK}/v1/accounts", FORM | {"name": "Ada"}))
    check_everything(f"with {sh('biod --version')}")


def check_sudo():
    for finger, typed in ("right-index", None), ("left-thumb", None), (None, PASSCODE), (None, PASSWORD):
        start("sudo -k true")
        see(FINGER_PROMPT)
        touch(finger) if finger else press(typed + "\n")
        see("status=0")


def check_items(biodctl):
    succeeds(f"{biodctl} sign --key bank --audience https://bank.example -- nonce >statement", "left-thumb")
    signed, signature = (HOME / "statement").read_text().strip().rsplit(".", 1)
    Path("/run/signed").write_text(signed)
    Path("/run/sig").write_bytes(base64.urlsafe_b64decode(signature + "=="))
    sh("openssl pkeyutl -verify -pubin -inkey ~alice/bank.pem -rawin -in /run/signed -sigfile /run/sig")
    succeeds(f"({biodctl} secret get mail && {biodctl} secret get vault) >secrets", "right-index")
    assert (HOME / "secrets").read_text() == "hunter2by finger"


def check_account(biodctl):
    succeeds(f"{biodctl} account whoami </dev/null | grep a@b.org")
    succeeds(f'curl -f -H "Authorization: Bearer $({biodctl} account token)" {LOOPBACK}/v1/session')
    succeeds(f"{biodctl} account logout && {biodctl} account login </dev/null", "right-index")


def check_tokens():
    expect(EMAIL, f"curl -sS --oauth2-bearer {grant['accessToken']} {LOOPBACK}/v1/session")
    renewed = post(f"{LOOPBACK}/v1/session/refresh", {"refreshToken": grant["refreshToken"]})
    expect(EMAIL, f"curl -sS --oauth2-bearer {renewed['accessToken']} {LOOPBACK}/v1/session")
    grant.update(renewed)
    assert signs_in()


def check_everything(when):
    check_sudo()
    passed(f"sudo takes each finger, the passcode and the password {when}")
    succeeds("git commit -qS --allow-empty -m Signed && git verify-commit HEAD", "right-index")
    check_items("biodctl")
    expect("sealed by the TPM", "head -n 1 /var/lib/biod/master.key")
    passed(f"git signs by ssh, and a key and the secrets open under the TPM's master key {when}")
    await_server()
    check_account("biodctl")
    check_tokens()
    for audit in AUDITS:
        sh(f"{audit} verify")
    passed(f"sessions, refresh tokens and the device sign in, and both audit logs verify {when}")


def upgrade():
    before = {audit: json.loads(sh(f"{audit} --json")) for audit in AUDITS}
    sh("biod-server backup /var/backups/accounts")
    print(apt("-o Dpkg::Options::=--force-confold install /srv/biod.deb /srv/biod-server.deb"))
    for unit in "biod", "biod-server":
        sh(f"cmp /usr/sbin/{unit} /proc/$(systemctl show --value --property MainPID {unit})/exe")
    check_everything(f"after the upgrade to {sh('biod --version')}")
    for audit, entries in before.items():
        after = json.loads(sh(f"{audit} --json"))
        assert len(after) > len(entries) > 0
        assert all(old.items() <= new.items() for old, new in zip(entries, after, strict=False)), (
            entries,
            after,
        )
    passed("no audit entry is lost or changed")
    await_security_key()
    passed("the virtual security key appears, with no reboot")


def use_old_clients():
    """They stand for apps that were built with the old libraries."""
    check_items("/opt/old/biodctl")
    check_account("/opt/old/biodctl")
    passed("the old clients work with the new daemon and server")


def restart():
    sh("systemctl restart biod.socket biod biod-server")
    log_out()
    log_in("right-index", FINGER_PROMPT)
    succeeds("export SSH_AUTH_SOCK=/run/biod/ssh-agent.sock")
    check_everything("after a restart")
    assert not sh("systemctl list-units --failed --no-legend 'biod*'")


def recover():
    sh("tpm2_clear && systemctl restart biod")
    start("sudo -k true")
    give_password()
    see("status=0")
    expect("recovery-key restore", "biodctl status")
    sh("biodctl recovery-key restore /root/biod.key")
    check_items("biodctl")
    passed("once the TPM is cleared, the old recovery key opens the store")
    sh("biodctl rotate-master-key && biodctl recovery-key save /root/new.key && biodctl audit verify")
    sh("echo marble otter quince lantern | biodctl backup /root/backup")
    succeeds("biodctl doctor")
    passed("the key rotates, and the doctor finds nothing wrong")


def in_turn():
    """Each builds on the last, so the first failure ends them."""
    for step in install_and_use_the_old, upgrade, use_old_clients, restart, recover:
        step()


run_steps(in_turn)
