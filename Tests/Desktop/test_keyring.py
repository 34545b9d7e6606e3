"""`biodctl keyring set`, with the keyrings that the greeters' own PAM stacks open."""

import pytest
from cases import Cases
from daemon import PASSCODE, PASSWORD
from greeters import GDMGreeter, SDDMGreeter


class Keyring(Cases):
    """A subclass has the keyring's `file`, and `is_open`."""

    @pytest.fixture(autouse=True)
    def with_keyring(self, on_desktop):
        self.close()
        if self.machine.read(self.file) is None:
            self.prompt()
            assert self.opens_after(PASSWORD)
            assert self.machine.read(self.file)

    def close(self):
        """Ends all of alice's programs, as logind does by default ten seconds after she leaves."""
        self.machine.sh(
            "loginctl kill-user -s KILL alice; systemctl stop user-$(id -u alice).slice", check=False
        )

    def choose(self, opening):
        self.machine.sh(f"echo {PASSWORD} | biodctl keyring set {opening} --user alice")

    def opens_after(self, typed=None):
        if typed:
            self.answer(typed)
        else:
            self.ask_for_finger()
            self.daemon.touch()
        self.await_entry()
        is_open = self.is_open()
        self.photograph("session")
        self.leave()
        self.close()
        return is_open

    def test_off_leaves_it_locked(self):
        self.prompt()
        assert not self.opens_after()

    def test_finger_opens_it(self):
        self.choose("finger")
        self.prompt()
        assert self.opens_after()

    def test_passcode_opens_it_too(self):
        self.choose("finger")
        self.prompt()
        assert self.opens_after(PASSCODE)

    def test_password_is_all_that_a_first_login_takes(self):
        self.choose("password")
        openings = self.daemon.last_opening()
        self.prompt()
        if self.needs_enter:
            self.answer("")
            self.prompt_again()
        self.photograph("prompt")
        assert self.opens_after(PASSWORD)
        assert self.daemon.last_opening() == openings


class TestGNOMEKeyring(GDMGreeter, Keyring):
    file = "/home/alice/.local/share/keyrings/login.keyring"

    def is_open(self):
        login = "org.freedesktop.secrets /org/freedesktop/secrets/collection/login"
        locked = self.screen.output(
            f"busctl --user get-property {login} org.freedesktop.Secret.Collection Locked"
        )
        return {"b true": False, "b false": True}[locked]


class TestKWallet(SDDMGreeter, Keyring):
    file = "/home/alice/.local/share/kwalletd/kdewallet.kwl"

    def is_open(self):
        # Plasma runs this as it starts. It does nothing unless pam_kwallet5 had a password.
        self.screen.output("/usr/share/libpam-kwallet-common/pam_kwallet_init")
        self.machine.settle()
        wallets = "org.kde.kwalletd6 /modules/kwalletd6 org.kde.KWallet"
        is_open = self.screen.output(f"busctl --user --timeout=90 call {wallets} isOpen s kdewallet")
        return {"b true": True, "b false": False}[is_open]
