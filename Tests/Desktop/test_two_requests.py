"""A touch approves what the person is looking at, with a real sudo left open in a terminal."""

from cases import Cases
from desktops import GNOME, Sway
from hosts import Host, Locker
from machine import eventually


class BesideSudo(Cases):
    """`script` is sudo's terminal. Its keyboard is a pipe, and its screen a file."""

    def leave_sudo_open(self):
        self.machine.sh("rm -f /tmp/sudo.*; mkfifo -m 666 /tmp/sudo.keys")
        sudo = "script -qefc 'sudo -k touch /tmp/sudo.ran' /tmp/sudo.screen"
        self.screen.send(f"{sudo} 0<>/tmp/sudo.keys >/dev/null &")
        eventually(lambda: "Finger" in self.terminal(), "sudo's prompt")
        self.daemon.await_listening()

    def terminal(self):
        return self.machine.read("/tmp/sudo.screen") or ""

    def has_sudo_run(self):
        return self.machine.read("/tmp/sudo.ran") is not None

    def await_pause(self, cause):
        eventually(lambda: "Press Enter to listen again" in self.terminal(), "sudo to pause")
        assert cause in self.terminal(), self.terminal()

    def finish_sudo(self):
        eventually(lambda: not self.daemon.is_listening(), "the reader to be let go")
        assert not self.has_sudo_run()
        self.machine.sh("echo >/tmp/sudo.keys")
        self.await_cue("sudo")
        self.daemon.touch()
        eventually(self.has_sudo_run, "sudo to run")

    def await_cue(self, program):
        def listens():
            requests = self.daemon.call("ListRequests")["requests"]
            return any(
                program in r["program"] and r.get("reader", {}).get("event") == "touch" for r in requests
            )

        eventually(listens, f"the reader to listen for {program}")


class TestSudoBehindSwaylock(Locker, BesideSudo):
    desktop, program, needs_enter = Sway, "swaylock -c 000060", True

    def test_a_touch_at_the_lock_screen_does_not_run_it(self):
        self.leave_sudo_open()
        self.prompt()
        self.machine.type("\n")
        self.await_pause("")
        self.machine.settle()
        self.enter_by_finger()
        self.finish_sudo()


class TestSudoUnderGNOME(Host, BesideSudo):
    desktop = GNOME

    def has_let_in(self):
        return self.screen.status() == 0

    def test_a_touch_at_polkits_dialog_does_not_run_it(self):
        self.screen.launch("pkexec --disable-internal-agent true")
        self.machine.see("Authentication Required")
        self.machine.press("esc")
        eventually(lambda: self.screen.status() is not None, "the first dialog, which is slow, to close")
        self.leave_sudo_open()
        self.screen.launch("pkexec --disable-internal-agent true")
        self.await_pause("is asking too")
        self.await_cue("polkit")
        self.photograph("polkit")
        self.enter_by_finger()
        self.finish_sudo()

    def test_beside_biods_dialog_neither_listens_until_one_is_picked(self):
        self.machine.sh("biodctl key create work --for ssh --user alice", check=False)
        self.machine.sh("biodctl key show work --user alice >/tmp/work.pub")
        eventually(lambda: self.machine.is_running("biod-desktop"), "the dialog's process")
        self.machine.settle()
        self.leave_sudo_open()
        self.screen.launch(
            "env SSH_AUTH_SOCK=/run/biod/ssh-agent.sock ssh-keygen -Y sign -f /tmp/work.pub -n test -"
        )
        self.await_pause("ssh-keygen")
        self.machine.see("paused")
        self.photograph("paused")
        assert not self.daemon.is_listening()
        # The button stands just before the field, which has the focus once no key has come for a second.
        self.machine.settle()
        self.machine.press("shift", "tab")
        self.machine.press("spc")
        self.await_cue("ssh-keygen")
        self.daemon.touch()
        self.await_entry()
        self.finish_sudo()
