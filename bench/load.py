"""Loads a server with wrk, and checks every answer. load.lua is the other half."""

import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

SCRIPT = Path(__file__).with_suffix(".lua")


@dataclass
class Load:
    """Exchanges of one `kind` of load.lua's, which go round `items`. Each answer must hold `text`."""

    url: str
    kind: str
    arguments: list
    items: list
    text: str
    status: int = 200

    def run(self, seconds, connections):
        # wrk does not say which connection an answer came on, so a chain of requests needs its own thread.
        threads = connections if self.kind in ("refresh", "device", "passkey") else 1
        with tempfile.NamedTemporaryFile("w") as items:
            print(*self.items, sep="\n", file=items, flush=True)
            wrk = ["wrk", f"-t{threads}", f"-c{connections}", f"-d{seconds}", "--timeout=60", "-s", SCRIPT]
            words = [items.name, str(threads), self.kind, str(self.status), self.text, *self.arguments]
            output = subprocess.check_output([*wrk, self.url, "--", *words], text=True)
        said = defaultdict(list)
        for line in output.splitlines():
            word, _, rest = line.partition(" ")
            said[word].append(rest)
        assert not said["failure"], (self.kind, self.arguments, said["failure"])
        if self.kind == "refresh":
            self.items = said["item"]
        return said

    def rate(self, seconds, connections=8):
        """Whole exchanges a second."""
        rate = float(self.run(seconds, connections)["rate"][0])
        assert rate > 0, f"no answer to {self.kind} {self.arguments} in {seconds} s"
        return rate

    def times(self, seconds):
        """Of each whole exchange on one connection, in milliseconds."""
        return [float(word) for word in self.run(seconds, 1)["times"][0].split()]

    def latency(self, seconds):
        return statistics.median(self.times(seconds))


def get(url, path, headers, text):
    return Load(url, "get", [path], headers, text)


def bearers(tokens):
    return [f"Authorization: Bearer {token}" for token in tokens]
