# SPDX-License-Identifier: GPL-2.0
"""Waits for locks that move or cross the recording's ends, and agreement with perf."""

import os
import re
from collections import Counter
from pathlib import Path

from support import BUILT, STACKWELL, run, wait_until
from waiting import LOCK_FUNCTION, WAITER, WaitTest, sleeps_in

CONTROL = Path("/sys/kernel/debug/stackwell_test")


class Locks(WaitTest):
    def test_min_wait_leaves_out_the_short_ones(self):
        self.record("lock record --min-wait 600ms", "sh", "-c",
                    f"{WAITER} kernel 1 rwsem_read; {WAITER} kernel 700 mutex")
        self.assertEqual(list(self.lock_rows()), ["want_mutex"])

    def block(self):
        """A process that waits for the test's mutex until the holder is released."""
        process = self.start("sh", "-c", f"read go; exec {WAITER} kernel 600000 mutex")
        self.addCleanup(CONTROL.write_text, "release")
        return process

    def let_wait(self, process):
        os.write(process.stdin.fileno(), b"\n")
        wait_until(lambda: sleeps_in(process.pid, "want_mutex"))

    def release(self, process):
        CONTROL.write_text("release")
        process.wait()

    def test_a_wait_may_end_on_another_cpu(self):
        process = self.block()
        with self.recording(f"lock record -p {process.pid}"):
            self.let_wait(process)
            os.sched_setaffinity(process.pid, {0, 1} - os.sched_getaffinity(process.pid))
            self.release(process)
        row = self.lock_rows()["want_mutex"]
        self.assertEqual((row["contended"], row["acquired"]), ("1", "1"))
        self.assertLessEqual(int(row["total_ns"]), int(CONTROL.read_text()))

    def test_a_wait_from_before_the_recording_is_counted_apart(self):
        process = self.block()
        self.let_wait(process)
        with self.recording(f"lock record -p {process.pid}"):
            self.release(process)
        self.assertNotIn("want_mutex", self.lock_rows())
        self.assertIn("# Earlier: 1 ", self.lock_report())

    def test_a_wait_that_outlasts_the_recording_is_shown(self):
        process = self.block()
        with self.recording(f"lock record -p {process.pid}"):
            self.let_wait(process)
        row = self.lock_rows()["want_mutex"]
        self.assertEqual((row["contended"], row["acquired"]), ("1", "0"))
        self.assertIn("# Open:    1 ", self.lock_report())
        self.assertTrue(self.under(self.folded("lock"), "_start", "ask_kernel", "want_mutex_[k]"))

    def test_counts_and_callers_agree_with_perf(self):
        """perf runs inside the recording, and both are narrowed to the workload's threads."""
        theirs = self.folder / "perf.data"
        run(STACKWELL, "lock", "record", "-o", self.file, "--", "perf", "record", "-q", "-g", "-B",
            "-N", "-m", "1024", "-o", theirs, "-e", "lock:contention_begin,lock:contention_end",
            "--", BUILT / "churn", "mmap", 1500, 1)
        table = run("perf", "lock", "contention", "-i", theirs, "--stack-skip", "1").stderr
        perfs, ours = Counter(), Counter()
        for count, caller in re.findall(r"^ +(\d+) .* (\S+)\+0x\w+$", table, re.M):
            perfs[caller] += int(count)
        for line in self.lock_report("-x,", "--comm", "churn").splitlines()[1:]:
            count, acquired, *_, caller, _, _ = line.split(",")
            ours[caller.split("+")[0]] += int(count) if acquired else 0
        print(f"# {perfs.total()} waits by perf, {ours.total()} by stackwell")
        self.assertGreater(perfs.total(), 50, table)
        self.assertAlmostEqual(ours.total() / perfs.total(), 1, delta=0.05, msg=(ours, perfs))
        for caller, count in perfs.most_common(2):
            self.assertAlmostEqual(ours[caller] / count, 1, delta=0.05, msg=(ours, perfs))
        self.assertEqual([name for name in +ours if LOCK_FUNCTION.search(name)], [])
