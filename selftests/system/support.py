# SPDX-License-Identifier: GPL-2.0
"""For the tests that record in a guest: runs the reader, and reads its output back."""

import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

STACKWELL = os.environ["STACKWELL"]
BUILT = Path(os.environ["STACKWELL_WORKLOADS"])
SOURCES = Path(__file__).resolve().parents[1] / "workloads"
PARAMETERS = Path("/sys/module/stackwell/parameters")
IS_DEBUG_KERNEL = os.environ.get("STACKWELL_GUEST") == "debug"
# How many times longer the kernel takes than in the usual guest.
SLOWNESS = 20 if IS_DEBUG_KERNEL else 1
LINUX = tuple(map(int, os.uname().release.split(".")[:2]))
TRACES_LOCKS = LINUX >= (5, 19)
LIBC_START = "_start;__libc_start_main;__libc_start_call_main"
TWIGS_AND_SPIN = re.compile(r"twig_left;(twig_left;|twig_right;){0,7}spin")


def words(command):
    return [str(word) for word in command]


def run(*command, status=0, **options):
    result = subprocess.run(words(command), capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == status, (command, result.returncode, result.stderr)
    return result


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def rungs(depth):
    return "rung_a;rung_b;rung_c;" * (depth // 3) + "rung_a;rung_b;"[:7 * (depth % 3)]


def summary_count(summary, what):
    """The number before `what` in the closing summary, or 0."""
    found = re.search(rf"([\d,]+) {re.escape(what)}", summary)
    return int(found.group(1).replace(",", "")) if found else 0


class RecordTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        if not PARAMETERS.exists():
            run("modprobe", "stackwell")

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = self.folder / "stackwell.data"
        # Under KASAN and emulation, even a short walk can take more than the brake allows.
        if IS_DEBUG_KERNEL:
            self.lift_brake()

    def lift_brake(self):
        """For rates and depths at which an emulated CPU spends a whole period on one walk.

        Also where a brief stage must have stacks: the brake counts a stall of the host as
        part of the walk that it falls in, and then allows none for three times as long."""
        self.set_parameter("max_cpu_percent", 100)

    def set_parameter(self, name, value):
        self.addCleanup((PARAMETERS / name).write_text, (PARAMETERS / name).read_text())
        (PARAMETERS / name).write_text(str(value))

    def start(self, *command, **options):
        process = subprocess.Popen(words(command), text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def record(self, options, *command, **more):
        """Returns the summary."""
        return run(STACKWELL, "record", "-o", self.file, *options.split(), "--", *command,
                   **more).stderr

    def folded(self, *options, file=None):
        """Each folded line's stack, as text, and its count."""
        text = run(STACKWELL, "export", "--format", "folded", "-i", file or self.file,
                   *options).stdout
        return [(stack, int(count))
                for stack, _, count in (line.rpartition(" ") for line in text.splitlines())]

    def spinning(self):
        """The stacks, without the thread's name, of the samples in the ladder's `spin`."""
        stacks = [stack.partition(";")[2] for stack, _ in self.folded() if stack.endswith(";spin")]
        self.assertTrue(stacks)
        return stacks

    def assert_ladder(self, root, depth, stacks=None):
        expected = f"{root};main;{rungs(depth)}work;"
        stacks = self.spinning() if stacks is None else stacks
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertTrue(stack.startswith(expected), f"{stack[:200]} ... {stack[-200:]}")
            self.assertTrue(TWIGS_AND_SPIN.fullmatch(stack[len(expected):]), stack[-200:])
