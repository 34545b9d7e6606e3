"""Passkeys over the real /dev/uhid, with the package's helper, unit and udev rule."""

import base64
import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from cases import Cases
from daemon import PASSWORD
from desktops import STARTING, Console, Sway
from hosts import Locker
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
        self.daemon.call("SetPasskeyDevice", enabled=True)
        self.await_owners("alice")

    @pytest.fixture
    def second_key(self, plugged_in):
        """Yields its path. It is root's, and udev lets the active user open it."""
        self.machine.write("/srv/second_key.py", Path(__file__).with_name("second_key.py").read_text())
        self.machine.sh(
            "systemd-run --unit second-key -p RuntimeDirectory=second-key python3 /srv/second_key.py"
        )
        eventually(lambda: len(self.devices()) == 2, "the second key")
        self.machine.sh("udevadm settle")
        yield next(path for path, owner in self.devices().items() if owner == "root")
        self.machine.sh("systemctl stop second-key", check=False)

    def await_blinking(self):
        eventually(
            lambda: self.machine.read("/run/second-key/blinking") is not None, "the second key to blink"
        )

    def touch_second_key(self):
        self.machine.write("/run/second-key/touched", "")

    def release_second_key(self):
        self.machine.sh("rm /run/second-key/touched")

    def devices(self):
        """The owner of each HID device, by path. The machine has none of its own."""
        listing = self.machine.sh("find /dev -maxdepth 1 -name 'hidraw*' -printf '%p %u\\n'", check=False)
        return dict(line.split() for line in listing.splitlines() if line.startswith("/dev"))

    def await_owners(self, *users):
        eventually(lambda: tuple(self.devices().values()) == users, f"devices of {users}")

    def touch_once(self):
        """A client that asks twice gets no second touch, and so fails."""
        self.daemon.await_listening()
        self.daemon.touch()

    def requests(self):
        return self.daemon.call("ListRequests")["requests"]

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
        self.machine.sh("biodctl passkey enable --user bob")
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

    def test_ssh_makes_a_resident_key(self):
        self.machine.sh("rm -f /tmp/key*")
        self.run_with_one_touch("ssh-keygen -t ed25519-sk -O resident -N '' -f /tmp/key")
        assert self.uses_at("ssh:") == (1, 0)

    def test_ssh_chooses_between_two_keys_and_signs_nothing_with_no_touch(self, second_key):
        self.machine.sh("rm -f /tmp/key* /tmp/text*; echo text >/tmp/text")
        self.screen.launch("ssh-keygen -t ed25519-sk -O no-touch-required -N '' -f /tmp/key")
        self.touch_once()
        eventually(
            lambda: any("ssh:" in request["action"] for request in self.requests()), "the registration"
        )
        self.touch_once()
        eventually(lambda: self.screen.status() == 0, "the key")
        assert self.daemon.count("passkey_created") == 1
        assert "not supported" in self.screen.output("ssh-keygen -Y sign -n file -f /tmp/key /tmp/text 2>&1")
        assert (self.screen.status(), self.machine.read("/tmp/text.sig")) == (255, None)

    def test_a_running_snap_is_told_of_it_when_it_is_turned_on(self):
        """The rule has the form, and the place in the order, of those that snapd writes."""
        rule = "/run/udev/rules.d/70-snap.firefox.rules"
        self.screen.output("biodctl passkey disable")
        self.await_owners()
        self.machine.write(rule, 'TAG=="snap_firefox_firefox", RUN+="/bin/touch /run/told-$env{ACTION}"\n')
        self.machine.sh("rm -f /run/told-add; udevadm control --reload")
        self.screen.output("biodctl passkey enable")
        self.await_owners("alice")
        self.machine.sh(f"udevadm settle; rm {rule}; rm /run/told-add")

    def test_a_daemon_that_hangs_keeps_no_client_waiting(self):
        (path,) = self.devices()
        self.machine.sh("systemctl kill --kill-whom=main -s STOP biod.service")
        try:
            assert self.machine.call("run", f"timeout 60 fido2-token -I {path}")[0] == 1
        finally:
            self.machine.sh("systemctl kill --kill-whom=main -s CONT biod.service")
        self.await_owners("alice")
        assert self.answers("alice")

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


class TestPamU2F(Locker, WithDevice):
    desktop, program = Sway, "swaylock -c 000060"

    @pytest.fixture
    def stack(self, second_key):
        """The second key is enrolled with pam_u2f, which comes before the password, and is being touched."""
        zeros = base64.b64encode(bytes(32)).decode()
        self.machine.write("/tmp/request", f"{zeros}\npam://test\nalice\n{zeros}\n")
        self.touch_second_key()
        made = self.machine.sh(f"fido2-cred -M -i /tmp/request {second_key} | fido2-cred -V")
        handle, _, *public_key, _ = made.splitlines()
        point = base64.b64encode(base64.b64decode("".join(public_key))[-64:]).decode()
        self.machine.write("/etc/u2f_keys", f"alice:{handle},{point},es256,+presence\n")
        original = self.machine.read("/etc/pam.d/swaylock")
        self.machine.write(
            "/etc/pam.d/swaylock", "auth sufficient pam_u2f.so authfile=/etc/u2f_keys\n" + original
        )
        yield
        self.machine.write("/etc/pam.d/swaylock", original)
        self.tell_logind("false")

    def tell_logind(self, is_locked):
        """As GNOME's and KDE's lock screens do, and swaylock does not."""
        session = "org.freedesktop.login1 /org/freedesktop/login1/session/auto org.freedesktop.login1.Session"
        self.screen.output(f"busctl call {session} SetLockedHint b {is_locked}")

    def test_the_other_key_unlocks_and_without_it_the_password(self, stack):
        self.tell_logind("true")
        assert self.machine.session()["LockedHint"]
        self.prompt()
        self.enter_by_typing("x")
        self.machine.sh("systemctl stop second-key")
        self.await_owners("alice")
        self.prompt()
        self.enter_by_typing(PASSWORD)


class Browser(WithDevice):
    """A subclass has the `program`, which takes an address, and says whether it `chooses_by_touch`."""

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
        """Yields a function that returns the lines that the site has said."""
        self.machine.write("/srv/relying_party.py", Path(__file__).with_name("relying_party.py").read_text())
        output = "-p StandardOutput=truncate:/run/site -p StandardError=journal"
        self.machine.sh(f"rm -f /run/site; systemd-run --unit site {output} python3 /srv/relying_party.py")
        eventually(lambda: self.machine.read("/run/site"), "the site")
        yield lambda: self.machine.read("/run/site").splitlines()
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

    @contextmanager
    def ceremony(self, site, key, outcome):
        self.await_page()
        before = site()
        self.machine.press(key)
        yield
        eventually(lambda: site() != before, "the site's answer")
        assert site() == [*before, outcome]

    def test_either_key_registers_and_signs_in_beside_the_other(self, second_key, site, visit):
        def use_second_key(key, outcome, is_biod_asking):
            with self.ceremony(site, key, outcome):
                self.await_blinking()
                if is_biod_asking:
                    (request,) = eventually(self.requests, "biod to ask")
                    self.daemon.call("Deny", id=request["id"])
                self.machine.settle(15)
                assert self.requests() == []
                self.touch_second_key()
            self.release_second_key()

        def use_biod(key, outcome):
            with self.ceremony(site, key, outcome):
                self.await_blinking()
                if self.chooses_by_touch:
                    self.touch_once()
                eventually(
                    lambda: any("localhost" in entry["action"] for entry in self.requests()), "biod to ask"
                )
                self.touch_once()

        visit("http://localhost:8000")
        use_second_key("r", "registered", is_biod_asking=True)
        for key in "ns":
            use_second_key(key, "signed in", is_biod_asking=self.chooses_by_touch)
        use_biod("r", "registered")
        use_biod("s", "signed in")
        use_second_key("s", "signed in", is_biod_asking=True)
        assert self.uses_at("localhost") == (1, 1)

    def test_registers_and_signs_in_with_one_touch_each(self, site, dialog, visit):
        visit("http://localhost:8000")
        for key, outcome in ("r", "registered"), ("s", "signed in"):
            with self.ceremony(site, key, outcome):
                eventually(self.has_dialog, "the dialog")
                self.touch_once()
        assert self.uses_at("localhost") == (1, 1)


class TestChromium(Browser):
    chooses_by_touch = False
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
    chooses_by_touch = True
    program = "firefox-esr --profile /tmp/profile"
