# SPDX-License-Identifier: GPL-2.0
"""What is left of a recording when its recorder is killed, stalls, or runs out of disk."""

import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

from support import BUILT, STACKWELL, run, wait_until
from waiting import WaitTest, sleeps_in

CHAIN = re.compile(r"phases;_start;.*;main;((east|west);)\1{99}tick;_*getppid(?:;\S+\[k])? (\d+)")
INCOMPLETE = r"\Astackwell: warning: .* is incomplete.*\n\Z"


class Mishaps(WaitTest):
    def start_recorder(self, *options):
        """Samples each tick of workloads/phases.c. It is sampling once it has its first flush."""
        self.phases = self.start(BUILT / "phases", stdout=subprocess.PIPE)
        self.tick("east", 0)
        self.recorder = self.start(STACKWELL, "record", "-e", "syscalls:sys_enter_getppid", "-p",
                                   self.phases.pid, "-o", self.file, *options,
                                   stderr=subprocess.PIPE)
        wait_until(lambda: self.file.exists() and sleeps_in(self.recorder.pid, "ppoll"))

    def tick(self, phase, count):
        self.phases.stdin.write(f"{phase} {count}\n".encode())
        self.phases.stdin.flush()
        self.phases.stdout.readline()

    def export(self):
        return subprocess.run([STACKWELL, "export", "--format=folded", "-i", self.file], text=True,
                              capture_output=True)

    def ticks(self):
        """How many each phase has in the file, where every chain must be whole and named."""
        counts = Counter()
        for line in self.export().stdout.splitlines():
            chain = CHAIN.fullmatch(line)
            self.assertTrue(chain, line)
            counts[chain[2]] += int(chain[3])
        return counts

    def assert_opens_with_a_warning(self):
        result = self.export()
        self.assertEqual(result.returncode, 0, result)
        self.assertRegex(result.stderr, INCOMPLETE)

    def test_a_killed_recorder_leaves_what_it_flushed(self):
        self.start_recorder()
        self.tick("east", 20)
        wait_until(lambda: self.ticks() == {"east": 20})
        self.recorder.kill()
        self.recorder.wait()
        self.assertEqual(self.ticks(), {"east": 20})
        self.assert_opens_with_a_warning()
        wait_until(lambda: Path("/sys/module/stackwell/refcnt").read_text() == "0\n")

    def test_a_full_disk_is_named_and_what_came_before_opens(self):
        run("mount", "-t", "tmpfs", "-o", "size=256k", "none", self.folder)
        self.addCleanup(run, "umount", self.folder)
        self.start_recorder()
        self.tick("east", 20)
        wait_until(lambda: self.ticks() == {"east": 20})
        with self.assertRaises(OSError):
            (self.folder / "filler").write_bytes(bytes(256 << 10))
        wait_until(lambda: self.tick("west", 100) or self.recorder.poll() is not None)
        self.assertEqual(self.recorder.returncode, 1)
        self.assertRegex(self.recorder.stderr.read().decode(),
                         r"\Astackwell: .*stackwell.data.*No space left on device.*\n\Z")
        self.assertRegex(self.export().stdout, r";east;tick;.* 20\n")
        self.assert_opens_with_a_warning()

    def test_a_stalled_recorder_counts_its_losses_and_goes_on_with_right_stacks(self):
        """The stack changes while the ring is full, so the module's last change is never sent."""
        self.start_recorder("-m", "16K")
        os.sched_setaffinity(self.phases.pid, {0})  # Another CPU's ring would still have room.
        self.recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: sleeps_in(self.recorder.pid, "do_signal_stop"))
        self.tick("east", 200)
        self.tick("west", 30)
        self.recorder.send_signal(signal.SIGCONT)
        wait_until(self.ticks)
        self.tick("west", 10)
        self.recorder.send_signal(signal.SIGINT)
        self.assertEqual(self.recorder.wait(), 0)
        ticks = self.ticks()
        lost = 240 - ticks.total()
        self.assertEqual(ticks["west"], 10)
        self.assertIn(f" {lost} lost: ring full", self.recorder.stderr.read().decode())
        self.assertIn(f"({lost} ring full)", run(STACKWELL, "report", "-i", self.file).stdout)
