# SPDX-License-Identifier: GPL-2.0
"""For the tests of waits: records them, and reads the reports back."""

import csv
import re
import signal
import subprocess
import tempfile
import unittest
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support import BUILT, PARAMETERS, STACKWELL, run

WAITER = BUILT / "waiter"
MS = 1_000_000
LOCK_FUNCTION = re.compile(r"^_*(mutex_|rwsem_|down|raw_|queued_|rt_mutex|percpu_down|schedule)"
                           r"|slowpath|contention|^\[")


def sleeps_in(pid: int, function: str) -> bool:
    return function in Path(f"/proc/{pid}/stack").read_text()


def own_measures(output: str) -> Counter[str]:
    """What workloads/waiter.c printed, added up by name."""
    sums: Counter[str] = Counter()
    for name, value in map(str.split, output.splitlines()):
        sums[name] += int(value)
    return sums


class WaitTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        run("modprobe", "-a", "stackwell", "stackwell_test")

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = self.folder / "stackwell.data"

    def lift_brake(self) -> None:
        """For storms of waits, and depths that take an emulated CPU milliseconds."""
        brake = PARAMETERS / "max_cpu_percent"
        self.addCleanup(brake.write_text, brake.read_text())
        brake.write_text("100")

    def record(self, how: str, *command: str | Path | int) -> Counter[str]:
        return own_measures(run(STACKWELL, *how.split(), "-o", self.file, "--", *command).stdout)

    @contextmanager
    def recording(self, how: str) -> Iterator[None]:
        """Records for as long as the block lasts: the command starts once sampling has."""
        with subprocess.Popen([STACKWELL, *how.split(), "-o", self.file, "--", "sh", "-c",
                               "echo; read end || true"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as recorder:
            assert recorder.stdout
            recorder.stdout.readline()
            yield
            messages = recorder.communicate(timeout=300)[1]
        self.assertEqual(recorder.returncode, 0, messages)

    def start(self, *command: str | Path | int, stdout: int = subprocess.DEVNULL,
              stderr: int | None = None) -> subprocess.Popen[bytes]:
        process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                                   stdout=stdout, stderr=stderr)
        self.addCleanup(process.communicate)
        self.addCleanup(process.send_signal, signal.SIGKILL)
        return process

    def lock_report(self, *options: str) -> str:
        return run(STACKWELL, "lock", "report", "-i", self.file, *options).stdout

    def lock_rows(self, *options: str) -> dict[str, dict[str, str]]:
        """By the caller's name. Of several rows for one function, the longest waiting."""
        rows = list(csv.DictReader(self.lock_report("-x,", *options).splitlines()))
        return {row["caller"].split("+")[0]: row for row in reversed(rows)}

    def folded(self, show: str) -> list[tuple[list[str], int]]:
        """Each stack, and its count; for waits, in nanoseconds."""
        text = run(STACKWELL, "export", "--format=folded", "--show", show, "-i", self.file).stdout
        lines = (line.rpartition(" ") for line in text.splitlines())
        return [(stack.split(";"), int(count) * (1 if show == "cpu" else 1000))
                for stack, _, count in lines]

    @staticmethod
    def under(stacks: list[tuple[list[str], int]], *frames: str) -> int:
        return sum(count for stack, count in stacks if all(frame in stack for frame in frames))

    def assert_lasted(self, reported: int | str, held_ms: int, measured: int) -> None:
        """A wait lies between how long its lock was held against it, and the waiter's own clock.
        On an idle machine the two are a few percent apart."""
        self.assertGreater(int(reported), 0.9 * held_ms * MS)
        self.assertLess(int(reported), 1.01 * measured)

    def assert_stuck_for(self, least: int, most: int) -> None:
        waited = self.under(self.folded("off-cpu"), "_start", "main", "stay_stuck", "ksys_read_[k]",
                            "[sleeping]")
        self.assertTrue(least <= waited <= most, (least, waited, most))
