"""A machine with no reader, and no trace of a driver that was set up for fprintd, whatever the host has."""

import shutil
from pathlib import Path

from .sandbox import run

DRIVERS = [
    "libfprint-2",
    "*/libfprint-2",
    "open-fprintd",
    "systemd/system/fprintd.service*",
    "udev/rules.d",
]


class Hardware:
    """Until `close`, what a test writes to /dev, /sys/bus, /etc and the libraries' folders is its own."""

    def __init__(self, folder):
        self.mounts = []
        (folder / "sys/usb/devices").mkdir(parents=True)
        self._mount("/sys/bus", "--bind", folder / "sys")
        (folder / "dev").mkdir()
        run("cp", "-a", "/dev/null", "/dev/urandom", folder / "dev")
        self._mount("/dev", "--bind", folder / "dev")
        for number, place in enumerate(["/etc", "/usr/lib", "/usr/local/lib"]):
            upper, work = folder / f"upper{number}", folder / f"work{number}"
            upper.mkdir()
            work.mkdir()
            self._mount(place, "-t", "overlay", f"-olowerdir={place},upperdir={upper},workdir={work}", "none")
            for path in [path for pattern in DRIVERS for path in Path(place).glob(pattern)]:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _mount(self, place, *arguments):
        run("mount", *arguments, place)
        self.mounts.append(place)

    def write(self, path, text=""):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)

    def plug(self, usb_id, title=""):
        vendor, product = usb_id.split(":")
        for attribute, value in {"idVendor": vendor, "idProduct": product, "product": title}.items():
            self.write(f"/sys/bus/usb/devices/1-{vendor}.{product}/{attribute}", value + "\n")

    def close(self):
        run("umount", "--lazy", *self.mounts)
