"""What a disk may hold after a power cut, worked out from strace's record of the calls that were made.

Only a sync promises anything: a file's for its bytes and its length, and a folder's for the names in it. Of
all else, each page that was written and each change of a name may or may not have reached the disk, whatever
its order. A rename is atomic.
"""

import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CALLS = (
    "openat,write,pwrite64,ftruncate,fsync,fdatasync,?rename,renameat,renameat2,?link,linkat,?unlink,unlinkat,"
    "?mkdir,mkdirat,?rmdir"
)
PAGE = 4096


def tracing(output):
    """The words to put before a command, or before -p and a pid."""
    return ["strace", "-ff", "-ttt", "-y", "-xx", "-s99999999", f"-etrace={CALLS}", f"-o{output}"]


@contextmanager
def attached(pid, output):
    with subprocess.Popen([*tracing(output), f"-p{pid}"], stderr=subprocess.PIPE) as tracer:
        assert b"attached" in tracer.stderr.readline()
        try:
            yield
        finally:
            tracer.terminate()


@dataclass
class Call:
    time: float
    name: str
    # Each descriptor's path and each string, and the arguments without those.
    texts: list
    rest: str
    result: int


def read_calls(files):
    """Those that succeeded, in all the traced threads, in order."""
    calls, text = [], r'[<"]((?:\\x..)*)[>"]'
    for line in (line for file in files for line in file.read_text().splitlines()):
        if found := re.match(r"([\d.]+) (\w+)\((.*)\) += (\d+)", line):
            texts = [bytes.fromhex(each.replace("\\x", "")) for each in re.findall(text, found[3])]
            calls.append(Call(float(found[1]), found[2], texts, re.sub(text, "", found[3]), int(found[4])))
    return sorted(calls, key=lambda call: call.time)


class Node:
    """A file or a folder, whatever its names. `content` is how it began: bytes, or nodes by name."""

    def __init__(self, content):
        self.content, self.position = content, 0

    @staticmethod
    def of(path):
        if not path.is_dir():
            return Node(path.read_bytes())
        return Node({each.name: Node.of(each) for each in path.iterdir() if "-shm" not in each.name})


class Disk:
    """The folders `roots`, which start as they are now, all of it on the disk."""

    def __init__(self, *roots):
        self.roots = {root: Node.of(root) for root in roots}
        # A change is a list of (node, place, value): a name and its node or None, an offset and its bytes, or
        # None and a length.
        self.changes, self.unsynced = [], set()
        self.names = {}

    def find(self, path):
        """Its folder and name, as a running program sees them. None for a path that is not followed."""
        path = Path(os.path.normpath(path))
        for root, node in self.roots.items():
            if path == root:
                return None, node
            if path.is_relative_to(root) and "-shm" not in path.name:
                folder = self.find(path.parent)[1]
                return folder, folder and self.names.setdefault(folder, dict(folder.content)).get(path.name)
        return None, None

    def change(self, *parts):
        for node, place, value in parts:
            if isinstance(place, str):
                self.names[node][place] = value
        self.unsynced.add(len(self.changes))
        self.changes.append(parts)

    def follow(self, call):
        """Returns whether the call bears on these folders."""
        before = len(self.changes), len(self.unsynced)
        if call.name in ("write", "pwrite64", "ftruncate", "fsync", "fdatasync"):
            if node := self.find(os.fsdecode(call.texts[0]))[1]:
                self.use(node, call)
        else:
            texts = [os.fsdecode(text) for text in call.texts]
            paths = (
                list(map(os.path.join, texts[::2], texts[1::2])) if re.search("at2?$", call.name) else texts
            )
            self.rename(re.sub("at2?$", "", call.name), call.rest, paths)
        return before != (len(self.changes), len(self.unsynced))

    def use(self, node, call):
        last = call.rest.split(",")[-1]
        if "sync" in call.name:
            self.unsynced -= {
                index for index in self.unsynced if any(part[0] is node for part in self.changes[index])
            }
        elif call.name == "ftruncate":
            self.change((node, None, int(last)))
        else:
            offset, data = (
                int(last) if call.name == "pwrite64" else node.position,
                call.texts[1][: call.result],
            )
            node.position = offset + len(data)
            while data:
                size = PAGE - offset % PAGE
                self.change((node, offset, data[:size]))
                offset, data = offset + size, data[size:]

    def rename(self, action, flags, paths):
        (folder, node), name = self.find(paths[0]), os.path.basename(paths[0])
        if not folder:
            return
        if action in ("unlink", "rmdir"):
            self.change((folder, name, None))
        elif action in ("link", "rename"):
            added = self.find(paths[1])[0], os.path.basename(paths[1]), node
            self.change(*[(folder, name, None)] * (action == "rename"), added)
        elif action == "mkdir" or "O_CREAT" in flags and not node:
            self.change((folder, name, Node({} if action == "mkdir" else b"")))

    def after_cut(self, kept):
        """Each root's tree of dicts and bytes, if of the unsynced changes only `kept` were written."""
        now = {}

        def content(node):
            return now.setdefault(node, (dict if isinstance(node.content, dict) else bytearray)(node.content))

        for index, parts in enumerate(self.changes):
            for node, place, value in parts if index in kept or index not in self.unsynced else []:
                if place is None:
                    now[node] = content(node)[:value].ljust(value, b"\0")
                elif isinstance(place, int):
                    content(node).extend(bytes(max(0, place - len(content(node)))))
                    content(node)[place : place + len(value)] = value
                else:
                    content(node)[place] = value

        def tree(node):
            if isinstance(node.content, dict):
                return {name: tree(child) for name, child in content(node).items() if child}
            return node, bytes(content(node))

        return [tree(root) for root in self.roots.values()]

    def choices(self, dice, count):
        """Of the unsynced changes: none, all, each name or length alone or left out, and random sets."""
        unsynced = sorted(self.unsynced)
        marked = [index for index in unsynced if not isinstance(self.changes[index][0][1], int)]
        yield from (set(), set(unsynced))
        yield from (set(unsynced) - {index} for index in marked)
        yield from ({index} for index in marked)
        for _ in range(count):
            share = dice.choice([0.5, 0.9])
            yield {index for index in unsynced if dice.random() < share}


def write_tree(tree, path, written=None):
    """A file with two names gets both."""
    written = {} if written is None else written
    if isinstance(tree, dict):
        path.mkdir(0o700)
        for name, child in tree.items():
            write_tree(child, path / name, written)
    elif (first := written.setdefault(tree[0], path)) != path:
        path.hardlink_to(first)
    else:
        path.touch(0o600)
        path.write_bytes(tree[1])
