# SPDX-License-Identifier: GPL-2.0
"""Records workloads/changeling.c and real runtimes, and reads back the names in each comm."""

import os
import re
import struct
import subprocess
import tempfile
import unittest
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

STACKWELL = os.environ["STACKWELL"]
CHANGELING = Path(os.environ["STACKWELL_WORKLOADS"], "changeling-fp")
LIBRARY = CHANGELING.with_name("changeling.so")
USER_ONLY = ["-e", "cpu-clock:u"]
UNNAMED = "[generated code]"
Word = str | Path | int


def run(*command: Word) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            stdin=subprocess.DEVNULL, timeout=900)
    if result.returncode:
        raise AssertionError(f"{command} ended with {result.returncode}:\n{result.stderr}")
    return result


def build_id_in(notes: bytes) -> bytes:
    return notes.partition(struct.pack("3I4s", 4, 20, 3, b"GNU"))[2][:20]


def variant(original: Path, path: Path | str, name: str) -> None:
    """Writes what a build with NAME_spins() in place of alpha_spins() would be."""
    image = original.read_bytes()
    assert len(name) == len("alpha") and build_id_in(image)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(image.replace(b"alpha", name.encode())
                           .replace(build_id_in(image), name.encode() * 4))
    Path(path).chmod(0o755)


class Recording:
    def __init__(self, *arguments: Word, under: Sequence[Word] = (), rate: int = 299) -> None:
        descriptor, self.path = tempfile.mkstemp(dir=".")
        os.close(descriptor)
        result = run(*under, STACKWELL, "record", "-F", rate, "-o", self.path, *arguments)
        self.messages = result.stderr
        self.addresses = dict(re.findall(r"^(\S+) (0x\w+)$", result.stdout, re.M))
        self.stacks = self.read()

    def read(self, *options: Word) -> dict[str, Counter[tuple[str, ...]]]:
        """The stacks of each comm, from the root."""
        result = run(STACKWELL, "export", "--format", "folded", "-i", self.path, *options)
        self.view_messages = result.stderr
        stacks: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for line in result.stdout.splitlines():
            stack, _, count = line.rpartition(" ")
            comm, *frames = stack.split(";")
            stacks[comm][tuple(frames)] += int(count)
        return stacks

    def names(self, comm: str, *options: Word) -> set[str]:
        stacks = self.read(*options) if options else self.stacks
        return {frame for stack in stacks[comm] for frame in stack}

    def header(self) -> dict[str, tuple[str, str]]:
        """The build-id of each file, and whether it has names."""
        text = run(STACKWELL, "report", "--header", "-i", self.path).stdout
        return {path: (build_id, state) for build_id, state, path in
                re.findall(r"^# (\S+) +(found|missing) +(.*)", text, re.M)}


class NamesCase(unittest.TestCase):
    """Its tests share a working directory, outside /tmp, which containers cover."""

    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        run("modprobe", "stackwell")
        cls.addClassCleanup(os.chdir, os.getcwd())
        os.chdir(cls.enterClassContext(tempfile.TemporaryDirectory(dir="/run")))
        os.chmod(".", 0o755)

    def assert_only(self, recording: Recording, comm: str, name: str, rivals: str,
                    *options: Word) -> None:
        """Of the names that match `rivals`, the comm's stacks have `name` and no other."""
        names = recording.names(comm, *options)
        self.assertEqual({each for each in names if re.search(rivals, each)}, {name},
                         f"{comm} has {names}\n{recording.messages}")
