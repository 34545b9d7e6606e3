"""The package under real systemd, logind, polkit and udev, with a virtual reader and an emulated TPM."""

import os
import re
from pathlib import Path

import server_booted
from console import (
    PROMPT,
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
from sandboxes import check_drivers_unit, check_sandboxes
from steps import ACCOUNT_PASSWORD, add_user, apt, eventually, expect, passed, password_works, sh


def plug(vendor, product):
    """Makes the kernel see a USB device that does nothing, and returns the owner and mode of its node."""
    gadget = "/sys/kernel/config/usb_gadget/reader"
    sh(f"""set -e; modprobe libcomposite; mkdir -p {gadget}/configs/c.1 {gadget}/functions/Loopback.0
        cd {gadget}; [ -z "$(cat UDC)" ] || echo >UDC; ln -sf functions/Loopback.0 configs/c.1/ || true
        echo 0x{vendor} >idVendor; echo 0x{product} >idProduct; echo dummy_udc.0 >UDC""")
    find = f"udevadm trigger -nv -s usb -a idProduct={product}"
    eventually(lambda: sh(find), lambda: "the USB device")
    node = sh(f"udevadm settle; udevadm info -rq name $({find})")
    return node, sh(f"stat -c '%U:%G %a' {node}")


def upgrade_from_fprintd():
    enrolment = os.popen("fprintd-enroll alice")
    touch("old", times=5)
    assert "enroll-completed" in enrolment.read()
    apt("install /srv/biod.deb")
    sh("dpkg --purge fprintd")
    eventually(Path("/var/lib/biod/fprintd-imported").exists, lambda: "the import")
    expect("right-index-finger", "fprintd-list alice")
    log_in("old")
    expect("seat0", "loginctl list-sessions")
    passed("a finger enrolled with fprintd logs in at the console after the upgrade")
    password_works("after upgrade from fprintd")


def use_as_alice():
    start("biodctl enroll left-thumb")
    give_password()
    touch("new", times=7)  # One to rule out a duplicate, five stages, and one to confirm.
    see("status=0")
    passed("an ordinary user enrols, with the password checked in the sandbox")

    assert sh("cat /sys/fs/cgroup/system.slice/biod.service/memory.swap.max").strip() == "0"
    passed("none of the daemon's memory can go to swap")

    await_security_key()
    passed("the virtual security key appears for the seated user, and answers")

    start("sudo -k true")
    see("Finger or password for alice:$")
    touch("new")
    see("status=0")
    start("sudo -k true")
    give_password()
    see("status=0")
    start("sudo -k true")
    see("Finger or password for alice:$")
    press("\x03")
    see(PROMPT + "$")
    passed("sudo takes the finger, the password, or Ctrl-C")

    for tries in (3, 2):
        start("biodctl verify --with finger")
        touch("stranger", times=tries)
        see("status=1")
    expect('"lockedOut":true', "biodctl status --json --user alice")
    start("sudo -k true")
    give_password()
    see("status=0")
    # The login does not wait for the daemon's own check of the password.
    eventually(lambda: '"lockedOut":false' in sh("biodctl status --json --user alice"), lambda: "the unlock")
    passed("five wrong fingers lock, and the password at sudo unlocks")

    start("cp /usr/bin/biodctl longer-than-fifteen-bytes; ./longer-than-fifteen-bytes verify")
    touch("new")
    see("status=0")
    expect("longer-than-fifteen-bytes", "biodctl audit --json")
    passed("a caller is named by its executable")

    start("biodctl doctor | grep -e ^FIX -e 'moves into'")
    see("moves into the TPM.*FIX fprintd's unencrypted prints of alice.*status=0")
    sh("cp -a /var/lib/fprint /root; biodctl remove-fprintd-prints --yes")
    assert not sh("find /var/lib/fprint -type f")
    start("biodctl doctor")
    see("status=0")
    sh("cp -a /root/fprint /var/lib")
    expect("biod", "systemd-inhibit --list")
    passed(
        "with fprintd's prints removed the doctor finds nothing wrong, and the daemon holds a sleep inhibitor"
    )

    assert sh("stat -c %s /var/lib/biod/master.key") == "32"
    for command in "backup", "restore --yes":
        sh(f"echo marble otter quince lantern | biodctl {command} /root/backup")
    # The steps that follow restart the daemon, and so unseal it.
    expect("sealed by the TPM", "head -n 1 /var/lib/biod/master.key")
    passed("the sandboxed daemon makes and restores a backup, and only then seals its key to the TPM")


def sign_in_at_server():
    # With its input piped, it makes no offers.
    account = f"echo '{ACCOUNT_PASSWORD}' | biodctl account"
    start(f"{account} register --server {server_booted.LOOPBACK} --email alice@example.com --name Alice")
    see("status=0")
    start("biodctl account device enable && biodctl account logout")
    see("status=0")
    start("biodctl account login </dev/null")
    touch("new")
    see("Signed in as Alice.*status=0")
    passed("an ordinary user registers at the server, and signs in with one touch")


def use_as_desktop():
    call = "busctl call net.reactivated.Fprint /net/reactivated/Fprint"
    sh("systemctl stop biod.service")
    start(f"{call}/Manager net.reactivated.Fprint.Manager GetDefaultDevice")
    see("status=0")
    device = re.search(r'"/net/reactivated/Fprint(\S+)"', screen())[1]
    listing = f"{call}{device} net.reactivated.Fprint.Device ListEnrolledFingers s ''"
    start(listing)
    see("left-thumb.*status=0")
    expect("Not Authorized", f"runuser -u alice -- {listing}")
    start("pkcheck -a net.reactivated.fprint.device.enroll -p $$")
    see("status=2")
    assert "retains" not in screen()
    passed("the bus starts the daemon; polkit admits the seated user only, and asks before enrolling")

    sh("cp /srv/gdm-fingerprint /etc/pam.d")
    greeter = os.popen("pamtester gdm-fingerprint alice authenticate acct_mgmt setcred")
    touch("new")
    greeter.read()
    assert greeter.close() is None
    passed("gdm's own stack, which names pam_fprintd.so, takes the finger")


def check_devices():
    # As a vendor's rules, or an older libfprint's, would.
    Path("/etc/udev/rules.d/60-open.rules").write_text(
        'SUBSYSTEM=="usb", ATTR{idVendor}=="08ff", GROUP="plugdev", MODE="0660", TAG+="uaccess"\n'
    )
    sh("udevadm control --reload; systemctl stop biod.service")
    assert plug("08ff", "0001")[1] == "biod-drivers:plugdev 660"
    expect("inactive", "systemctl is-active biod.service")
    node, access = plug("08ff", "2580")
    assert access == "biod-drivers:root 600", access
    assert sh("cat $(udevadm trigger -nv -s usb -a idProduct=2580)/power/persist") == "0"
    eventually(lambda: sh("systemctl is-active biod", check=False) == "active", lambda: "udev to start biod")
    await_daemon()
    expect("08ff:2580", "biodctl status --json")
    passed("a device with a supported id is closed to users, starts the daemon, and is found by it")

    check_sandboxes(node)
    sh("echo >/sys/kernel/config/usb_gadget/reader/UDC; systemctl daemon-reload; systemctl restart biod")
    await_daemon()


def delete_user():
    add_user("bob")
    sh("echo 739104 | biodctl passcode set --user bob")
    sh("mkdir -p /tmp/other/etc; cp /etc/passwd /etc/shadow /etc/group /etc/gshadow /tmp/other/etc")
    sh("userdel --prefix /tmp/other bob")
    expect('"passcode":true', "biodctl status --json --user bob")
    sh("systemctl stop biod.service; userdel -r bob")
    add_user("bob")
    expect('"passcode":false', "biodctl status --json --user bob")
    passed("userdel revokes a user's passcode, but not for a namesake in another tree")


def upgrade_remove_and_purge():
    sh("biodctl delete right-index --user alice")
    sh("dpkg -i /srv/biod.deb && systemctl start biod-import")
    await_daemon()
    assert "right-index" not in sh("fprintd-list alice")
    log_out()
    log_in("new")
    log_out()
    passed("an upgrade keeps finger login, and does not bring a deleted finger back")

    sh("dpkg --remove biod")
    assert not sh("pidof biod; ls /run/biod", check=False)
    password_works("after removal")
    sh("dpkg -i /srv/biod.deb")
    await_daemon()
    log_in("new")
    log_out()
    passed("fingers outlast removal")
    expect("rm -r /var/lib/biod", "dpkg --purge biod")
    assert Path("/var/lib/biod/master.key").exists() and sh("find /var/lib/fprint -type f")
    log_in()
    password_works("after purge")


run_steps(
    upgrade_from_fprintd,
    use_as_alice,
    server_booted.serve,
    sign_in_at_server,
    server_booted.operate,
    server_booted.change_settings,
    server_booted.upgrade_remove_and_purge,
    use_as_desktop,
    check_devices,
    check_drivers_unit,
    delete_user,
    upgrade_remove_and_purge,
)
