"""Other times for a process, through libfaketime."""

from pathlib import Path


def faked(**settings):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    return {"LD_PRELOAD": str(library)} | settings


def speed_up(daemon, times):
    """Makes the clocks of a daemon, not yet started, run that many times as fast."""
    daemon.environment |= faked(FAKETIME=f"+0 x{times}")
    return daemon


class WallClock:
    """The date of the processes that are given `environment`. Their monotonic clocks stay true."""

    def __init__(self, folder):
        self.path, self.offset = folder / "clock", 0
        self.environment = faked(
            FAKETIME_TIMESTAMP_FILE=str(self.path), FAKETIME_NO_CACHE="1", FAKETIME_DONT_FAKE_MONOTONIC="1"
        )
        self.move(0)

    def move(self, seconds):
        """Jumps forward, or back if `seconds` is negative. A running process sees it at once."""
        self.offset += seconds
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{self.offset:+}\n")
        draft.replace(self.path)
