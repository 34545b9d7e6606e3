"""Brings up every page and state of both windows. Each tour yields a name and the window that shows it."""

import subprocess

from . import sandbox, ssh
from .ctap import Key, Site
from .daemon import finish
from .screen import until
from .waiting import eventually

PASSWORD = sandbox.PASSWORDS["alice"]


class Tour:
    def __init__(self, daemon, screen, language):
        self.daemon, self.screen, self.say = daemon, screen, language
        screen.environment |= language.environment

    def sheet(self, opener, button, title):
        opener.press(self.say(button))
        return self.screen.window(self.say(title))

    def glance(self, window, button, title):
        form = self.sheet(window, button, title)
        yield title, form
        form.press(self.say("Cancel"))
        self.screen.wait_until_closed(self.say(title))

    def first_run(self):
        """It needs a user with nothing enrolled, and leaves her the finger "one" and a passcode."""
        daemon, screen, say = self.daemon, self.screen, self.say
        screen.start(sandbox.BIN / "biod-desktop")
        self.window = window = screen.window(say("Fingers and Keys"))
        window.shows(say("Log In With Your Finger"))
        yield "welcome", window
        form = self.sheet(window, "Set Up…", "Add a Finger")
        yield "enrolling", form
        form.fill({say("Password"): PASSWORD}).press(say("Enrol"))
        for done in range(1, 6):
            daemon.reader.touch("one")
            form.find(say("Fingerprint, {0} % enrolled", done * 100 // 6), "image")
            if done == 3:
                yield "half enrolled", form
        daemon.reader.touch("one")
        form = screen.window(say("Try Your Finger"))
        form.shows(say("Swipe your right index finger on the fingerprint reader"))
        yield "trying", form
        daemon.reader.touch("one")
        form = screen.window(say("Set a Passcode"))
        yield "passcode", form
        form.fill({say("New passcode"): "271828", say("Repeat it"): "271828"}).press(say("Set Passcode"))
        window.shows(say("Step {0} of {1}", 4, 4))
        screen.wait_until_closed(say("Set a Passcode"))
        yield "offers", window
        window.go_back(say("Done"))

    def fill_store(self):
        daemon = self.daemon
        self.public = ssh.make_key(daemon, "--reuse", "300")
        daemon.ctl("key", "create", "backups", "--for", "age", by="alice")
        for name in "aws/deploy", "git/token":
            daemon.ctl("secret", "set", name, by="alice", input="x")
        daemon.ctl("secret", "get", "git/token", by="alice", touches=["stranger", "one"])
        key = Key(daemon)
        Site(key).register("alice@example.org")
        key.device.close()

    def pages(self):
        daemon, screen, say, window = self.daemon, self.screen, self.say, self.window
        window.shows(say("Right index finger"))
        yield "login", window
        yield from self.glance(window, "Choose…", "What Opens Your Keyring?")
        yield from self.glance(window, "Remove Passcode", "Remove Passcode?")
        window.open_tab(say("Keys")).shows("git/token")
        yield "keys", window
        yield from self.glance(window, "Create…", "Create a Key")
        yield from self.glance(window, "Add a Secret", "Add a Secret")
        window.open_row("github").shows(say("No certificates"))
        yield "key", window
        yield from self.glance(window, "Use…", "Use Key")
        yield from self.glance(window, "Edit…", "Edit Key")
        yield from self.glance(window, "Delete Key…", "Delete Key?")
        window.go_back(say("Back"))
        window.open_tab(say("Passkeys")).shows(say("Confirm that it is you"))
        yield "passkeys hidden", window
        daemon.reader.touch("one")
        window.shows("alice@example.org")
        yield "passkeys", window
        window.open_tab(say("History")).shows(say("Today"))
        yield "history", window
        daemon.lock_out()
        window.open_tab(say("System")).find(say("Unlock…"), "button")
        yield "system", window
        window.open_tab(say("Login")).shows(say("Fingers are locked"))
        yield "locked", window
        yield from self.glance(window, "Unlock…", "Unlock Your Fingers")
        daemon.ask("Unlock", user="alice", proof={"passcode": "271828"})
        screen.wait_for_keyboard(say("Fingers and Keys"))
        screen.keys("F1")
        window.shows(say("When a program asks"))
        yield "help", window
        window.go_back(say("Back"))
        daemon.stop()
        window.shows(say("Fingers Are Unavailable"))
        yield "no daemon", window
        with_readers = daemon.environment
        daemon.environment = {name: value for name, value in with_readers.items() if "FP_VIRTUAL" not in name}
        daemon.start()
        window.shows(say("No Fingerprint Reader"))
        yield "no reader", window
        daemon.environment = with_readers
        daemon.restart()
        screen.keys("ctrl+w")
        screen.wait_until_closed(say("Fingers and Keys"))

    def dialogs(self):
        daemon, screen, say = self.daemon, self.screen, self.say
        screen.start_dialog()
        options = f"-c user.name=a -c user.email=a@b.c -c gpg.format=ssh -c user.signingkey={self.public}"
        git = daemon.on_terminal(
            f"cd {screen.folder}; export HOME=$PWD SSH_AUTH_SOCK={daemon.runtime}/ssh-agent.sock;"
            f"git init -q src/shop; git -C src/shop {options} commit -qS --allow-empty -m one"
        )
        dialog = screen.window(say("Approval Needed"))
        dialog.shows(say("{who} wants to sign a commit", who="git"))
        dialog.shows(say("Swipe your right index finger on the fingerprint reader"))
        yield "commit", dialog
        dialog.press(say("Details"))
        daemon.reader.touch("stranger")
        dialog.shows(say("Not recognised; try again"))
        yield "details", dialog
        dialog.press(say("Cancel"))
        git.wait()
        screen.wait_until_closed(say("Approval Needed"))

        script = screen.folder / "deploy.sh"
        script.write_text(f"{sandbox.BIN}/biodctl secret get aws/deploy --reason 'Publish the site'; exit\n")
        command = [*sandbox.as_user("alice"), "sh", script]
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        first = subprocess.Popen(command, env=daemon.client_environment, **quiet)
        dialog = screen.window(say("Approval Needed"))
        dialog.shows("deploy.sh")
        yield "script", dialog
        second = ssh.try_key(daemon)
        eventually(lambda: len(daemon.requests()) == 2, "a second request")
        until(lambda: dialog.find(say("Cancel All"), "button"), "the queue")
        yield "queue", dialog
        dialog.press(say("Cancel All"))
        first.wait()
        finish(second)

    def everything(self):
        yield from self.first_run()
        self.fill_store()
        yield from self.pages()
        yield from self.dialogs()
