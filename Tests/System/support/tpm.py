"""A software TPM, and pointing a daemon at it."""

import shutil
import subprocess

from .desktop import configure
from .reader import connect
from .waiting import eventually


class SoftwareTPM:
    def __init__(self, folder):
        self.state, self.socket = folder / "tpm", folder / "tpm.sock"
        self.device = f"swtpm:path={self.socket}"
        self.start()

    def start(self):
        self.state.mkdir(exist_ok=True)
        self.process = subprocess.Popen(
            [
                "swtpm",
                "socket",
                "--tpm2",
                "--flags=not-need-init,startup-clear",
                f"--tpmstate=dir={self.state}",
            ]
            + [f"--server=type=unixio,path={self.socket}", f"--ctrl=type=unixio,path={self.socket}.ctrl"],
            stderr=subprocess.DEVNULL,
        )
        eventually(lambda: connect(self.socket), "swtpm to start").close()

    def stop(self):
        subprocess.run(["tpm2_shutdown", "--clear", "--tcti", self.device], capture_output=True)
        self.process.terminate()
        self.process.wait()

    def reboot(self):
        self.stop()
        self.start()

    def replace(self):
        self.stop()
        shutil.rmtree(self.state)
        self.start()


def use(daemon, device):
    """Restarts a daemon with that TPM."""
    configure(daemon, f"tpm = {device}\n").restart()
