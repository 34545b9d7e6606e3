"""What can have the machine's screen: a session of alice's, or a display manager. One runs at a time."""

import shlex

from machine import eventually

STARTING = 400
GREEN = (0, 96, 0)
SETTINGS = {
    # Every session runs this, so that a test can start a program in it.
    "/usr/local/bin/commands": '#!/bin/sh\nwhile :; do sh -c "$(cat /run/commands)"; done\n',
    "/etc/xdg/autostart/commands.desktop": "[Desktop Entry]\nType=Application\nName=Test\nExec=commands\n",
    # The cheapest way of drawing, and no code made at run time, which qemu is slow to translate.
    "/etc/environment": """
WLR_RENDERER=pixman
QT_QUICK_BACKEND=software
KWIN_COMPOSE=Q
GSK_RENDERER=cairo
LP_NUM_THREADS=0
GJS_DISABLE_JIT=1
QV4_FORCE_INTERPRETER=1
NO_AT_BRIDGE=1
GTK_A11Y=none
""",
    "/etc/sway/config": "output * bg #006000 solid_color\nxwayland disable\nexec commands\n"
    "include /etc/sway/config.d/*\n",
    "/etc/doas.conf": "permit alice\n",
    "/etc/xdg/hypr/hyprlock.conf": """
animations:enabled = false
auth:fingerprint:enabled = true
background {
  color = rgb(000060)
}
input-field {
  size = 400, 60
  fade_on_empty = false
}
label {
  text = $FPRINTPROMPT $FPRINTFAIL
  position = 0, -100
}
""",
    "/home/alice/.xscreensaver": "mode: blank\nfade: False\nunfade: False\nsplash: False\ntimeout: 10:00:00\n"
    "passwdTimeout: 0:05:00\n",
    "/etc/greetd/config.toml": '[terminal]\nvt = 7\n[default_session]\ncommand = "tuigreet --cmd sway"\n'
    'user = "_greetd"\n',
    "/etc/lightdm/lightdm.conf.d/test.conf": "[Seat:*]\nuser-session=sway\ngreeter-hide-users=false\n",
    "/etc/xdg/kdeglobals": "[KDE]\nAnimationDurationFactor=0\n",
    "/etc/xdg/ksplashrc": "[KSplash]\nEngine=none\nTheme=None\n",
    "/etc/xdg/kscreenlockerrc": "[Daemon]\nAutolock=false\nLockGrace=0\n",
    "/usr/share/glib-2.0/schemas/99-test.gschema.override": """
[org.gnome.desktop.interface]
enable-animations=false
cursor-blink=false
[org.gnome.desktop.session]
idle-delay=uint32 0
[org.gnome.desktop.background]
picture-uri=''
primary-color='#006000'
[org.gnome.desktop.peripherals.keyboard]
repeat=false
[org.gnome.shell]
welcome-dialog-last-shown-version='999'
""",
}
# None of these has a part in locking or logging in.
UNNEEDED = """plasma-plasmashell plasma-kded6 plasma-kactivitymanagerd plasma-gmenudbusmenuproxy
    plasma-kaccess plasma-xembedsniproxy drkonqi-coredump-launcher.socket drkonqi-coredump-pickup
    pipewire.socket pipewire pipewire-pulse.socket pipewire-pulse wireplumber filter-chain localsearch-3
    gvfs-daemon gvfs-afc-volume-monitor gvfs-goa-volume-monitor gvfs-gphoto2-volume-monitor
    gvfs-mtp-volume-monitor gvfs-udisks2-volume-monitor xdg-desktop-portal""".split()


def configure(machine):
    for path, text in SETTINGS.items():
        machine.write(path, text)
    machine.sh("chmod +x /usr/local/bin/commands && glib-compile-schemas /usr/share/glib-2.0/schemas")
    machine.sh(f"systemctl --global mask {' '.join(UNNEEDED)}")
    machine.sh("rm -f /etc/xdg/autostart/org.kde.plasmashell.desktop")


class Desktop:
    def __init__(self, machine):
        self.machine = machine

    def show(self):
        """Does nothing if it is showing, as after the last test."""
        name = type(self).__name__
        if self.machine.read("/run/desktop") != name:
            self.end()
            self.machine.sh("mkfifo -m 644 /run/commands")
            self.start()
            self.machine.write("/run/desktop", name)

    def end(self):
        self.machine.sh("""systemctl stop desktop gdm sddm lightdm greetd; loginctl kill-user -s KILL alice
            systemctl stop user-$(id -u alice).slice; systemctl reset-failed
            rm -f /run/desktop /run/commands""")

    def recover(self):
        """Clears away what a failed test has left."""
        self.end()

    def send(self, command):
        self.machine.sh(f"printf %s {shlex.quote(command)} | timeout {STARTING} tee /run/commands")

    def launch(self, command):
        """Starts a program in the session. `status` tells how it ended."""
        self.machine.sh("rm -f /tmp/status")
        self.send(f"(systemd-cat {command}; echo $? >/tmp/status) &")

    def output(self, command):
        self.launch(f"sh -c {shlex.quote(f'exec >/tmp/output; {command}')}")
        eventually(lambda: self.status() is not None, f"{command} to end")
        return self.machine.read("/tmp/output").strip()

    def status(self):
        text = self.machine.read("/tmp/status")
        return int(text) if text else None

    def is_bare(self):
        return self.machine.picture().getpixel((5, 300)) == GREEN

    def has_alice(self):
        return self.machine.session().get("Name") == "alice"


class Console(Desktop):
    """A session on the first virtual console."""

    command = "commands"

    def start(self):
        settings = (
            "User=alice PAMName=login TTYPath=/dev/tty1 StandardInput=tty StandardOutput=tty TTYReset=yes"
        )
        options = " ".join(f"-p {setting}" for setting in settings.split())
        self.machine.sh(f"chvt 1; systemd-run --unit desktop -E TERM=linux {options} {self.command}")
        self.send("true")


class Sway(Console):
    command = "systemd-cat sway"

    def start(self):
        super().start()
        eventually(self.is_bare, "sway's background")


class X11(Console):
    command = "systemd-cat xinit /usr/local/bin/commands -- vt1 -keeptty -noreset"

    def start(self):
        super().start()
        self.send("xset r off s off -dpms; xsetroot -solid '#006000'; systemd-cat xscreensaver &")
        eventually(self.is_bare, "X's background")


class DisplayManager(Desktop):
    """Its greeter logs alice in to sway, which starts in a fraction of the time of a whole desktop."""

    def start(self):
        self.machine.write("/etc/X11/default-display-manager", self.program + "\n")
        self.machine.sh(f"systemctl start {self.unit}")


class Greetd(DisplayManager):
    unit, program = "greetd", "/usr/sbin/greetd"

    def start(self):
        self.machine.sh("printf '\\033c' >/dev/tty7")  # An earlier greeter's text would pass for this one's.
        super().start()


class LightDM(DisplayManager):
    unit, program = "lightdm", "/usr/sbin/lightdm"


class SDDM(DisplayManager):
    unit, program = "sddm", "/usr/bin/sddm"
    settings = ""

    def start(self):
        self.machine.write(
            "/etc/sddm.conf",
            "[General]\nInputMethod=\nGreeterEnvironment=QT_QUICK_BACKEND=software\n[Theme]\nCurrent=breeze\n"
            + self.settings,
        )
        self.machine.write(
            "/var/lib/sddm/state.conf", "[Last]\nSession=/usr/share/wayland-sessions/sway.desktop\n"
        )
        super().start()


class SlowToStart:
    def recover(self):
        if self.machine.read("/run/desktop"):
            self.machine.sh("loginctl unlock-sessions; pkill -x pkexec", check=False)
            self.machine.press("shift")
            self.machine.settle()


class Plasma(SlowToStart, SDDM):
    settings = "[Autologin]\nUser=alice\nSession=plasma\n"

    def start(self):
        super().start()
        self.send("true")


class GDM(DisplayManager):
    unit, program = "gdm", "/usr/sbin/gdm3"
    session, settings = "sway", ""

    def start(self):
        self.machine.write("/etc/gdm3/daemon.conf", "[daemon]\n" + self.settings)
        alice = "org.freedesktop.Accounts /org/freedesktop/Accounts/User$(id -u alice)"
        self.machine.sh(f"busctl call {alice} org.freedesktop.Accounts.User SetSession s {self.session}")
        super().start()


class GNOME(SlowToStart, GDM):
    session, settings = "gnome", "AutomaticLoginEnable=true\nAutomaticLogin=alice\n"

    def start(self):
        super().start()
        self.send("true")
        self.machine.see("Type to search", STARTING)
        self.machine.settle()
        self.machine.press("esc")
        eventually(self.is_bare, "GNOME's background")
