"""Passkeys over the real /dev/uhid, with the package's helper, unit and udev rule."""

import json
from pathlib import Path

import pytest
from cases import Cases
from daemon import PASSWORD
from desktops import STARTING, Console, Sway
from machine import eventually

AAGUID = "b10d5a1e-7f3c-4e29-9a61-0c8e5d2f4b73"
SERVER, EMAIL, WEB_PASSWORD = "http://localhost:8484", "ada@example.com", "Correct horse 7!"
PAGE_COLOUR = (96, 0, 96)
# Nothing of the browsers' own may cover the page.
POLICIES = {
    "/etc/chromium/policies/managed/test.json": {"PasswordManagerEnabled": False},
    "/etc/firefox/policies/policies.json": {
        "policies": {"OverrideFirstRunPage": "", "SkipTermsOfUse": True, "DisableTelemetry": True}
    },
}


class WithDevice(Cases):
    @pytest.fixture(autouse=True)
    def plugged_in(self, on_desktop):
        for passkey in self.daemon.call("ListPasskeys", proof={"password": PASSWORD})["passkeys"]:
            self.daemon.call("DeletePasskey", id=passkey["id"], proof={"password": PASSWORD})
        self.await_owners("alice")

    def devices(self):
        """The owner of each HID device, by path. The machine has no other than biod's."""
        listing = self.machine.sh("find /dev -maxdepth 1 -name 'hidraw*' -printf '%p %u\\n'", check=False)
        return dict(line.split() for line in listing.splitlines() if line.startswith("/dev"))

    def await_owners(self, *users):
        eventually(lambda: tuple(self.devices().values()) == users, f"devices of {users}")

    def touch_once(self):
        """A client that asks twice gets no second touch, and so fails."""
        self.daemon.await_listening()
        self.daemon.touch()

    def uses_at(self, site):
        return self.daemon.count("passkey_created", site), self.daemon.count("passkey_signed", site)

    def run_with_one_touch(self, command):
        self.screen.launch(command)
        self.touch_once()
        eventually(lambda: self.screen.status() is not None, f"{command} to end")
        assert self.screen.status() == 0


class TestSecurityKey(WithDevice):
    desktop = Console

    @pytest.fixture
    def bob(self, plugged_in):
        """Has a passcode, and a session on the second console."""
        self.machine.sh("id bob || { useradd -m bob && echo 314159 | biodctl passcode set --user bob; }")
        settings = "-p User=bob -p PAMName=login -p TTYPath=/dev/tty2 -p StandardInput=tty"
        self.machine.sh(f"systemd-run --unit bob {settings} sleep infinity")
        eventually(lambda: "bob" in self.machine.sh("loginctl list-sessions"), "bob's session")
        yield
        self.machine.sh("chvt 1; loginctl terminate-user bob; systemctl stop bob; systemctl reset-failed")

    def opens_for(self, user):
        (path,) = self.devices()
        return self.machine.call("run", f"runuser -u {user} -- sh -c ': <{path}'")[0] == 0

    def answers(self, user):
        (path,) = self.devices()
        return AAGUID.replace("-", "") in self.machine.sh(f"runuser -u {user} -- fido2-token -I {path}")

    def test_ssh_key_logs_in(self):
        self.machine.sh("rm -rf /home/alice/.ssh; systemctl start ssh")
        self.run_with_one_touch("ssh-keygen -t ed25519-sk -N '' -f /home/alice/.ssh/id_ed25519_sk")
        self.machine.sh("cd /home/alice/.ssh && cp -p id_ed25519_sk.pub authorized_keys")
        options = "-o StrictHostKeyChecking=accept-new -o PreferredAuthentications=publickey"
        self.run_with_one_touch(f"ssh {options} localhost touch .ssh/was-here")
        assert self.machine.read("/home/alice/.ssh/was-here") == ""
        assert self.uses_at("ssh:") == (1, 1)
        self.machine.sh("systemctl stop ssh")

    def test_only_the_active_user_opens_it(self, bob):
        assert self.answers("alice") and not self.opens_for("bob")
        self.machine.sh("chvt 2")
        self.await_owners("bob")
        assert self.answers("bob") and not self.opens_for("alice")
        self.machine.sh("chvt 1")
        self.await_owners("alice")
        assert self.answers("alice") and not self.opens_for("bob")

    def test_switch_of_user_unplugs_it_from_who_has_it_open(self, bob):
        (path,) = self.devices()
        self.screen.launch(f"cat {path}")
        eventually(lambda: path in self.machine.sh("ls -l /proc/*/fd", check=False), "cat to open it")
        self.machine.sh("chvt 2")
        eventually(lambda: self.screen.status() == 1, "cat's read to fail")

    def test_there_is_none_with_nobody_at_the_screen(self):
        self.machine.sh("chvt 3")
        self.await_owners()
        self.machine.sh("chvt 1")
        self.await_owners("alice")

    @pytest.mark.parametrize("action", ["restart", "kill -s KILL"], ids=["restart", "crash"])
    @pytest.mark.parametrize("unit", ["biod", "biod-uhid"])
    def test_it_comes_back(self, action, unit):
        def plugged():
            """The kernel numbers each device anew."""
            return self.machine.sh("ls /sys/bus/hid/devices")

        before = plugged()
        self.machine.sh(f"systemctl {action} {unit}.service")
        eventually(lambda: plugged() not in ("", before), "a new device")
        self.await_owners("alice")
        assert self.answers("alice")


class Browser(WithDevice):
    """A subclass has the `program`, which takes an address."""

    desktop = Sway

    @pytest.fixture
    def visit(self, plugged_in):
        for path, policy in POLICIES.items():
            self.machine.write(path, json.dumps(policy))

        def visit(address):
            self.machine.sh("rm -rf /tmp/profile; install -d -o alice /tmp/profile")
            self.screen.launch(f"{self.program} {address}")

        yield visit
        self.photograph("page")
        self.machine.sh(f"pkill -KILL -u alice -x {self.program.split()[0]}")
        eventually(self.screen.is_bare, "the browser to end")

    @pytest.fixture
    def site(self):
        """Yields a function that returns the last thing that the site has said."""
        self.machine.write("/srv/relying_party.py", Path(__file__).with_name("relying_party.py").read_text())
        output = "-p StandardOutput=truncate:/run/site -p StandardError=journal"
        self.machine.sh(f"rm -f /run/site; systemd-run --unit site {output} python3 /srv/relying_party.py")
        eventually(lambda: self.machine.read("/run/site"), "the site")
        yield lambda: self.machine.read("/run/site").splitlines()[-1]
        self.machine.sh("systemctl stop site")

    @pytest.fixture
    def dialog(self, plugged_in):
        """It takes the keyboard from the browser, which must go on all the same."""
        self.screen.launch("systemd-run --user --scope --unit dialog biodctl agent")
        yield
        self.machine.sh("systemctl --user -M alice@ stop dialog.scope")

    def has_dialog(self):
        """Reading the screen could take longer than a request lasts."""
        return "org.biod" in self.machine.sh(
            "swaymsg -s $(ls -t /run/user/*/sway-ipc.* | head -1) -t get_tree"
        )

    def await_page(self):
        eventually(lambda: self.machine.picture().getpixel((30, 500)) == PAGE_COLOUR, "the page", STARTING)
        self.machine.settle()

    def test_registers_and_signs_in_with_one_touch_each(self, site, dialog, visit):
        visit("http://localhost:8000")
        for key, outcome in ("r", "registered"), ("s", "signed in"):
            self.await_page()
            before = site()
            self.machine.press(key)
            eventually(self.has_dialog, "the dialog")
            self.touch_once()
            eventually(lambda before=before: site() != before, "the site's answer")
            assert site() == outcome
        assert self.uses_at("localhost") == (1, 1)


class TestChromium(Browser):
    program = (
        "chromium --user-data-dir=/tmp/profile --ozone-platform=wayland --no-first-run --disable-gpu"
        " --password-store=basic --disable-background-networking --disable-component-update"
        " --js-flags=--jitless --ipc-connection-timeout=400 --disable-hang-monitor"
    )

    @pytest.fixture
    def account_server(self):
        self.machine.sh(
            "systemctl stop biod-server; rm -rf /var/lib/biod-server/*; systemctl start biod-server"
        )
        account = json.dumps({"email": EMAIL, "name": "Ada", "password": WEB_PASSWORD}).encode()
        request = f"{SERVER}/v1/accounts", account, {"Content-Type": "application/json"}
        self.machine.write("/tmp/register.py", f"from urllib.request import *; urlopen(Request{request!r})")
        eventually(lambda: self.machine.call("run", "python3 /tmp/register.py")[0] == 0, "an account")
        yield
        self.machine.sh("systemctl stop biod-server")

    def choose(self, words):
        """Finds a button or link, and presses it."""
        self.machine.settle()
        self.machine.press("ctrl", "f")
        self.machine.settle()
        self.machine.type(words)
        self.machine.settle()
        self.machine.press("ctrl", "ret")

    def test_passkey_signs_in_to_the_account_server(self, account_server, visit):
        visit(f"{SERVER}/sign-in?next=/account/passkey")
        self.machine.see("Password", STARTING)
        self.machine.settle()
        self.machine.type(f"\t\t{EMAIL}\t{WEB_PASSWORD}\n")
        self.machine.see("to know it by")
        self.choose("create the passkey")
        self.touch_once()
        self.machine.see("Your passkey is ready")
        self.choose("sign out")
        self.machine.see("You have signed out")
        self.choose("sign in with a passkey")
        self.touch_once()
        self.machine.see("Your account")
        assert self.uses_at("localhost") == (1, 1)


class TestFirefox(Browser):
    program = "firefox-esr --profile /tmp/profile"
